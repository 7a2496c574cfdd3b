//! What the network is told about one candidate. A change here needs new weights: see `repolc fit`.

use super::Evidence;
use super::evidence::{LEVELS, ORIGINS, Tally, WEIGHTINGS};
use super::lines::LIKENESSES;
use super::names::NAME_KINDS;
use super::phrase::is_word_byte;

pub const FEATURES: usize =
    16 + ORIGINS * (3 * LEVELS.len() + 2) + 2 * WEIGHTINGS + 5 + 2 * LIKENESSES + 4 * NAME_KINDS;

/// `spelling` is `None` for all the tokens that are no candidates. The log-probabilities are the model's, for this
/// candidate and for its favourite.
pub fn describe(row: &mut Vec<f32>, evidence: &Evidence, own: &Tally, spelling: Option<&[u8]>, [prior, top]: [f32; 2]) {
    let (total, bytes) = (&evidence.total, spelling.unwrap_or_default());
    let size = |count: f32| count.ln_1p() / 3.0;
    let length = |units: usize| (units as f32).ln_1p() / 2.0;

    row.extend([prior.max(-20.0) / 5.0, prior.exp(), top.exp(), length(bytes.len())]);
    let shape = [
        spelling.is_none(),
        spelling.is_some_and(<[u8]>::is_empty),
        bytes.contains(&b'\n'),
        bytes.starts_with(b" "),
        bytes.first().is_some_and(is_word_byte),
        bytes.last().is_some_and(is_word_byte),
        bytes.last().is_some_and(u8::is_ascii_digit),
    ];
    row.extend(shape.into_iter().chain(evidence.place).map(f32::from));

    for origin in 0..ORIGINS {
        for (&count, &all) in own.counts[origin].iter().zip(&total.counts[origin]) {
            row.extend([size(count), count / (all + 0.5), size(all)]);
        }
        row.extend([length(own.longest[origin]), length(total.longest[origin])]);
    }
    for (weight, all) in own.weights.iter().zip(total.weights) {
        let share = weight / all.max(f32::MIN_POSITIVE);
        row.extend([share, (share * 1000.0).ln_1p() / 7.0]);
    }
    let is_seen = own.most_tolerant > 0;
    row.extend([
        length(own.most_tolerant),
        length(total.most_tolerant),
        own.relevance,
        total.relevance,
        is_seen.into(),
    ]);
    row.extend(own.likeness.into_iter().chain(total.likeness));

    for ((votes, all), whole) in own.names.iter().zip(total.names).zip(evidence.whole_name) {
        let share = votes.iter().zip(all).map(|(votes, all)| votes / all.max(f32::MIN_POSITIVE)).fold(0.0, f32::max);
        row.extend([share, (share > 0.0).into(), (all[0] > 0.0).into(), whole.into()]);
    }
}
