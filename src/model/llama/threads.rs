//! How many threads to use on a machine that others use too.
//!
//! ggml's threads spin until all have finished an operation, hundreds of times in each batch. When one has no core, as
//! during a build, each of those waits can last a whole turn of the scheduler. Fewer threads are then far quicker.

use std::time::{Duration, Instant};

use crate::process::cpu_time;

/// Long enough that an editor's redrawing does not count.
const LEAST_WATCHED: Duration = Duration::from_millis(100);
/// A running thread's CPU time lags by up to 10 ms, which must stay within what is tolerated.
const WATCHED_FOR_A_THREAD: Duration = Duration::from_millis(25);
/// How much of one core may be missing. Two threads are about as quick as one at that point.
const TOLERATED: f64 = 0.4;
/// After each such time, twice as many threads are tried.
const HOLD: Duration = Duration::from_secs(2);

pub struct Threads {
    most: usize,
    /// The count at the last shortage, and when that was.
    reduced: Option<(usize, Instant)>,
}

impl Threads {
    pub fn new(most: usize) -> Self {
        Self { most, reduced: None }
    }

    pub fn count(&self, now: Instant) -> usize {
        self.reduced.map_or(self.most, |(count, when)| {
            let doublings = (now - when).div_duration_f64(HOLD) as u32;
            self.most.min(count.saturating_mul(2_usize.saturating_pow(doublings)))
        })
    }

    pub fn reduce(&mut self, cores: usize, now: Instant) {
        self.reduced = Some((cores, now));
    }
}

/// Follows one batch. Its threads never sleep, so the CPU time that they lack is time without a core.
pub struct Watch {
    threads: usize,
    /// The time, and the CPU time used, once all threads were at work.
    began: Option<(Instant, Duration)>,
    /// The cores that there are, once they have proved too few.
    pub shortage: Option<usize>,
}

impl Watch {
    pub fn new(threads: usize) -> Self {
        Self { threads, began: None, shortage: None }
    }

    /// Called after each operation.
    pub fn look(&mut self) {
        let (now, least) = (Instant::now(), LEAST_WATCHED.max(WATCHED_FOR_A_THREAD * self.threads as u32));
        if self.threads > 1
            && self.began.is_none_or(|(began, _)| now - began >= least)
            && let Some(used) = cpu_time()
            && let Some((began, before)) = self.began.replace((now, used))
        {
            self.shortage = shortage(self.threads, (used - before).div_duration_f64(now - began));
        }
    }
}

fn shortage(threads: usize, cores: f64) -> Option<usize> {
    Some(((cores + TOLERATED) as usize).max(1)).filter(|&enough_for| enough_for < threads)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_follow_the_cores_that_there_are_and_come_back_by_doubling() {
        for (threads, cores, expected) in
            [(2, 1.7, None), (2, 1.5, Some(1)), (2, 0.3, Some(1)), (8, 7.0, Some(7)), (8, 9.0, None), (1, 0.1, None)]
        {
            assert_eq!(shortage(threads, cores), expected);
        }
        let (mut threads, now) = (Threads::new(6), Instant::now());
        assert_eq!(threads.count(now), 6);
        threads.reduce(1, now);
        assert_eq!([0, 1, 2, 3, 99_999].map(|holds| threads.count(now + HOLD * holds)), [1, 2, 4, 6, 6]);
    }
}
