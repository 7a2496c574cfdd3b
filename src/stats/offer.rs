//! Tells from the edits alone whether a suggestion was accepted, since not every editor says so.

use ropey::Rope;

use super::Tally;

/// The suggestions that were last sent for a place.
pub struct Offer {
    /// The character at which they go in.
    at: usize,
    /// What is left of each.
    texts: Vec<String>,
    accepted: bool,
}

impl Offer {
    /// The rest of the `last` one is not counted as another.
    pub fn new(at: usize, texts: Vec<String>, last: Option<Self>, tally: &mut Tally) -> Option<Self> {
        let first = texts.first()?;
        let last = last.filter(|last| last.at == at && last.texts.contains(first));
        tally.shown += u64::from(last.is_none());
        Some(Self { at, texts, accepted: last.is_some_and(|last| last.accepted) })
    }

    /// What is left of it after one edit. Several of its characters at once are an accept.
    pub fn follow(mut self, old: &Rope, new: &Rope, tally: &mut Tally) -> Option<Self> {
        // An editor may first take out the word or the closers that the suggestion holds again.
        let Some(grown @ 1..) = new.len_chars().checked_sub(old.len_chars()) else { return Some(self) };
        let inserted: Vec<char> = new.get_chars_at(self.at)?.take(grown).collect();
        let typed: String = inserted.iter().filter(|&&character| character != '\r').collect();
        // An editor closes a bracket by itself.
        let is_pair = ["()", "[]", "{}", "\"\"", "''", "``"].contains(&&*typed);
        let typed = if is_pair { &typed[..1] } else { &typed };
        self.texts = self.texts.iter().filter_map(|text| Some(text.strip_prefix(typed)?.to_owned())).collect();
        if !self.texts.is_empty() && typed.chars().count() > 1 && !typed.trim().is_empty() {
            tally.accepted += u64::from(!std::mem::replace(&mut self.accepted, true));
            tally.characters += typed.chars().count() as u64;
        }
        self.at += if is_pair { 1 } else { grown };
        Some(self).filter(|offer| !offer.texts.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accepts_are_told_from_typing() {
        for (suggestion, texts, expected) in [
            ("größe(a)", &["x = größe(a)"][..], [1, 8]),
            ("größe(a)", &["x = g", "x = gr", "x = größe", "x = größe(a)"], [1, 6]),
            ("f()", &["x = f", "x = f()"], [0, 0]),
            ("f(a)", &["x = z", "x = zf(a)"], [0, 0]),
            ("f(a)", &["x = f(b)"], [0, 0]),
            ("[\n  1]", &["x = [\r\n  1]"], [1, 6]),
            ("\n    go()", &["x = \n    "], [0, 0]),
        ] {
            let (mut tally, mut old) = (Tally::default(), Rope::from("x = "));
            let mut offer = Offer::new(4, vec![suggestion.into()], None, &mut tally);
            for new in texts.iter().map(|&text| Rope::from(text)) {
                offer = offer.and_then(|offer| offer.follow(&old, &new, &mut tally));
                // The server sends the rest again after each key.
                if let Some(Offer { at, texts, .. }) = &offer {
                    offer = Offer::new(*at, texts.clone(), offer, &mut tally);
                }
                old = new;
            }
            assert_eq!((tally.shown, [tally.accepted, tally.characters]), (1, expected), "{texts:?}");
        }
    }
}
