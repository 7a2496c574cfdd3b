//! The part of the repository that is scanned at each token.
//!
//! The retrieval index already knows which chunks hold an identifier, so phrases need no index of their own: the pool
//! takes in the chunks that hold the last words, wherever they are, and a scan finds the phrase in them.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::lines::Lines;
use crate::context::{self, Cursor, Scope};
use crate::index::{Hit, Index, Term, terms, trailing_word};

/// Chunks like the cursor's code, chunks of the files that it is tied to, and chunks for each word.
const SIMILAR_CHUNKS: usize = 64;
const RELATED_CHUNKS: usize = 512;
const CHUNKS_FOR_A_WORD: usize = 128;
/// A chunk is longer only for a line of data.
const MOST_CHUNK_BYTES: usize = 1024;
/// How many of the last words are looked up, and how many may narrow a common one.
const LAST_WORDS: usize = 4;
/// The last lines are the query, so they are kept apart from the text that it scores.
const QUERY_BYTES: usize = 240;
/// How far a match in those lines may reach back.
const CONTEXT_BYTES: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Above,
    Below,
    /// A file that is imported, or was edited lately.
    Related,
    Other,
}

/// A part of a text to scan.
pub struct Stretch<'a> {
    pub text: &'a str,
    pub range: Range<usize>,
    /// Made when an occurrence first needs them.
    pub lines: &'a OnceCell<Lines>,
    pub origin: Origin,
    /// How like the cursor's code it is, or what it follows is, from 0 to 1.
    pub relevance: f32,
    /// In the open file, the cursor's offset from the start of `text`.
    pub cursor: Option<usize>,
}

struct Chunk {
    hit: Hit,
    origin: Origin,
    lines: OnceCell<Lines>,
}

pub struct Pool {
    /// The text before the cursor, of which the part from `unscored` on is in no chunk.
    pub recent: String,
    unscored: usize,
    chunks: Vec<Chunk>,
    /// Where each is in `chunks`, by its text's address, so that nothing votes twice.
    places: FxHashMap<*const u8, usize>,
    own_path: Arc<Path>,
    best_score: f32,
    looked_up: Vec<Vec<Term>>,
}

impl Pool {
    pub fn new(cursor: &Cursor, scope: &Scope, index: &Index) -> Self {
        let query = context::query(cursor);
        let parts = scope.beyond((cursor.typed().len() + QUERY_BYTES, 0));
        let (above, scored) = (&scope.above.text, parts[0].text.len());
        let start = above.floor_char_boundary(scored.saturating_sub(CONTEXT_BYTES));
        let mut pool = Self {
            recent: above[start..].into(),
            unscored: scored - start,
            chunks: Vec::new(),
            places: FxHashMap::default(),
            own_path: scope.above.path.clone(),
            best_score: f32::MIN_POSITIVE,
            looked_up: Vec::new(),
        };
        let edited = cursor.edits.iter().filter_map(|edit| index.source(&edit.path));
        let related = edited.take(2).chain(&scope.imported).flat_map(|source| index.chunks_of(&source.path, 0));
        pool.add(related.take(RELATED_CHUNKS), Origin::Related);
        for hit in index.search(&query, &cursor.path, SIMILAR_CHUNKS) {
            let with_next = index.chunks_of(&hit.source.path, hit.chunk.start).take(2);
            pool.add(with_next.map(|chunk| Hit { score: hit.score, ..chunk }), Origin::Other);
        }
        for (part, origin) in parts.iter().zip([Origin::Above, Origin::Below]) {
            let mut last = 0.0;
            for hit in index.score_chunks(&query, part) {
                let score = hit.score.max(std::mem::replace(&mut last, hit.score));
                pool.chunks.push(Chunk { hit: Hit { score, ..hit }, origin, lines: OnceCell::new() });
            }
        }
        pool.best_score = pool.chunks.iter().map(|chunk| chunk.hit.score).fold(pool.best_score, f32::max);
        pool
    }

    /// Takes in the chunks that hold the last words of `text`.
    pub fn extend(&mut self, index: &Index, text: &str) {
        // A word that may go on is looked up too, but narrows no other.
        let finished = &text[..text.len() - trailing_word(text).len()];
        let last: Vec<Term> = terms(finished).rev().take(2 * LAST_WORDS).collect();
        let whole: Vec<Term> = terms(text).rev().take(LAST_WORDS).collect();
        for words in
            (0..LAST_WORDS.min(last.len())).map(|skip| &last[skip..last.len().min(skip + LAST_WORDS)]).chain([&*whole])
        {
            if !self.looked_up.iter().any(|known| known == words) {
                self.looked_up.push(words.into());
                self.add(index.holding(words.iter().copied(), CHUNKS_FOR_A_WORD).into_iter(), Origin::Other);
            }
        }
    }

    /// `text` is `recent` with what has been written since, and `lines` is for it.
    pub fn stretches<'a>(&'a self, text: &'a str, lines: &'a OnceCell<Lines>) -> impl Iterator<Item = Stretch<'a>> {
        let stretch = |Chunk { hit, origin, lines }: &'a Chunk| {
            let cursor = match origin {
                Origin::Above => Some(hit.source.text.len() + text.len() - self.unscored),
                Origin::Below => Some(0),
                _ => None,
            };
            let (range, relevance) =
                (hit.chunk.start..hit.chunk.end.min(hit.chunk.start + MOST_CHUNK_BYTES), hit.score / self.best_score);
            Stretch { text: &hit.source.text, range, lines, origin: *origin, relevance, cursor }
        };
        let range = self.unscored..text.len();
        let last = Stretch { text, range, lines, origin: Origin::Above, relevance: 0.5, cursor: Some(text.len()) };
        self.chunks.iter().map(stretch).chain([last])
    }

    fn add(&mut self, hits: impl Iterator<Item = Hit>, origin: Origin) {
        // The index may hold the open file as it was before the user's edits.
        for hit in hits.filter(|hit| hit.source.path.as_os_str() != self.own_path.as_os_str()) {
            let place = *self.places.entry(hit.source.text[hit.chunk.clone()].as_ptr()).or_insert(self.chunks.len());
            match self.chunks.get_mut(place) {
                Some(known) => known.hit.score = known.hit.score.max(hit.score),
                None => self.chunks.push(Chunk { hit, origin, lines: OnceCell::new() }),
            }
        }
    }
}
