//! Finds the end of one text in another, whatever their spacing and indentation.
//!
//! Texts are compared backwards in units: a word, a line break, or any other byte that is not a space.

use std::ops::Range;

use memchr::memmem::Finder;

/// Longer matches are no more telling.
const MOST_UNITS: usize = 48;
/// A longer word is data, and counts as several.
const MOST_WORD_BYTES: usize = 128;
/// A tolerant match goes on past this many units that differ.
const MOST_DIFFERENCES: usize = 2;

pub fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii()
}

/// Last first.
fn units(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (stem, gap) = text.split_at(text.trim_ascii_end().len());
        if gap.contains(&b'\n') {
            text = stem;
            return Some(&b"\n"[..]);
        }
        let word = stem.iter().rev().take(MOST_WORD_BYTES).take_while(|byte| is_word_byte(byte)).count();
        let (before, unit) = stem.split_at(stem.len().checked_sub(word.max(1))?);
        text = before;
        Some(unit)
    })
}

/// The indentation of the last line.
fn indentation(text: &[u8]) -> &[u8] {
    let line = &text[memchr::memrchr(b'\n', text).map_or(0, |at| at + 1)..];
    &line[..line.len() - line.trim_ascii_start().len()]
}

#[derive(Clone, Copy, Debug)]
pub struct Found {
    /// The whitespace after the match.
    pub end: usize,
    pub next: usize,
    /// How many units match, before the first difference and in all.
    pub exact: usize,
    pub tolerant: usize,
}

pub struct Phrase<'a> {
    /// Of the text before `gap`, which is the whitespace that it ends in.
    units: Vec<&'a [u8]>,
    gap: &'a [u8],
    indentation: &'a [u8],
    owed: &'a [u8],
    pub starts_line: bool,
    last_unit: Finder<'a>,
}

impl<'a> Phrase<'a> {
    pub fn new(text: &'a [u8], owed: &'a [u8]) -> Self {
        let (stem, gap) = text.split_at(text.trim_ascii_end().len());
        let (units, starts_line) = (units(stem).take(MOST_UNITS).collect::<Vec<_>>(), gap.contains(&b'\n'));
        let last_unit = Finder::new(units.first().copied().filter(|_| !starts_line).unwrap_or(b"\n"));
        Self { units, gap, indentation: indentation(stem), owed, starts_line, last_unit }
    }

    /// The matches whose last unit is in `range`, and that something follows.
    pub fn find(&self, text: &[u8], range: Range<usize>) -> impl Iterator<Item = Found> {
        self.last_unit.find_iter(&text[range.clone()]).filter_map(move |at| {
            let mut end = range.start + at + self.last_unit.needle().len();
            if self.starts_line {
                // Of several line breaks in a row, the first counts.
                end = text[..end - 1].iter().rposition(|&byte| byte == b'\n' || !byte.is_ascii_whitespace())? + 1;
                (text[end - 1] != b'\n').then_some(())?;
            }
            let next = end + text[end..].iter().position(|byte| !byte.is_ascii_whitespace())?;
            if !self.starts_line && !self.gap.is_empty() && (next == end || text[end..next].contains(&b'\n')) {
                return None;
            }
            let (mut exact, mut tolerant, mut differences) =
                (usize::from(self.starts_line), usize::from(self.starts_line), 0);
            for (theirs, ours) in units(&text[..end]).zip(&self.units) {
                if theirs == *ours {
                    (exact, tolerant) = (exact + usize::from(differences == 0), tolerant + 1);
                } else if exact == 0 || differences == MOST_DIFFERENCES {
                    break;
                } else {
                    differences += 1;
                }
            }
            (exact > 0).then_some(Found { end, next, exact, tolerant })
        })
    }

    /// Sets `lead` to what is owed and the whitespace that would come next here, and returns the text after that.
    pub fn lead<'t>(&self, text: &'t [u8], found: &Found, lead: &mut Vec<u8>) -> &'t [u8] {
        let theirs = &text[found.end..found.next];
        lead.clear();
        if let Some(last_break) = theirs.iter().rposition(|&byte| byte == b'\n') {
            // Their next line is indented as far from their last as ours would be from ours.
            let (next, last) =
                (&theirs[last_break + 1..], indentation(&text[found.end.saturating_sub(512)..found.end]).len());
            lead.extend(&theirs[..=last_break]);
            lead.extend(&self.indentation[..self.indentation.len().saturating_sub(last.saturating_sub(next.len()))]);
            lead.extend(next.get(last..).unwrap_or_default());
        } else {
            lead.extend(theirs);
        }
        if lead.starts_with(self.gap) {
            lead.drain(..self.gap.len());
        } else {
            // The last space of an indentation is part of the word's token.
            lead.clear();
            lead.extend((self.owed.is_empty() && self.gap.ends_with(b" ")).then_some(b' '));
        }
        lead.splice(..0, self.owed.iter().copied());
        &text[found.next..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For each match, its lengths and the rest of the line that it leads to.
    #[track_caller]
    fn check(source: &str, text: &str, owed: &str, expected: &[(usize, usize, &str)]) {
        let (phrase, source) = (Phrase::new(text.as_bytes(), owed.as_bytes()), source.as_bytes());
        let found = phrase.find(source, 0..source.len()).map(|found| {
            let mut lead = Vec::new();
            let rest = phrase.lead(source, &found, &mut lead);
            lead.extend(rest.iter().take_while(|&&byte| byte != b'\n'));
            (found.exact, found.tolerant, String::from_utf8(lead).unwrap())
        });
        assert_eq!(
            found.collect::<Vec<_>>(),
            expected.iter().map(|&(a, b, rest)| (a, b, rest.to_owned())).collect::<Vec<_>>()
        );
    }

    #[test]
    fn a_match_is_counted_in_units_and_goes_on_past_a_changed_name() {
        check("a=kiln.größe()\nb = pot.grün\n", "a = pot.gr", "gr", &[(2, 4, "größe()"), (4, 4, "grün")]);
        check("regroup()\n", "x.gr", "", &[]);
        check("a = 1\nb=2\nc =\n3", "x = ", " ", &[(1, 1, " 1")]);
    }

    #[test]
    fn the_next_line_is_indented_from_ours() {
        let source = "if a:\n\n    b()\nc()";
        check(source, "  if a:", "", &[(3, 3, "\n\n      b()")]);
        check("if a:\n    b()", "  if a:\n", "\n", &[(4, 4, "\n      b()")]);
        check("if a:\n    b()", "  if a:\n     ", "", &[(4, 4, " b()")]);
        check(source, "      b()\n", "", &[(1, 1, "\n          b()"), (4, 4, "  c()")]);
    }
}
