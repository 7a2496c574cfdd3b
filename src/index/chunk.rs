//! Cuts one file into chunks and counts their terms. This is the slow part of indexing, and needs no lock.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::terms::{Term, terms};
use crate::syntax::{self, Definition};

/// The unit of retrieval that the pack was trained with. A snippet starts at its chunk and runs on past it.
const CHUNK_BYTES: usize = 226;
/// Larger files are data or generated. This also keeps chunk numbers within 16 bits.
pub const MOST_FILE_BYTES: usize = 1 << 20;

/// A file's text with `\n` line ends, under the path that prompts show.
#[derive(Debug, PartialEq, Eq)]
pub struct Source {
    pub path: Arc<Path>,
    pub label: String,
    pub text: String,
    /// How many lines of the file come before `text`. Only parts of the open file have any.
    pub lines_above: usize,
}

impl Source {
    /// The line that holds byte `at`, from 1.
    pub fn line_of(&self, at: usize) -> usize {
        self.lines_above + memchr::memchr_iter(b'\n', &self.text.as_bytes()[..at]).count() + 1
    }
}

#[derive(Clone, Copy)]
pub(super) struct Occurrence {
    pub chunk: u16,
    pub count: u8,
    /// How many terms the chunk has. Kept here, scoring reads nothing but the postings.
    pub chunk_length: u8,
}

pub struct ChunkedFile {
    pub(super) source: Arc<Source>,
    /// Where each chunk starts.
    pub(super) starts: Vec<u32>,
    /// Ordered by term, then by chunk.
    pub(super) occurrences: Vec<(Term, Occurrence)>,
    pub(super) definitions: Vec<Definition>,
}

impl ChunkedFile {
    pub fn new(source: Source) -> Self {
        let (starts, definitions) = (chunk_starts(&source.text), syntax::definitions(&source.path, &source.text));
        Self { definitions, ..Self::cut_at(starts, Arc::new(source)) }
    }

    /// With chunks of the caller's choice, and no definitions.
    pub fn cut_at(mut starts: Vec<u32>, source: Arc<Source>) -> Self {
        assert!(source.text.len() <= MOST_FILE_BYTES);
        starts.truncate(u16::MAX.into());
        let saturated = |count: usize| u8::try_from(count).unwrap_or(u8::MAX);
        let mut occurrences = Vec::new();
        let mut found = Vec::new();
        for chunk in 0..starts.len() as u16 {
            found.clear();
            found.extend(terms(&source.text[chunk_range(&starts, chunk.into(), &source)]));
            found.sort_unstable();
            occurrences.extend(found.chunk_by(Term::eq).map(|same| {
                (same[0], Occurrence { chunk, count: saturated(same.len()), chunk_length: saturated(found.len()) })
            }));
        }
        occurrences.sort_unstable_by_key(|&(term, occurrence)| (term, occurrence.chunk));
        Self { source, starts, occurrences, definitions: Vec::new() }
    }
}

pub(super) fn chunk_range(starts: &[u32], chunk: usize, source: &Source) -> Range<usize> {
    starts[chunk] as usize..starts.get(chunk + 1).map_or(source.text.len(), |&end| end as usize)
}

/// Whole lines. Starting chunks at definitions as well retrieves no better.
pub(super) fn chunk_starts(text: &str) -> Vec<u32> {
    let mut starts: Vec<u32> = Vec::new();
    for at in filled_line_starts(text) {
        if starts.last().is_none_or(|&last| at - last as usize >= CHUNK_BYTES) {
            starts.push(at as u32);
        }
    }
    starts
}

/// Where each line that holds something starts.
pub fn filled_line_starts(text: &str) -> impl Iterator<Item = usize> {
    let lines = text.split_inclusive('\n').scan(0, |at, line| Some((std::mem::replace(at, *at + line.len()), line)));
    lines.filter(|(_, line)| !line.trim().is_empty()).map(|(start, _)| start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_start_at_lines_that_hold_something() {
        let line = format!("{}\n", "x".repeat(119));
        assert_eq!(chunk_starts(&format!("\n{line}{line}\n{line}{line}{line}")), [1, 242, 482]);
        assert!(chunk_starts(" \n").is_empty());
    }
}
