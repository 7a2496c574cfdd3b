//! The few tokens that are in the running at one step, and how likely each is.

use ndarray::Array2;

use super::evidence::Tally;
use super::features::{FEATURES, describe};
use super::{Evidence, Network};
use crate::model::{Token, Tokenizer};

/// How many candidates the model and the votes each put up.
const FROM_MODEL: usize = 10;
const FROM_VOTES: usize = 6;
/// Tokens this far behind the best, in log-probability, add nothing to a sum.
const NEGLIGIBLE: f32 = 20.0;

pub struct Candidates {
    tokens: Vec<Token>,
    /// The model's log-probabilities, given that the token spells what is owed. The last is for all other tokens.
    prior: Vec<f32>,
    /// The log-probability that it does.
    pub spelled: f32,
    features: Array2<f32>,
    /// Turns a logit into a log-probability like those.
    offset: f32,
}

/// Candidates with their probabilities, likeliest first.
pub struct Choice(pub Vec<(Token, f32)>);

/// A step whose right tokens are known.
pub struct Lesson {
    pub(super) features: Array2<f32>,
    pub(super) prior: Vec<f32>,
    pub(super) right: Vec<bool>,
    /// Which candidates end the line, and so count as one.
    pub(super) ends: Vec<bool>,
    /// The loss of choosing among the other tokens, if the right one is no candidate.
    pub(super) beyond: f32,
}

impl Candidates {
    pub fn new(logits: &[f32], owed: &[u8], evidence: &Evidence, tokenizer: &Tokenizer) -> Self {
        let parts: Vec<Token> = (1..owed.len()).filter_map(|end| tokenizer.exactly(&owed[..end])).collect();
        let logit = |token: Token| logits[token as usize];
        let all = log_sum_exp(logits.iter().copied());
        let (mut tokens, allowed) = if owed.is_empty() {
            (best((0..).zip(logits.iter().copied()), FROM_MODEL), all)
        } else {
            let wholes = tokenizer.beginning_with(owed);
            let allowed = log_sum_exp(wholes.iter().chain(&parts).map(|&token| logit(token)));
            (best(wholes.iter().map(|&token| (token, logit(token))), FROM_MODEL), allowed)
        };
        tokens.extend(parts);

        let is_new = |token: &Token| !tokens.contains(token) && tokenizer.spelling(*token).starts_with(owed);
        let voted = evidence.tokens.iter().filter(|(token, _)| is_new(token));
        let support = |tally: &Tally| {
            let names = tally.names.iter().flatten().zip(evidence.total.names.iter().flatten());
            let shares = tally.weights.iter().zip(&evidence.total.weights).chain(names);
            shares.map(|(own, all)| own / all.max(f32::MIN_POSITIVE)).sum::<f32>()
        };
        let voted = best(voted.map(|(&token, tally)| (token, support(tally).ln() + logit(token) / 2.0)), FROM_VOTES);
        tokens.extend(voted);

        let mut prior: Vec<f32> = tokens.iter().map(|&token| logit(token) - allowed).collect();
        prior.push((1.0 - prior.iter().map(|own| own.exp()).sum::<f32>()).max(1e-6).ln());
        let (top, none) = (prior.iter().copied().fold(f32::MIN, f32::max), Tally::default());
        let mut rows = Vec::with_capacity(prior.len() * FEATURES);
        for (at, &own) in prior.iter().enumerate() {
            let tally = tokens.get(at).and_then(|token| evidence.tokens.get(token)).unwrap_or(&none);
            describe(&mut rows, evidence, tally, tokens.get(at).map(|&token| tokenizer.spelling(token)), [own, top]);
        }
        let features = Array2::from_shape_vec((prior.len(), FEATURES), rows).expect("each row has every feature");
        Self { tokens, prior, spelled: allowed - all, features, offset: -allowed }
    }

