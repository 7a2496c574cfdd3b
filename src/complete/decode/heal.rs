//! Heals the word under the cursor.
//!
//! The model knows text only as it tokenizes once finished: after ` qu`, `an` it expects anything but the rest of
//! ` quantity`. So the prompt stops before the word under the cursor, and the model must spell that word first.

use anyhow::Result;

use super::{Decoder, Turn};
use crate::copying::Choice;
use crate::model::{Token, Tokenizer};

/// Each token that is spelled again may cost a step. Merges hardly reach further back than this.
const MOST_HEALED_TOKENS: usize = 3;

/// How many tokens of `near` come before its trailing word, punctuation or whitespace.
pub fn finished_length(near: &[Token], tokenizer: &Tokenizer) -> usize {
    let kind = Tokenizer::kind_of;
    let mut length = near.len();
    for &token in near.iter().rev().take(MOST_HEALED_TOKENS) {
        let (spelling, owed) = (tokenizer.spelling(token), tokenizer.spell(&near[length..]));
        let joins = owed.first().is_none_or(|first| spelling.last().map(kind) == Some(kind(first)));
        let starts_piece = owed.first() == Some(&b' ') && owed.last().is_some_and(|last| !last.is_ascii_whitespace());
        // Digits are single tokens, finished as they are typed.
        if !joins || starts_piece || spelling.last().is_some_and(u8::is_ascii_digit) {
            break;
        }
        length -= 1;
    }
    length
}

impl Decoder<'_> {
    /// Spells the end of `near` in the likeliest way. The last token may reach past the cursor.
    pub fn heal(&mut self) -> Result<Option<()>> {
        let tokenizer = self.tools.tokenizer;
        let (mut spellings, mut so_far) = (Vec::<Turn>::new(), 1.0);
        while let owed @ 1.. = self.owed().len() {
            let Some(candidates) = self.candidates(&[])? else { return Ok(None) };
            let (position, Choice(choice)) = (self.tokens.len(), candidates.choose(self.tools.network));
            // The first step's factor is common to all spellings, and may be too small for a float.
            so_far *= if position == self.known { 1.0 } else { candidates.spelled.exp() };
            let turns = choice.into_iter().map(|(token, share)| Turn { position, token, probability: so_far * share });
            let (wholes, parts): (Vec<_>, Vec<_>) =
                turns.partition(|turn| tokenizer.spelling(turn.token).len() >= owed);
            spellings.extend(wholes);
            // A short token may look best and then lead nowhere, so the whole spellings stay in the running.
            let leads = |part: &&Turn| spellings.iter().all(|whole| part.probability > whole.probability);
            let Some(part) = parts.first().filter(leads) else { break };
            so_far = part.probability;
            self.tokens.push(part.token);
        }
        spellings.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        let all = spellings.iter().map(|turn| turn.probability).sum::<f32>().max(f32::MIN_POSITIVE);
        spellings.iter_mut().for_each(|turn| turn.probability /= all);
        if let [best, others @ ..] = &spellings[..] {
            self.forks.extend(others.iter().filter(|other| other.position <= best.position).take(2));
            self.take(*best);
        }
        Ok(Some(()))
    }
}
