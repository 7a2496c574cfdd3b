//! Finds where a model has begun to repeat itself for ever.

/// Shorter runs are code: `0, 0, 0, 0`, or three similar lines.
const LEAST_RUN_BYTES: usize = 48;
const LEAST_REPEATS: usize = 3;

/// If `text` ends in a loop, its length up to the end of the loop's first turn.
pub fn first_turn(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    (1..=bytes.len() / LEAST_REPEATS).find_map(|period| {
        let repeated = bytes.iter().rev().zip(bytes.iter().rev().skip(period)).take_while(|(a, b)| a == b).count();
        let run = &bytes[bytes.len() - repeated - period..];
        // Deep indentation is no loop.
        let is_loop = run.len() >= LEAST_RUN_BYTES.max(LEAST_REPEATS * period) && run.iter().any(|&byte| byte != b' ');
        is_loop.then(|| text.floor_char_boundary(bytes.len() - repeated))
    })
}
