//! The token that a text begins with. Thousands are wanted at each step, and most have been seen before.

use std::hash::Hasher as _;
use std::sync::Arc;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHasher};

use crate::model::{Token, Tokenizer};

/// About 4 MB.
const MOST_KNOWN: usize = 200_000;
const MOST_PIECE_BYTES: usize = 24;

pub struct FirstTokens {
    pub tokenizer: Arc<Tokenizer>,
    /// By a hash of the text.
    known: FxHashMap<u64, Token>,
}

impl FirstTokens {
    pub fn new(tokenizer: Arc<Tokenizer>) -> Self {
        Self { tokenizer, known: FxHashMap::default() }
    }

    /// Of `lead` and `rest` together.
    pub(super) fn of(&mut self, lead: &[u8], rest: &[u8]) -> Result<Token> {
        let piece = self.tokenizer.first_piece(&rest[..rest.len().min(MOST_PIECE_BYTES)]);
        let mut hasher = FxHasher::default();
        hasher.write(lead);
        hasher.write(piece);
        if let Some(&token) = self.known.get(&hasher.finish()) {
            return Ok(token);
        }
        if self.known.len() >= MOST_KNOWN {
            self.known.clear();
        }
        let text = [lead, piece].concat();
        // In the middle of a character, its next byte is a token.
        let token = match text.utf8_chunks().next().map_or("", |chunk| chunk.valid()) {
            "" => text.get(..1).and_then(|byte| self.tokenizer.exactly(byte)),
            whole => self.tokenizer.encode(whole)?.first().copied(),
        };
        Ok(*self.known.entry(hasher.finish()).or_insert(token.unwrap_or(self.tokenizer.format.end)))
    }
}
