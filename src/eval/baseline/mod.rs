//! The papers' retrievers and ways of chunking, and a control. They exist to be compared with: the server uses none.
//!
//! As in the benchmarks, they search the source files other than the task's.

mod chunks;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use rustc_hash::FxHashSet;
use serde::Deserialize;

use self::chunks::Chunks;
use crate::context::{Cursor, Passage};
use crate::index::{ChunkedFile, Index, Query, Source, Term, terms};
use crate::model::{Embedder, Tokenizer};
use crate::syntax;

/// More than any budget takes.
const MOST_PASSAGES: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Retriever {
    #[default]
    Bm25,
    Jaccard,
    /// The cosine of embeddings.
    Dense,
    /// Chunks of the same repository, drawn by chance.
    Unrelated,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct Baseline {
    pub retriever: Retriever,
    chunks: Chunks,
}

/// What a retriever knows of the chunks, in their order.
enum Keys {
    /// Each chunk is a file, named by its number.
    Bm25(Box<Index>),
    Jaccard(Vec<FxHashSet<Term>>),
    Dense(Vec<Vec<f32>>),
    Unrelated,
}

/// A repository, as one baseline has it.
pub struct Corpus {
    cutting: Chunks,
    chunks: Vec<(Arc<Source>, Range<usize>)>,
    keys: Keys,
}

pub struct Means<'a> {
    pub index: &'a Index,
    pub tokenizer: &'a Tokenizer,
    pub embedder: Option<&'a mut Embedder>,
}

impl Means<'_> {
    fn embed(&mut self, text: &str) -> Result<Vec<f32>> {
        self.embedder.as_mut().context("the dense retriever needs --embedder")?.embed(text)
    }
}

impl Corpus {
    pub fn new(baseline: Baseline, means: &mut Means) -> Result<Self> {
        let mut chunks = Vec::new();
        for source in means.index.sources().into_iter().filter(|source| syntax::is_known(&source.path)) {
            let ranges = baseline.chunks.cut(source, means.index, means.tokenizer)?;
            chunks.extend(ranges.into_iter().map(|range| (source.clone(), range)));
        }
        let texts = chunks.iter().map(|(source, range)| &source.text[range.clone()]);
        let keys = match baseline.retriever {
            Retriever::Bm25 => {
                let mut index = Index::default();
                texts.enumerate().for_each(|(number, text)| index.insert(as_file(number, text)));
                Keys::Bm25(index.into())
            }
            Retriever::Jaccard => Keys::Jaccard(texts.map(|text| terms(text).collect()).collect()),
            Retriever::Dense => Keys::Dense(texts.map(|text| means.embed(text)).collect::<Result<_>>()?),
            Retriever::Unrelated => Keys::Unrelated,
        };
        Ok(Self { cutting: baseline.chunks, chunks, keys })
    }

    /// Best first.
    pub fn retrieve(&mut self, cursor: &Cursor, means: &mut Means) -> Result<Vec<Passage>> {
        let query = self.cutting.query(&cursor.before, means.tokenizer)?;
        let is_own = |number: &usize| *self.chunks[*number].0.path == *cursor.path;
        let numbers = 0..self.chunks.len();
        let mut scores: Vec<(usize, f32)> = match &mut self.keys {
            Keys::Bm25(index) => {
                // Not even the counts of the answer's words may stay.
                let own: Vec<usize> = numbers.filter(is_own).collect();
                own.iter().for_each(|&number| index.remove(&name_of(number)));
                let hits = index.search(&Query::flat(query), Path::new(""), MOST_PASSAGES);
                for number in own {
                    let (source, range) = &self.chunks[number];
                    index.insert(as_file(number, &source.text[range.clone()]));
                }
                hits.iter().filter_map(|hit| Some((hit.source.label.parse().ok()?, hit.score))).collect()
            }
            Keys::Jaccard(sets) => {
                let query: FxHashSet<Term> = terms(query).collect();
                let shared = sets.iter().map(|set| (set.intersection(&query).count(), set.len() + query.len()));
                shared.map(|(both, each)| both as f32 / (each - both).max(1) as f32).enumerate().collect()
            }
            Keys::Dense(vectors) => {
                let query = means.embed(query)?;
                vectors.iter().map(|vector| vector.iter().zip(&query).map(|(a, b)| a * b).sum()).enumerate().collect()
            }
            Keys::Unrelated => {
                let mut random = fastrand::Rng::with_seed((cursor.line + cursor.before.len()) as u64);
                numbers.map(|number| (number, random.f32())).collect()
            }
        };
        scores.retain(|(number, _)| !is_own(number));
        scores.sort_by(|a, b| b.1.total_cmp(&a.1));
        let best = scores.iter().take(MOST_PASSAGES).map(|&(number, _)| &self.chunks[number]);
        best.map(|(source, range)| self.cutting.show(source, range.clone(), means.index, means.tokenizer)).collect()
    }
}

fn name_of(number: usize) -> PathBuf {
    number.to_string().into()
}

fn as_file(number: usize, text: &str) -> ChunkedFile {
    let source = Source { path: name_of(number).into(), label: number.to_string(), text: text.into(), lines_above: 0 };
    ChunkedFile::cut_at(vec![0], Arc::new(source))
}
