//! Joins a suggestion to the rest of the cursor's line, with nothing doubled and nothing of the user's lost.

use super::Suggestion;
use super::brackets::Brackets;
use crate::context::Cursor;
use crate::index::is_word;

pub fn merge(text: &str, cursor: &Cursor) -> Option<Suggestion> {
    let rest = cursor.rest().trim_end();
    let (text, replaces) = if rest.is_empty() {
        (text, 0)
    } else {
        let line = text.split('\n').next().unwrap_or_default();
        let outer = outer_characters(line, cursor);
        let mut candidates = outer.iter().map(|outer| outer.character);
        if cursor.rest_only_closes() && rest.chars().all(|closer| candidates.any(|other| other == closer)) {
            // The model wrote the whole line. Editors preview an insertion better than a replacement.
            line.strip_suffix(rest).map_or((line, rest.len()), |inserted| (inserted, 0))
        } else {
            (&line[..meeting_point(line, &outer, cursor)], 0)
        }
    };
    (!text.trim().is_empty()).then(|| Suggestion { text: text.into(), replaces })
}

/// A character that lies outside whatever the suggestion itself opened.
struct Outer {
    at: usize,
    character: char,
    closes: bool,
}

fn outer_characters(text: &str, cursor: &Cursor) -> Vec<Outer> {
    let mut brackets = Brackets::at(cursor);
    let outer = text.char_indices().filter_map(|(at, character)| {
        let was_outside = brackets.is_outside();
        let closes = brackets.read(&text[at..]);
        (was_outside && brackets.is_outside()).then_some(Outer { at, character, closes })
    });
    outer.collect()
}

/// Where the suggestion starts to say what the rest of the line says already.
fn meeting_point(line: &str, outer: &[Outer], cursor: &Cursor) -> usize {
    let rest = cursor.rest().trim_end();
    let closed_by_rest: Vec<char> =
        outer_characters(rest, cursor).iter().filter(|outer| outer.closes).map(|outer| outer.character).collect();
    let splits_word = |text: &str, at: usize| text[..at].ends_with(is_word) && text[at..].starts_with(is_word);
    let meets = |outer: &&Outer| {
        let tail = &line[outer.at..];
        let overlaps = tail.starts_with(rest) && !splits_word(tail, rest.len())
            || rest.starts_with(tail) && !splits_word(rest, tail.len());
        overlaps && !splits_word(line, outer.at) || outer.closes && closed_by_rest.contains(&outer.character)
    };
    outer.iter().find(meets).map_or(line.len(), |outer| outer.at)
}
