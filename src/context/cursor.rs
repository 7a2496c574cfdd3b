//! A place in a file, with the text around it.

use std::path::PathBuf;

use ropey::Rope;

use crate::index::Source;
use crate::workspace::{Edit, normalize};

/// Characters on each side. A line that is longer than this before the cursor gets no suggestion.
const WINDOW: usize = 8192;
/// Characters on each side that are searched and copied from.
const SIDE: usize = 1 << 16;
pub const LINE_TOO_LONG: &str = "the line has over 8,192 characters before the cursor";

#[derive(Clone, Debug)]
pub struct Cursor {
    pub path: PathBuf,
    /// The path as the prompt shows it.
    pub label: String,
    /// From 0.
    pub line: usize,
    /// Starts with a newline, unless it starts the file or the line is too long.
    pub before: String,
    pub after: String,
    pub line_is_too_long: bool,
    /// Where the user was before, newest first.
    pub edits: Vec<Edit>,
    text: Rope,
    at: usize,
}

impl Cursor {
    /// The cursor before character `at`. Its cost does not depend on the file's size.
    pub fn new(path: PathBuf, label: String, text: &Rope, at: usize, edits: Vec<Edit>) -> Self {
        let line = text.char_to_line(at);
        let start = at.saturating_sub(WINDOW);
        let mut before = normalize(text.slice(start..at).into());
        if start > 0 {
            before.drain(..before.find('\n').unwrap_or(0));
        }
        let after = normalize(text.slice(at..text.len_chars().min(at + WINDOW)).into());
        let line_is_too_long = at - text.line_to_char(line) > WINDOW;
        Self { path, label, line, before, after, line_is_too_long, edits, text: text.clone(), at }
    }

    /// The cursor once `text` has been typed over the next `replaces` characters.
    pub fn after_typing(&self, text: &str, replaces: usize) -> Self {
        let mut typed = self.text.clone();
        typed.remove(self.at..self.at + replaces);
        typed.insert(self.at, text);
        Self::new(self.path.clone(), self.label.clone(), &typed, self.at + text.chars().count(), self.edits.clone())
    }

    /// How many characters the file has above `line`, and below the cursor's.
    pub fn size_around(&self, line: usize) -> [usize; 2] {
        [self.text.line_to_char(line), self.text.len_chars() - self.text.line_to_char(self.line + 1)]
    }

    /// The top of the file if the rest leaves it out, and the text above and below the cursor.
    pub fn sides(&self) -> (String, Source, Source) {
        let Self { text, at, .. } = self;
        let part = |range| normalize(String::from(text.slice(range)));
        let side = |range: std::ops::Range<usize>| Source {
            path: (*self.path).into(),
            label: self.label.clone(),
            lines_above: text.char_to_line(range.start),
            text: part(range),
        };
        let start = at.saturating_sub(SIDE);
        (part(0..start.min(WINDOW)), side(start..*at), side(*at..text.len_chars().min(at + SIDE)))
    }

    /// The line up to the cursor.
    pub fn typed(&self) -> &str {
        self.before.rsplit('\n').next().unwrap_or_default()
    }

    /// The line from the cursor on.
    pub fn rest(&self) -> &str {
        self.after.split('\n').next().unwrap_or_default()
    }

    /// The lines above the cursor's, nearest first.
    pub fn lines_above(&self) -> impl Iterator<Item = &str> {
        self.before.rsplit('\n').skip(1)
    }

    pub fn lines_below(&self) -> impl Iterator<Item = &str> {
        self.after.split('\n').skip(1)
    }

    /// Whether the line holds nothing after the cursor but what editors close by themselves, and what follows that.
    pub fn rest_only_closes(&self) -> bool {
        self.rest().chars().all(|character| ")]}>\"'`;,: \t".contains(character))
    }

    /// The text that the model is shown after the hole. Closers are left for it to write, so that this stays the
    /// same, and stays cached, as the editor adds them and the user types over them.
    pub fn right(&self) -> &str {
        if self.rest_only_closes() { &self.after[self.rest().len()..] } else { &self.after }
    }

    /// A cursor at the `▮` of a fixture.
    #[cfg(test)]
    pub fn marked(path: &str, text: &str) -> Self {
        let at = text.chars().position(|character| character == '▮').expect("a fixture has a cursor");
        Self::new(path.into(), path.into(), &text.replace('▮', "").into(), at, Vec::new())
    }
}
