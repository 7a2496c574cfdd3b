//! The ways to cut a file that *Late Code Chunking* compares, each with its query and with what it shows.

use std::ops::Range;

use anyhow::Result;
use serde::Deserialize;

use crate::context::Passage;
use crate::index::{Defined, Index, Source, filled_line_starts, trailing_word};
use crate::model::Tokenizer;
use crate::syntax::Kind;

const WINDOW_LINES: usize = 10;
const AGGREGATE_LINES: usize = 15;
const CHUNK_TOKENS: usize = 512;
const SHORT_QUERY_TOKENS: usize = 64;
const CALLED_FUNCTIONS: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Chunks {
    /// Our own.
    #[default]
    Lines,
    /// Ten lines that hold something.
    Window,
    /// 512 tokens, with a query as long.
    Tokens,
    Functions,
    /// Paragraphs, joined while they are short.
    Aggregate,
    /// 512 tokens, with a query of 64. They are shown with the 512 before them, and with three functions that they call.
    Late,
}

impl Chunks {
    pub fn cut(self, source: &Source, index: &Index, tokenizer: &Tokenizer) -> Result<Vec<Range<usize>>> {
        let text = &source.text;
        let filled: Vec<usize> = filled_line_starts(text).collect();
        let starts = match self {
            Self::Lines => return Ok(index.chunks_of(&source.path, 0).map(|hit| hit.chunk).collect()),
            Self::Functions => {
                let functions = index.definitions_in(&source.path).filter(|defined| defined.is(Kind::Function));
                return Ok(functions.map(|defined| defined.definition.range()).collect());
            }
            Self::Window => filled.into_iter().step_by(WINDOW_LINES).collect(),
            Self::Aggregate => {
                let paragraphs =
                    filled.chunk_by(|_, &next| !text[..next - 1].trim_end_matches([' ', '\t']).ends_with('\n'));
                let (mut starts, mut held) = (Vec::new(), AGGREGATE_LINES);
                for piece in paragraphs.flat_map(|paragraph| paragraph.chunks(AGGREGATE_LINES)) {
                    held += piece.len();
                    if held > AGGREGATE_LINES {
                        starts.push(piece[0]);
                        held = piece.len();
                    }
                }
                starts
            }
            Self::Tokens | Self::Late => {
                let tokens = tokenizer.encode(text)?;
                let lengths = tokens.chunks(CHUNK_TOKENS).map(|chunk| tokenizer.spell(chunk).len());
                lengths
                    .scan(0, |at, length| Some(text.floor_char_boundary(std::mem::replace(at, *at + length))))
                    .collect()
            }
        };
        let ends = starts.iter().skip(1).copied().chain([text.len()]);
        Ok(starts.iter().zip(ends).map(|(&start, end)| start..end).collect())
    }

    pub fn query<'a>(self, before: &'a str, tokenizer: &Tokenizer) -> Result<&'a str> {
        match self {
            Self::Lines | Self::Late => last_tokens(before, SHORT_QUERY_TOKENS, tokenizer),
            Self::Tokens => last_tokens(before, CHUNK_TOKENS, tokenizer),
            Self::Window | Self::Functions | Self::Aggregate => {
                let mut starts = before.rmatch_indices('\n').filter(|(at, _)| !before[at + 1..].starts_with('\n'));
                Ok(&before[starts.nth(WINDOW_LINES).map_or(0, |(at, _)| at)..])
            }
        }
    }

    /// `index` is where definitions are looked up.
    pub fn show(self, source: &Source, chunk: Range<usize>, index: &Index, tokenizer: &Tokenizer) -> Result<Passage> {
        let (mut start, mut called) = (chunk.start, String::new());
        if self == Self::Late {
            let above = &source.text[source.text.floor_char_boundary(start.saturating_sub(8 * CHUNK_TOKENS))..start];
            start -= last_tokens(above, CHUNK_TOKENS, tokenizer)?.len();
            called = called_functions(&source.text[chunk.clone()], index);
        }
        let text = format!("{}{called}", &source.text[start..chunk.end]);
        let passage = Passage::at(source, start);
        Ok(if self == Self::Lines { passage } else { Passage { text, blocks: usize::MAX, ..passage } })
    }
}

fn last_tokens<'a>(text: &'a str, count: usize, tokenizer: &Tokenizer) -> Result<&'a str> {
    let tokens = tokenizer.encode(text)?;
    let length = tokenizer.spell(&tokens[tokens.len().saturating_sub(count)..]).len();
    Ok(&text[text.floor_char_boundary(text.len().saturating_sub(length))..])
}

/// Their signatures and docstrings. The paper leaves open which help: these are the ones that the repository defines
/// once, and outside the chunk.
fn called_functions(chunk: &str, index: &Index) -> String {
    let mut functions: Vec<Defined> = Vec::new();
    for (at, _) in chunk.match_indices('(') {
        if let [function] = index.definitions_of(trailing_word(&chunk[..at]))[..]
            && function.is(Kind::Function)
            && !chunk.contains(function.signature())
            && !functions.contains(&function)
        {
            functions.push(function);
        }
    }
    let summary =
        |function: &Defined| format!("\n{}\n{}", function.signature(), docstring(*function).unwrap_or_default());
    functions.iter().take(CALLED_FUNCTIONS).map(summary).collect()
}

/// The first line of Python's string, or else the comment just above.
fn docstring(function: Defined<'_>) -> Option<String> {
    if let Some(rest) = function.body().strip_prefix("\"\"\"") {
        return Some(format!("    \"\"\"{}\"\"\"", rest.trim_start().lines().next()?.trim_end_matches('"')));
    }
    let above = function.source.text[..function.definition.range().start].rsplit('\n').skip(1).map(str::trim);
    let comment =
        above.take_while(|line| line.starts_with(['/', '*'])).filter(|line| line.contains(char::is_alphabetic));
    comment.last().map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::index::tests::index_of;

    #[test]
    fn a_called_function_is_added_with_its_docstring_if_it_is_unambiguous_and_elsewhere() {
        let index = index_of(&[
            ("a.py", "def fire(cone):\n    \"\"\"Heats it.\n\n    More.\"\"\"\ndef run(): pass\ndef here(): pass\n"),
            ("b.rs", "/// Cools it.\n/// More.\nfn vent(a: u8) {}\nfn run() {}\n"),
        ]);
        assert_eq!(
            called_functions("def here(): fire(1); run(); fire(2); vent(3); print()", &index),
            "\ndef fire(cone):\n    \"\"\"Heats it.\"\"\"\nfn vent(a: u8)\n/// Cools it."
        );
    }
}
