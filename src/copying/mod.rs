//! Lets the repository have a say in each token, at no cost in positions.
//!
//! The end of the text is looked up in the open file and the repository. Each occurrence votes for the token that
//! follows it, and each name in scope for the token that would spell it. A small network weighs the votes against the
//! model's own probabilities. The best occurrence is also a guess at the next tokens, for the model to check at once.

mod choice;
mod evidence;
mod features;
mod first_token;
mod lines;
mod names;
mod network;
mod phrase;
mod pool;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;

use anyhow::Result;

pub use self::choice::{Candidates, Choice, Lesson};
pub use self::evidence::Evidence;
use self::evidence::Occurrence;
pub use self::first_token::FirstTokens;
use self::lines::{Around, Lines};
use self::names::Names;
pub use self::network::Network;
use self::phrase::{Found, Phrase};
use self::pool::Pool;
use crate::context::{Cursor, Scope};
use crate::index::Index;

const GUESS_BYTES: usize = 64;

/// Serves one request.
pub struct Copier {
    scope: Scope,
    pool: Pool,
    names: Names,
    /// The last request's line and what was written after it. It gives guesses, but has no vote.
    previous: String,
}

impl Copier {
    pub fn new(cursor: &Cursor, index: &Index, previous: String) -> Self {
        let scope = Scope::new(cursor, index);
        Self { pool: Pool::new(cursor, &scope, index), names: Names::new(&scope, index), scope, previous }
    }

    /// What speaks for each token after `written`, which follows the cursor. That token must first spell `owed`, the
    /// end of what was typed.
    pub fn look_up(&mut self, index: &Index, first: &mut FirstTokens, written: &[u8], owed: &[u8]) -> Result<Evidence> {
        let bytes = [self.pool.recent.as_bytes(), written].concat();
        let text = String::from_utf8_lossy(&bytes);
        self.pool.extend(index, &text);

        let (phrase, mut evidence) = (Phrase::new(&bytes, owed), Evidence::new(&text, owed));
        let (around, own_lines) = (Around::new(&text, &self.scope.below.text), OnceCell::new());
        let (mut best, mut lead) = (None::<(f32, Found, &[u8])>, Vec::new());
        for stretch in self.pool.stretches(&text, &own_lines) {
            let bytes = stretch.text.as_bytes();
            for found in phrase.find(bytes, stretch.range.clone()) {
                let lines = stretch.lines.get_or_init(|| Lines::new(stretch.text, stretch.range.clone()));
                let occurrence = Occurrence {
                    origin: stretch.origin,
                    relevance: stretch.relevance,
                    distance: stretch.cursor.map(|cursor| cursor.abs_diff(found.end)),
                    likeness: around.compare(lines, if phrase.starts_line { found.next } else { found.end }),
                    found,
                };
                let rest = phrase.lead(bytes, &found, &mut lead);
                let weight = evidence.vote(first.of(&lead, rest)?, &occurrence);
                best = best.filter(|(most, ..)| *most > weight).or(Some((weight, found, bytes)));
            }
        }
        self.names.vote(&self.scope, index, first, (&text, owed), &mut evidence)?;

        // After a key that it did not foresee, the model often writes the rest of its last line again.
        let previous = self.previous.as_bytes();
        let again =
            phrase.find(previous, 0..previous.len()).max_by_key(|found| found.tolerant).map(|found| (found, previous));
        let guesses = best.map(|(_, found, text)| (found, text)).into_iter().chain(again);
        if let Some((found, text)) = guesses.max_by_key(|(found, _)| found.tolerant) {
            let rest = phrase.lead(text, &found, &mut lead);
            lead.extend(rest.iter().take(GUESS_BYTES).take_while(|&&byte| byte != b'\n'));
            evidence.guess = first.tokenizer.encode(&String::from_utf8_lossy(&lead))?;
            evidence.guess_match = found.exact;
        }
        Ok(evidence)
    }
}
