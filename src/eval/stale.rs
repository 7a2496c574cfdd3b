//! Snippets that were found some lines ago, to measure how long they stay of use.

use crate::context::{Cursor, Passage};
use crate::index::{Index, Query};

const QUERY_LINES: usize = 5;
const MOST_PASSAGES: usize = 16;

/// Best first, from other files, and without overlaps.
pub fn retrieve(cursor: &Cursor, line_breaks: usize, index: &Index) -> Vec<Passage> {
    let mut lines: Vec<&str> = cursor.before.rsplit('\n').skip(line_breaks).take(QUERY_LINES).collect();
    lines.reverse();
    let mut passages: Vec<Passage> = Vec::new();
    for hit in index.search(&Query::ending_at(&lines.join("\n")), &cursor.path, MOST_PASSAGES) {
        if passages.iter().all(|passage| !passage.text.contains(hit.source.text[hit.chunk.clone()].trim_end())) {
            passages.push(Passage::at(&hit.source, hit.chunk.start));
        }
    }
    passages
}
