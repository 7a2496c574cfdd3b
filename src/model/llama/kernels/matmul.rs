//! Q8_0 weights times float inputs, with llama.cpp's arithmetic: inputs are rounded to int8 in blocks of 32.
//!
//! Weights are repacked so that a vector holds four columns of many rows. Each lane then sums one row, with no
//! horizontal step, and one load of weights serves several tokens. A panel is two vectors' worth of rows; for each
//! block of columns it holds the rows' scales, then the weights four columns at a time.

use std::arch::x86_64::*;

use half::f16;

use super::simd::{Simd, prefetch};

/// Columns that share a scale.
pub const BLOCK: usize = 32;
/// A Q8_0 block: a half-precision scale and the weights.
pub const BLOCK_BYTES: usize = 2 + BLOCK;
/// The widest panel, which the others divide.
pub const MOST_PANEL_ROWS: usize = 32;
const PREFETCH_BYTES: usize = 4096;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct InputBlock {
    /// Four int8 values in each.
    values: [i32; BLOCK / 4],
    scale: f32,
    /// Cancels the offset that the weights carry.
    correction: i32,
}

pub fn panel_rows<S: Simd>() -> usize {
    2 * S::LANES
}

/// Repacks one panel's rows of Q8_0 blocks. The size stays the same.
pub fn pack<S: Simd>(source: &[u8], panel: &mut [u8]) {
    let rows = panel_rows::<S>();
    for (row, blocks) in source.chunks_exact(source.len() / rows).enumerate() {
        for (block, packed) in
            blocks.as_chunks::<BLOCK_BYTES>().0.iter().zip(panel.chunks_exact_mut(rows * BLOCK_BYTES))
        {
            let (scales, weights) = packed.split_at_mut(2 * rows);
            scales[2 * row..][..2].copy_from_slice(&block[..2]);
            for (group, four) in block[2..].as_chunks::<4>().0.iter().enumerate() {
                weights[4 * (group * rows + row)..][..4].copy_from_slice(&four.map(|weight| weight ^ S::WEIGHT_OFFSET));
            }
        }
    }
}

/// # Safety
///
/// The CPU must have AVX2.
#[inline(always)]
pub unsafe fn quantize<S: Simd>(values: &[f32; BLOCK]) -> InputBlock {
    // Without their signs, floats order as their bits do, and integer code vectorizes.
    let largest = f32::from_bits(values.iter().fold(0, |largest, value| value.abs().to_bits().max(largest)));
    let inverse = if largest > 0.0 { 127.0 / largest } else { 0.0 };
    // SAFETY: the four loads lie within `values`, and a vector is eight plain numbers.
    let (values, sum) = unsafe {
        let mut rounded = [_mm256_setzero_si256(); 4];
        for (rounded, eight) in rounded.iter_mut().zip(values.as_chunks::<8>().0) {
            *rounded = _mm256_cvtps_epi32(_mm256_mul_ps(_mm256_loadu_ps(eight.as_ptr()), _mm256_set1_ps(inverse)));
        }
        let [a, b, c, d] = rounded;
        let interleaved = _mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
        let bytes = _mm256_permutevar8x32_epi32(interleaved, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
        let sums = _mm256_add_epi32(_mm256_add_epi32(a, b), _mm256_add_epi32(c, d));
        let numbers = std::mem::transmute::<__m256i, [i32; BLOCK / 4]>;
        (numbers(bytes), numbers(sums).into_iter().fold(0, i32::wrapping_add))
    };
    InputBlock { values, scale: largest / 127.0, correction: -i32::from(S::WEIGHT_OFFSET) * sum }
}

/// Multiplies one panel by every token's inputs. Token t's results go to `output + t * stride`.
///
/// # Safety
///
/// The CPU must have `S`, and `output` must have room for a panel's rows at each of those places.
#[inline(always)]
pub unsafe fn multiply<S: Simd>(panel: &[u8], inputs: &[InputBlock], output: *mut f32, stride: usize) {
    let blocks = panel.len() / (panel_rows::<S>() * BLOCK_BYTES);
    let tiles = inputs.len().div_ceil(S::TOKENS * blocks);
    // One tile is bound by memory and looks just ahead. Several share the fetching of the next panel.
    let (ahead, lines) = if tiles == 1 { (PREFETCH_BYTES, 0) } else { (panel.len(), panel.len() / tiles) };
    for (tile, inputs) in inputs.chunks(S::TOKENS * blocks).enumerate() {
        let fetch = Fetch {
            from: panel.as_ptr().wrapping_add(ahead + tile * lines),
            bytes_each_block: panel.len().div_ceil(tiles * blocks),
        };
        // SAFETY: as the caller promised.
        unsafe {
            let output = output.add(tile * S::TOKENS * stride);
            match inputs.len() / blocks {
                1 => multiply_tile::<S, 1>(panel, inputs, output, stride, fetch),
                2 => multiply_tile::<S, 2>(panel, inputs, output, stride, fetch),
                3 => multiply_tile::<S, 3>(panel, inputs, output, stride, fetch),
                4 => multiply_tile::<S, 4>(panel, inputs, output, stride, fetch),
                5 => multiply_tile::<S, 5>(panel, inputs, output, stride, fetch),
                _ => multiply_tile::<S, 6>(panel, inputs, output, stride, fetch),
            }
        }
    }
}

/// The weights to ask for while a tile is worked on.
struct Fetch {
    from: *const u8,
    bytes_each_block: usize,
}

#[inline(always)]
unsafe fn multiply_tile<S: Simd, const TOKENS: usize>(
    panel: &[u8],
    inputs: &[InputBlock],
    output: *mut f32,
    stride: usize,
    fetch: Fetch,
) {
    let (rows, blocks) = (panel_rows::<S>(), inputs.len() / TOKENS);
    // SAFETY: `panel` and each token's inputs have `blocks` blocks; the rest is as `multiply`'s caller promised.
    unsafe {
        let mut totals = [[S::splat(0.0); 2]; TOKENS];
        for block in 0..blocks {
            for line in (0..fetch.bytes_each_block).step_by(64) {
                prefetch(fetch.from.wrapping_add(block * fetch.bytes_each_block + line));
            }
            let packed = panel.as_ptr().add(block * rows * BLOCK_BYTES);
            let input = |token: usize| inputs.get_unchecked(token * blocks + block);
            let mut sums = [[S::splat_int(0); 2]; TOKENS];
            for (token, sums) in sums.iter_mut().enumerate() {
                *sums = [S::splat_int(input(token).correction); 2];
            }
            for group in 0..BLOCK / 4 {
                let weights = packed.add(2 * rows + 4 * rows * group);
                let weights = [S::load_bytes(weights), S::load_bytes(weights.add(4 * S::LANES))];
                for (token, sums) in sums.iter_mut().enumerate() {
                    let four = S::splat_int(input(token).values[group]);
                    *sums = [S::dot(sums[0], weights[0], four), S::dot(sums[1], weights[1], four)];
                }
            }
            for half in 0..2 {
                let scales = S::load_halves(packed.cast::<f16>().add(half * S::LANES));
                for token in 0..TOKENS {
                    let scales = S::mul(scales, S::splat(input(token).scale));
                    totals[token][half] = S::mul_add(S::to_floats(sums[token][half]), scales, totals[token][half]);
                }
            }
        }
        for (token, [low, high]) in totals.into_iter().enumerate() {
            S::store(output.add(token * stride), low);
            S::store(output.add(token * stride + S::LANES), high);
        }
    }
}
