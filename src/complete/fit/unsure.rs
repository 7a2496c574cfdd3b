//! Cuts a line that the model is not sure of back to a place where it can be accepted as it is.

use super::brackets::Brackets;
use crate::context::Cursor;
use crate::index::is_word;

/// Less than this is quicker typed than read.
const LEAST_CHARACTERS: usize = 3;

/// The length to keep of `line`, which `next` would follow: up to a whole word or a closer, with nothing left open.
pub fn sure_part(line: &str, next: &str, cursor: &Cursor) -> usize {
    let (text, mut brackets, mut kept) = (format!("{line}{next}"), Brackets::at(cursor), 0);
    for (at, character) in line.char_indices() {
        brackets.read(&text[at..]);
        let end = at + character.len_utf8();
        let ends_something =
            if is_word(character) { !text[end..].starts_with(is_word) } else { ")]}\"`".contains(character) };
        // `Brackets` takes a quote that is not closed yet for an apostrophe.
        if ends_something && brackets.is_outside() && line[..end].matches('\'').count().is_multiple_of(2) {
            kept = end;
        }
    }
    if line[..kept].trim().chars().count() < LEAST_CHARACTERS { 0 } else { kept }
}
