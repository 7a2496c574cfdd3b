//! Follows brackets and quotes through a suggestion, in any language and on unfinished code.

use crate::context::Cursor;

#[derive(Default)]
pub struct Brackets {
    /// Brackets that the suggestion opened and has not closed.
    pub depth: usize,
    quote: Option<char>,
    /// The string was open before the suggestion began.
    inherited: bool,
    escaped: bool,
    previous: char,
}

impl Brackets {
    /// Nothing is open yet, but the cursor may be in a string.
    pub fn at(cursor: &Cursor) -> Self {
        let line = format!("{}{}", cursor.typed(), cursor.rest());
        let mut brackets = Self::default();
        for (at, _) in cursor.typed().char_indices() {
            brackets.read(&line[at..]);
        }
        Self { depth: 0, inherited: brackets.quote.is_some(), ..brackets }
    }

    /// Whether nothing that the suggestion opened is open.
    pub fn is_outside(&self) -> bool {
        self.depth == 0 && !self.escaped && (self.quote.is_none() || self.inherited)
    }

    /// Reads the first character of `text`, and tells whether it closes something from before the suggestion.
    pub fn read(&mut self, text: &str) -> bool {
        let mut characters = text.chars();
        let Some(character) = characters.next() else { return false };
        let previous = std::mem::replace(&mut self.previous, character);
        match (self.quote, character) {
            // A stray quote must not swallow the lines below.
            (_, '\n') => (self.quote, self.inherited, self.escaped) = (None, false, false),
            _ if self.escaped => self.escaped = false,
            (Some(_), '\\') => self.escaped = true,
            (Some(quote), _) if quote == character => {
                self.quote = None;
                return std::mem::take(&mut self.inherited);
            }
            (Some(_), _) => {}
            (None, '"' | '`') => self.quote = Some(character),
            // Not a lifetime, and not an apostrophe.
            (None, '\'') if !"&<".contains(previous) && characters.take_while(|&c| c != '\n').any(|c| c == '\'') => {
                self.quote = Some(character);
            }
            (None, '(' | '[' | '{') => self.depth += 1,
            (None, ')' | ']' | '}') if self.depth == 0 => return true,
            (None, ')' | ']' | '}') => self.depth -= 1,
            (None, _) => {}
        }
        false
    }

    pub fn read_all(&mut self, text: &str) {
        for (at, _) in text.char_indices() {
            self.read(&text[at..]);
        }
    }
}
