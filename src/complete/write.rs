//! Decodes until the text has filled its place, or until it is no longer likely to be right.

use std::time::Instant;

use anyhow::Result;

use super::decode::Decoder;
use super::fit::{Draft, Reach};
use super::{Request, Trigger};

/// A suggestion that nobody asked for ends where its probability falls below this.
const LEAST_CONFIDENCE: f32 = 0.5;
/// With nothing to show yet, it goes on to its first whole word as long as that is this likely.
const LEAST_FOR_ANYTHING: f32 = 0.25;
const MOST_ALTERNATIVES: usize = 2;
/// An alternative must be this likely where it parts from the best guess.
const LEAST_ALTERNATIVE: f32 = 0.03;

pub struct Written {
    pub text: String,
    /// It ends where confidence or time did, not where the code does.
    pub unsure: bool,
    pub confidence: f32,
}

/// `None` if stopped.
pub fn write(decoder: &mut Decoder, request: &Request) -> Result<Option<Written>> {
    let Some(()) = decoder.heal()? else { return Ok(None) };
    go_on(decoder, request, request.reach)
}

/// Other ways to write the first line, likeliest first. It follows [`write`].
pub fn alternatives(decoder: &mut Decoder, request: &Request) -> Result<Option<Vec<String>>> {
    let mut forks = std::mem::take(&mut decoder.forks);
    forks.retain(|fork| fork.probability >= LEAST_ALTERNATIVE);
    forks.sort_by_key(|fork| fork.position);
    let mut order: Vec<usize> = (0..forks.len()).collect();
    order.sort_by(|&a, &b| forks[b].probability.total_cmp(&forks[a].probability));
    order.truncate(MOST_ALTERNATIVES);
    let mut texts = vec![String::new(); order.len()];
    // The last fork goes first, since each one overwrites what came after it.
    for at in (0..forks.len()).rev() {
        let Some(rank) = order.iter().position(|&chosen| chosen == at) else { continue };
        decoder.take(forks[at]);
        let Some(written) = go_on(decoder, request, Reach::Line)? else { return Ok(None) };
        texts[rank] = written.text;
    }
    Ok(Some(texts))
}

fn go_on(decoder: &mut Decoder, request: &Request, reach: Reach) -> Result<Option<Written>> {
    let automatic = request.trigger == Trigger::Automatic;
    let (mut draft, mut bytes, mut confidence) = (Draft::new(&request.cursor, reach), decoder.written(), 1.0);
    loop {
        if automatic && decoder.confidence < LEAST_FOR_ANYTHING {
            return Ok(Some(Written { text: draft.give_up(&bytes), unsure: true, confidence }));
        }
        let is_unsure = automatic && decoder.confidence < LEAST_CONFIDENCE;
        if (is_unsure || request.hurry.is_some_and(|hurry| hurry < Instant::now()))
            && let text = draft.give_up(&bytes)
            && !text.trim().is_empty()
        {
            return Ok(Some(Written { text, unsure: true, confidence }));
        }
        confidence = decoder.confidence;
        let ended = bytes.is_empty() && draft.has_begun();
        if let Some(text) = if ended { Some(draft.finish()) } else { draft.push(&bytes) } {
            return Ok(Some(Written { text, unsure: false, confidence }));
        }
        let forks = decoder.forks.len();
        // Someone who asks on an empty line wants a guess, not the news that the code is complete.
        let Some(next) = decoder.next(automatic || !draft.is_blank())? else { return Ok(None) };
        if draft.is_past_first_line() {
            decoder.forks.truncate(forks);
        }
        bytes = next.into();
    }
}
