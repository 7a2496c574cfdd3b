//! Attention with a running softmax, one query to a lane.
//!
//! The queries of a task share one key-value head, so keys and values are read once for all of them, and no step
//! sums across lanes. llama.cpp reads them again for each query unless a batch has 64 tokens.

use half::f16;

use super::simd::{Simd, prefetch};

/// The size of a head.
pub const HEAD: usize = 64;
/// Cached positions that are handled at once. llama.cpp pads the cache to a multiple of 256.
pub const TILE: usize = 32;
/// Sums that are kept in registers side by side.
const ROWS: usize = 8;
const MOST_LANES: usize = 16;

pub struct Query {
    pub values: *const f32,
    /// For each cached position, what to add to its score: 0, or minus infinity to hide it.
    pub mask: *const f16,
    pub output: *mut f32,
}

/// One head's keys and values.
pub struct Cache {
    pub keys: *const f16,
    pub values: *const f16,
    /// From one position to the next, in elements.
    pub stride: usize,
    pub positions: usize,
}

/// # Safety
///
/// The CPU must have `S`. There are `S::LANES` queries at most, each pointer is good for the lengths above, and
/// the positions fill whole tiles.
#[inline(always)]
pub unsafe fn attend<S: Simd>(queries: &[Query], cache: &Cache, scale: f32) {
    // SAFETY: as the caller promised.
    unsafe {
        let mut lanes = [0.0; MOST_LANES];
        let mut transposed = [S::splat(0.0); HEAD];
        for (dimension, vector) in transposed.iter_mut().enumerate() {
            for (lane, query) in lanes.iter_mut().zip(queries) {
                *lane = *query.values.add(dimension) * scale;
            }
            *vector = S::load(lanes.as_ptr());
        }

        let mut outputs = [S::splat(0.0); HEAD];
        let (mut highest, mut total) = (S::splat(f32::MIN), S::splat(0.0));
        let mut tile = Tile([0.0; TILE * HEAD]);
        for first in (0..cache.positions).step_by(TILE) {
            let Some(mut scores) = masks::<S>(queries, first) else { continue };
            tile.fill::<S>(cache.keys.add(first * cache.stride), cache.stride);
            accumulate::<S>(&mut scores, &tile, (HEAD, 1), &transposed);

            let before = highest;
            for score in scores {
                highest = S::max(highest, score);
            }
            let shrink = exp::<S>(S::sub(before, highest));
            total = S::mul(total, shrink);
            for score in &mut scores {
                *score = exp::<S>(S::sub(*score, highest));
                total = S::add(total, *score);
            }
            for output in &mut outputs {
                *output = S::mul(*output, shrink);
            }
            tile.fill::<S>(cache.values.add(first * cache.stride), cache.stride);
            accumulate::<S>(&mut outputs, &tile, (1, HEAD), &scores);
        }

        let mut totals = [0.0; MOST_LANES];
        S::store(totals.as_mut_ptr(), total);
        let shares = totals.map(f32::recip);
        for (dimension, output) in outputs.into_iter().enumerate() {
            S::store(lanes.as_mut_ptr(), S::mul(output, S::load(shares.as_ptr())));
            for (&lane, query) in lanes.iter().zip(queries) {
                *query.output.add(dimension) = lane;
            }
        }
    }
}

/// A tile's keys or values, as floats.
#[repr(align(64))]
struct Tile([f32; TILE * HEAD]);

impl Tile {
    #[inline(always)]
    unsafe fn fill<S: Simd>(&mut self, rows: *const f16, stride: usize) {
        for (position, row) in self.0.as_chunks_mut::<HEAD>().0.iter_mut().enumerate() {
            for at in (0..HEAD).step_by(32) {
                prefetch(rows.wrapping_add((position + TILE) * stride + at));
            }
            for at in (0..HEAD).step_by(S::LANES) {
                // SAFETY: both rows have `HEAD` values.
                unsafe { S::store(row.as_mut_ptr().add(at), S::load_halves(rows.add(position * stride + at))) };
            }
        }
    }
}

/// Adds to each `sums[i]` the sum over j of `tile[i * strides.0 + j * strides.1] * vectors[j]`.
#[inline(always)]
unsafe fn accumulate<S: Simd>(sums: &mut [S::Floats], tile: &Tile, strides: (usize, usize), vectors: &[S::Floats]) {
    for (group, sums) in sums.as_chunks_mut::<ROWS>().0.iter_mut().enumerate() {
        let mut held = *sums;
        for (j, &vector) in vectors.iter().enumerate() {
            for (i, sum) in held.iter_mut().enumerate() {
                // SAFETY: `sums` and `vectors` are a tile's two sides.
                *sum = unsafe {
                    S::mul_add(
                        S::splat(*tile.0.get_unchecked((group * ROWS + i) * strides.0 + j * strides.1)),
                        vector,
                        *sum,
                    )
                };
            }
        }
        *sums = held;
    }
}

/// Each query's mask for the tile at `first`, or `None` if no query sees any of it.
#[inline(always)]
unsafe fn masks<S: Simd>(queries: &[Query], first: usize) -> Option<[S::Floats; TILE]> {
    // SAFETY: as `attend`'s caller promised.
    unsafe {
        let row = |query: &Query| &*query.mask.add(first).cast::<[u16; TILE]>();
        let all =
            |bits: u16| queries.iter().all(|query| row(query).iter().fold(0, |odd, mask| odd | (mask ^ bits)) == 0);
        let mut masks = [S::splat(0.0); TILE];
        if all(0) {
            return Some(masks);
        }
        if all(f16::NEG_INFINITY.to_bits()) {
            return None;
        }
        let mut lanes = [[0_u16; MOST_LANES]; TILE];
        for (lane, query) in queries.iter().enumerate() {
            for (lanes, &mask) in lanes.iter_mut().zip(row(query)) {
                lanes[lane] = mask;
            }
        }
        for (mask, lanes) in masks.iter_mut().zip(&lanes) {
            *mask = S::load_halves(lanes.as_ptr().cast());
        }
        Some(masks)
    }
}

/// e to the power of `x` ≤ 0, to a few parts in a million.
#[inline(always)]
unsafe fn exp<S: Simd>(x: S::Floats) -> S::Floats {
    /// Low enough to count for nothing, and high enough that no product is a slow denormal.
    const LEAST: f32 = -40.0;
    /// Adding 1.5 × 2²³ rounds to a whole number in the low bits; 127 is the exponent's bias.
    const ROUNDER: f32 = 12_582_912.0 + 127.0;
    // SAFETY: the caller vouches for the instruction set.
    unsafe {
        let x = S::max(x, S::splat(LEAST));
        let rounded = S::mul_add(x, S::splat(std::f32::consts::LOG2_E), S::splat(ROUNDER));
        let rest = S::mul_add(S::sub(rounded, S::splat(ROUNDER)), S::splat(-std::f32::consts::LN_2), x);
        let mut series = S::splat(1.0 / 120.0);
        for coefficient in [1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
            series = S::mul_add(series, rest, S::splat(coefficient));
        }
        S::mul(series, S::shift_into_exponent(rounded))
    }
}
