//! Gives a suggestion the file's own indentation.

use crate::context::Cursor;

/// What a level is worth where the file does not say.
const USUAL_WIDTH: usize = 4;

pub fn leading(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

#[derive(Clone, Copy)]
pub enum Style {
    Tabs,
    Spaces(usize),
    /// The file mixes them, as when it aligns with spaces, or has no indentation to go by.
    AsWritten,
}

impl Style {
    pub fn of(cursor: &Cursor) -> Self {
        let lines = cursor.lines_above().chain([cursor.typed()]).chain(cursor.lines_below());
        let indents: Vec<&str> = lines.map(leading).collect();
        let has_tabs = indents.iter().any(|indent| indent.contains('\t'));
        // One space only lines up the stars of a comment.
        let width = indents.iter().map(|indent| indent.matches(' ').count()).filter(|&spaces| spaces > 1).min();
        let name = cursor.label.rsplit('/').next().unwrap_or_default();
        let needs_tabs = name.ends_with(".go") || name.ends_with(".mk") || name.eq_ignore_ascii_case("makefile");
        match width {
            None if has_tabs || needs_tabs => Self::Tabs,
            Some(width) if !has_tabs && !needs_tabs => Self::Spaces(width),
            _ => Self::AsWritten,
        }
    }

    /// `typed` is the line before `text`.
    pub fn apply(self, text: &str, typed: &str) -> String {
        let lines = text.split('\n').enumerate().map(|(number, line)| {
            let indent = if number > 0 || typed.trim().is_empty() { leading(line) } else { "" };
            let restyled = match self {
                Self::Tabs => indent.replace(&" ".repeat(USUAL_WIDTH), "\t").replace("  ", "\t"),
                Self::Spaces(width) => indent.replace('\t', &" ".repeat(width)),
                Self::AsWritten => indent.into(),
            };
            restyled + &line[indent.len()..]
        });
        lines.collect::<Vec<_>>().join("\n")
    }
}
