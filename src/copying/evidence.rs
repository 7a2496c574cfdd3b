//! The votes for each token at one step.

use rustc_hash::FxHashMap;

use super::lines::LIKENESSES;
use super::names::NAME_KINDS;
use super::phrase::Found;
use super::pool::Origin;
use crate::context::mentions;
use crate::index::is_word;
use crate::model::Token;

/// Occurrences are counted apart by where they are, and by whether they match at least this many units.
pub const ORIGINS: usize = 4;
pub const LEVELS: [usize; 4] = [1, 2, 4, 8];
pub const WEIGHTINGS: usize = 10;

pub struct Occurrence {
    pub origin: Origin,
    pub relevance: f32,
    /// From the cursor, in bytes, if it is in the open file.
    pub distance: Option<usize>,
    pub likeness: [f32; LIKENESSES],
    pub found: Found,
}

impl Occurrence {
    /// The first considers everything. Each of the others favours one thing, and the network learns when to listen.
    fn weights(&self) -> [f32; WEIGHTINGS] {
        let (exact, tolerant) = (self.found.exact as f32, self.found.tolerant as f32);
        let nearness = self.distance.map_or(0.0, |distance| 500.0 / (500.0 + distance as f32));
        let [relevant, aligned, alike, own, below] =
            [self.relevance, self.likeness[0], self.likeness[1], self.likeness[2], self.likeness[3]]
                .map(|share| 1.0 + 3.0 * share);
        let all =
            (exact + tolerant).powi(3) * (relevant * aligned * alike * own * below).powi(2) * (1.0 + 8.0 * nearness);
        let favour = |one: f32| one.powi(8) * exact * exact;
        [
            all,
            exact.powi(3),
            exact.powi(12),
            tolerant.powi(6),
            (nearness * exact).powi(2),
            relevant.powi(5) * exact,
            favour(aligned),
            favour(alike),
            favour(own),
            favour(below),
        ]
    }
}

#[derive(Clone, Default)]
pub struct Tally {
    pub counts: [[f32; LEVELS.len()]; ORIGINS],
    pub weights: [f32; WEIGHTINGS],
    pub longest: [usize; ORIGINS],
    pub most_tolerant: usize,
    pub relevance: f32,
    pub likeness: [f32; LIKENESSES],
    /// For names that go on from here, and for those that would follow a space.
    pub names: [[f32; 2]; NAME_KINDS],
}

impl Tally {
    fn add(&mut self, occurrence: &Occurrence, weights: [f32; WEIGHTINGS]) {
        let (origin, Found { exact, tolerant, .. }) = (occurrence.origin as usize, occurrence.found);
        self.counts[origin].iter_mut().zip(LEVELS).for_each(|(count, level)| *count += f32::from(exact >= level));
        self.weights.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += weight);
        self.longest[origin] = self.longest[origin].max(exact);
        self.most_tolerant = self.most_tolerant.max(tolerant);
        self.likeness.iter_mut().zip(occurrence.likeness).for_each(|(most, own)| *most = most.max(own));
        self.relevance = self.relevance.max(occurrence.relevance);
    }
}

#[derive(Default)]
pub struct Evidence {
    pub(super) tokens: FxHashMap<Token, Tally>,
    pub(super) total: Tally,
    /// The word so far is a name of this kind.
    pub(super) whole_name: [bool; NAME_KINDS],
    /// Whether the text ends in a word, in a member, at a line's start, in a string, and with something owed.
    pub(super) place: [bool; 5],
    /// The tokens that follow the best occurrence, and how many units of the text it matches.
    pub guess: Vec<Token>,
    pub guess_match: usize,
}

impl Evidence {
    pub(super) fn new(text: &str, owed: &[u8]) -> Self {
        let line = text.rsplit('\n').next().unwrap_or_default();
        let in_string = ['"', '\''].iter().any(|&quote| line.matches(quote).count() % 2 == 1);
        let in_member = mentions::receiver(text).is_some();
        Self {
            place: [text.ends_with(is_word), in_member, line.trim().is_empty(), in_string, !owed.is_empty()],
            ..Self::default()
        }
    }

    /// Returns how far the occurrence is to be trusted.
    pub(super) fn vote(&mut self, token: Token, occurrence: &Occurrence) -> f32 {
        let weights = occurrence.weights();
        self.tokens.entry(token).or_default().add(occurrence, weights);
        self.total.add(occurrence, weights);
        weights[0]
    }

    pub(super) fn name(&mut self, token: Token, kind: usize, weight: f32, spaced: bool) {
        self.tokens.entry(token).or_default().names[kind][usize::from(spaced)] += weight;
        self.total.names[kind][usize::from(spaced)] += weight;
    }
}
