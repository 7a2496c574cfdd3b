//! How much context the device and the model can afford.

use std::time::Duration;

/// The positions of a prompt and its answer, at most, with budgets as they are written.
pub const USUAL_POSITIONS: usize = 2048;
/// A device that reads such a prompt in this time is fast. No laptop's CPU does.
const FAST: Duration = Duration::from_millis(200);
/// A smaller batch is bound by fetching the weights.
const LEAST_BATCH: usize = 64;

#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// The best so far, in positions a second. It only grows, so that prompts do not change back and forth.
    rate: f64,
    /// The longest prompt that the model is good for.
    window: usize,
}

impl Pace {
    /// Budgets as they are written, whatever the device.
    pub const FIXED: Self = Self { rate: 0.0, window: USUAL_POSITIONS };

    pub fn new(window: usize) -> Self {
        Self { rate: 0.0, window }
    }

    pub(super) fn note(&mut self, positions: usize, time: Duration) {
        if positions >= LEAST_BATCH {
            self.rate = self.rate.max(positions as f64 / time.as_secs_f64());
        }
    }

    /// A key can wait for a whole prompt.
    pub fn is_fast(self) -> bool {
        self.affords(1)
    }

    /// What budgets are multiplied by.
    pub fn growth(self) -> u16 {
        let fits = |&growth: &u16| self.affords(growth) && usize::from(growth) * USUAL_POSITIONS <= self.window;
        [4, 2].into_iter().find(fits).unwrap_or(1)
    }

    fn affords(self, growth: u16) -> bool {
        self.rate * FAST.as_secs_f64() >= f64::from(growth) * USUAL_POSITIONS as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn budgets_grow_with_the_speed_as_far_as_the_window_allows() {
        for (rate, window, expected) in [
            (1000, 8192, (false, 1)),
            (11_000, 8192, (true, 1)),
            (25_000, 8192, (true, 2)),
            (90_000, 8192, (true, 4)),
            (90_000, 2048, (true, 1)),
        ] {
            let mut pace = Pace::new(window);
            pace.note(rate, Duration::from_secs(1));
            pace.note(1, Duration::from_nanos(1));
            pace.note(64, Duration::from_secs(9));
            assert_eq!((pace.is_fast(), pace.growth()), expected);
        }
    }
}
