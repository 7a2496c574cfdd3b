//! llama.vim's extra context: a ring of chunks from the places that the user has been near.

use std::collections::{HashSet, VecDeque};

use fastrand::Rng;
use serde::Serialize;

use crate::typist::is_word;

const CHUNKS: usize = 16;
const CHUNK_LINES: usize = 64;

#[derive(Serialize)]
pub struct Chunk {
    filename: String,
    text: String,
}

pub struct Ring {
    pub chunks: VecDeque<Chunk>,
    queue: VecDeque<Chunk>,
    random: Rng,
}

impl Ring {
    pub fn new() -> Self {
        Self { chunks: VecDeque::new(), queue: VecDeque::new(), random: Rng::with_seed(0) }
    }

    /// Queues a chunk of `lines`. A near twin gives way to it if `replaces`, and otherwise keeps it out.
    pub fn pick(&mut self, path: &str, lines: &[&str], replaces: bool) {
        let text = if lines.len() + 1 < CHUNK_LINES { lines.join("\n") + "\n" } else { self.run(lines) };
        let is_twin = |chunk: &Chunk| likeness(&chunk.text, &text) > 0.9;
        let keeps_out = |chunk: &Chunk| chunk.text == text || !replaces && is_twin(chunk);
        if lines.len() < 3 || self.chunks.iter().chain(&self.queue).any(keeps_out) {
            return;
        }
        self.chunks.retain(|chunk| !is_twin(chunk));
        self.queue.retain(|chunk| !is_twin(chunk));
        push(&mut self.queue, Chunk { filename: path.into(), text });
    }

    /// Drops the chunks that look like a run of these lines.
    pub fn evict_like(&mut self, lines: &[&str]) {
        let text = self.run(lines);
        self.chunks.retain(|chunk| likeness(&chunk.text, &text) <= 0.5);
    }

    /// Moves a chunk from the queue into the ring, if there is one.
    pub fn turn(&mut self) -> bool {
        self.queue.pop_front().map(|chunk| push(&mut self.chunks, chunk)).is_some()
    }

    fn run(&mut self, lines: &[&str]) -> String {
        let first = self.random.usize(..=lines.len().saturating_sub(CHUNK_LINES / 2));
        lines[first..lines.len().min(first + CHUNK_LINES / 2 + 1)].join("\n") + "\n"
    }
}

fn push(chunks: &mut VecDeque<Chunk>, chunk: Chunk) {
    if chunks.len() == CHUNKS {
        chunks.pop_front();
    }
    chunks.push_back(chunk);
}

/// Dice's coefficient over words.
fn likeness(a: &str, b: &str) -> f64 {
    let [a, b] = [a, b].map(|text| text.split(|c| !is_word(c)).filter(|word| !word.is_empty()).collect::<Vec<_>>());
    let known: HashSet<_> = a.iter().collect();
    2.0 * b.iter().filter(|word| known.contains(word)).count() as f64 / (a.len() + b.len()).max(1) as f64
}
