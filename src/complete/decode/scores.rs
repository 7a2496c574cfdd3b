//! The model's scores at the last few positions. Each key within a word starts again from that word's beginning, so
//! it finds them here, and often needs no step at all.

use std::num::NonZero;
use std::sync::Arc;

use lru::LruCache;

use crate::context::Head;
use crate::model::Token;

/// Each takes 0.2 MB.
const MOST_POSITIONS: NonZero<usize> = NonZero::new(32).unwrap();

pub struct RecentScores {
    head: Option<Arc<Head>>,
    /// By the tokens after that head.
    scores: LruCache<Vec<Token>, Arc<[f32]>>,
}

impl Default for RecentScores {
    fn default() -> Self {
        Self { head: None, scores: LruCache::new(MOST_POSITIONS) }
    }
}

impl RecentScores {
    pub fn get(&mut self, head: &Arc<Head>, tokens: &[Token]) -> Option<Arc<[f32]>> {
        if self.head.replace(head.clone()).is_some_and(|last| last.inputs != head.inputs) {
            self.scores.clear();
        }
        self.scores.get(tokens).cloned()
    }

    /// For the head of the last [`Self::get`].
    pub fn put(&mut self, tokens: Vec<Token>, scores: Arc<[f32]>) {
        self.scores.put(tokens, scores);
    }
}
