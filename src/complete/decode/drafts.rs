//! Chooses how much of a guess to read. A guessed token costs a position, and saves a whole step if it is reached.
//! Both prices, and the chance, are measured as the server runs, since they differ by machine and by repository.

use std::ops::Range;
use std::time::Duration;

use crate::model::Token;

const MOST_TOKENS: usize = 11;
/// Guesses are told apart by how many units they match: 1, 2 or 3, 4 to 7, or more.
const KINDS: usize = 4;
/// The chance of reaching a guess's first token, its second, and each later one, until it has been measured.
const FIRST_CHANCES: [f32; 3] = [0.4, 0.6, 0.7];
/// What is left of a measurement's weight after each later one.
const FADE: f32 = 0.99;

pub struct Drafts {
    /// By kind and by place in the guess: how many tokens were reached, and how many could have been.
    chances: [[[f32; 2]; FIRST_CHANCES.len()]; KINDS],
    /// The last draft's kind, and its tokens that have not been reached.
    open: (usize, Range<usize>),
    /// Over the steps: the sums of 1, positions, their squares, time, and positions × time.
    sums: [f32; 5],
}

impl Default for Drafts {
    /// Until it has measured, it takes a position for a tenth of a step.
    fn default() -> Self {
        let chances = [FIRST_CHANCES.map(|chance| [4.0 * chance, 4.0]); KINDS];
        let mut drafts = Self { chances, open: (0, 0..0), sums: [0.0; 5] };
        drafts.note_step(1, Duration::from_millis(10));
        drafts.note_step(11, Duration::from_millis(20));
        drafts
    }
}

impl Drafts {
    /// The part of `guess` that is worth reading. One token always is, or its chance could not be learned.
    pub fn cut<'a>(&mut self, guess: &'a [Token], matched_units: usize) -> &'a [Token] {
        let (kind, price) = ((matched_units.max(1).ilog2() as usize).min(KINDS - 1), self.price_of_a_position());
        let chances = (0..MOST_TOKENS).scan(1.0, |chance, place| {
            let [reached, offered] = *self.counts(kind, place);
            *chance *= reached / offered;
            Some(*chance)
        });
        let length = chances.take_while(|&chance| chance > price).count().max(1).min(guess.len());
        self.open = (kind, 0..length);
        self.offer();
        &guess[..length]
    }

    /// The next token of the last draft was reached.
    pub fn note_hit(&mut self) {
        if let Some(place) = self.open.1.next() {
            self.counts(self.open.0, place)[0] += 1.0;
            self.offer();
        }
    }

    pub fn note_step(&mut self, positions: usize, time: Duration) {
        if positions <= 2 * MOST_TOKENS {
            let (size, time) = (positions as f32, time.as_secs_f32());
            let terms = [1.0, size, size * size, time, size * time];
            self.sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum = FADE * *sum + term);
        }
    }

    fn offer(&mut self) {
        if let Some(place) = self.open.1.clone().next() {
            let [reached, offered] = self.counts(self.open.0, place);
            (*reached, *offered) = (FADE * *reached, FADE * *offered + 1.0);
        }
    }

    fn counts(&mut self, kind: usize, place: usize) -> &mut [f32; 2] {
        &mut self.chances[kind][place.min(FIRST_CHANCES.len() - 1)]
    }

    /// As a share of a step of one position, by least squares.
    fn price_of_a_position(&self) -> f32 {
        let [count, sizes, squares, times, products] = self.sums;
        let slope = (count * products - sizes * times) / (count * squares - sizes * sizes).max(f32::EPSILON);
        let first = (times - slope * (sizes - count)) / count;
        // A busy machine can bend the line any way.
        (slope / first.max(slope)).clamp(0.02, 0.5)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The length that it settles on, where a position costs `micros` beside a fixed 10 ms.
    fn settled(micros: u64, chance: f32) -> usize {
        let (mut drafts, mut random) = (Drafts::default(), fastrand::Rng::with_seed(1));
        for _ in 0..1000 {
            let length = drafts.cut(&[0; 20], 4).len();
            let positions = length + random.usize(1..4);
            drafts.note_step(positions, Duration::from_micros(10_000 + micros * positions as u64));
            (0..length).take_while(|_| random.f32() < chance).for_each(|_| drafts.note_hit());
        }
        drafts.cut(&[0; 20], 4).len()
    }

    #[test]
    fn drafts_are_long_where_positions_are_cheap_and_guesses_right() {
        assert_eq!([settled(500, 0.9), settled(500, 0.1), settled(6000, 0.5)], [MOST_TOKENS, 1, 1]);
        assert!((3..=5).contains(&settled(500, 0.5)));
    }
}