    /// With no network, the model chooses alone.
    pub fn choose(&self, network: Option<&Network>) -> Choice {
        let mut ranked: Vec<_> =
            self.tokens.iter().copied().zip(probabilities(&self.features, &self.prior, network)).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        Choice(ranked)
    }

    /// With no `truth`, any token that `ends_line` is right.
    pub fn lesson(self, logits: &[f32], truth: Option<Token>, ends_line: impl Fn(Token) -> bool) -> Lesson {
        let mut ends: Vec<bool> = self.tokens.iter().map(|&token| ends_line(token)).collect();
        let mut right = truth.map_or(ends.clone(), |truth| self.tokens.iter().map(|&token| token == truth).collect());
        let is_other = !right.contains(&true);
        right.push(is_other);
        ends.push(false);
        let beyond = truth
            .filter(|_| is_other)
            .map_or(0.0, |truth| self.prior[self.tokens.len()] - logits[truth as usize] - self.offset);
        Lesson { features: self.features, prior: self.prior, right, ends, beyond: beyond.max(0.0) }
    }
}

impl Choice {
    /// Makes the tokens that end the line one candidate, the likeliest of them. They differ only in the next line's
    /// indentation, and would each lose to a token that they beat together.
    pub fn join_ends(&mut self, ends_line: impl Fn(Token) -> bool) {
        let ends: Vec<_> = self.0.extract_if(.., |(token, _)| ends_line(*token)).collect();
        self.0.extend(ends.first().map(|&(token, _)| (token, ends.iter().map(|(_, probability)| probability).sum())));
        self.0.sort_by(|a, b| b.1.total_cmp(&a.1));
    }
}

impl Lesson {
    /// Whether decoding would take a right token at each step, and the summed loss.
    pub fn grade_all(line: &[Self], network: Option<&Network>) -> (bool, f32) {
        line.iter().map(|lesson| lesson.grade(network)).fold((true, 0.0), |all, one| (all.0 && one.0, all.1 + one.1))
    }

    fn grade(&self, network: Option<&Network>) -> (bool, f32) {
        let all = probabilities(&self.features, &self.prior, network);
        let sum = |among: &[bool]| all.iter().zip(among).filter(|(_, is)| **is).map(|(share, _)| share).sum::<f32>();
        let weight = |at: usize| if self.ends[at] { sum(&self.ends) } else { all[at] };
        let taken = (0..all.len() - 1).max_by(|&a, &b| weight(a).total_cmp(&weight(b)));
        (taken.is_some_and(|at| self.right[at]), self.beyond - sum(&self.right).max(1e-12).ln())
    }
}

fn probabilities(features: &Array2<f32>, prior: &[f32], network: Option<&Network>) -> Vec<f32> {
    let mut scores = prior.to_vec();
    if let Some(network) = network {
        scores.iter_mut().zip(network.adjustments(features.view())).for_each(|(score, change)| *score += change);
    }
    softmax(&mut scores);
    scores
}

pub(super) fn softmax(scores: &mut [f32]) {
    let all = log_sum_exp(scores.iter().copied());
    scores.iter_mut().for_each(|score| *score = (*score - all).exp());
}

fn log_sum_exp(scores: impl Iterator<Item = f32> + Clone) -> f32 {
    let most = scores.clone().fold(f32::MIN, f32::max);
    most + scores.filter(|&score| score > most - NEGLIGIBLE).map(|score| (score - most).exp()).sum::<f32>().ln()
}

/// Best first. Ties go to the lower token, so that the order of `scored` never shows.
fn best(scored: impl Iterator<Item = (Token, f32)>, count: usize) -> Vec<Token> {
    let mut best: Vec<(Token, f32)> = Vec::with_capacity(count + 1);
    for (token, score) in scored {
        if best.len() < count || score >= best[count - 1].1 {
            best.insert(best.partition_point(|&(other, ahead)| (ahead, token) > (score, other)), (token, score));
            best.truncate(count);
        }
    }
    best.into_iter().map(|(token, _)| token).collect()
}
