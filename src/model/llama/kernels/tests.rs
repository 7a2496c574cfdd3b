//! Each instruction set that this CPU has, against plain arithmetic.

use fastrand::Rng;
use half::f16;

use super::attention::{self, Cache, HEAD, Query, TILE};
use super::matmul::{self, BLOCK, BLOCK_BYTES};
use super::simd::{Avx2, Avx512, Simd};
use crate::model::llama::Storage;

#[test]
fn the_kernels_match_plain_arithmetic() {
    let mut checked = 0;
    for (name, _) in super::supported() {
        match name {
            "AVX-512 VNNI" => check::<Avx512>(),
            "AVX-VNNI" => check::<Avx2<true>>(),
            _ => check::<Avx2<false>>(),
        }
        checked += 1;
    }
    assert!(checked > 0);
}

fn check<S: Simd>() {
    let mut random = Rng::with_seed(5);
    for tokens in 1..=14 {
        check_multiply::<S>(&mut random, tokens);
    }
    for queries in 1..=S::LANES {
        check_attend::<S>(&mut random, queries);
    }
}

fn floats(random: &mut Rng, count: usize) -> Vec<f32> {
    (0..count).map(|_| 4.0 * random.f32() - 2.0).collect()
}

/// What ggml's own Q8_0 makes of the values.
fn rounded(values: &[f32]) -> Vec<f32> {
    let bytes = Storage::Q8.encode(values);
    let blocks = bytes.as_chunks::<BLOCK_BYTES>().0.iter().flat_map(|block| {
        let scale = f16::from_le_bytes([block[0], block[1]]).to_f32();
        block[2..].iter().map(move |byte| scale * f32::from(byte.cast_signed()))
    });
    blocks.collect()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn check_multiply<S: Simd>(random: &mut Rng, tokens: usize) {
    let (rows, columns) = (matmul::panel_rows::<S>(), 3 * BLOCK);
    let (mut weights, mut inputs) = (floats(random, rows * columns), floats(random, tokens * columns));
    // The largest products, where a narrow sum would overflow, and a block with no scale.
    weights[..BLOCK].fill(1.0);
    inputs[..BLOCK].fill(-1.0);
    inputs[BLOCK..2 * BLOCK].fill(0.0);

    let source = Storage::Q8.encode(&weights);
    let mut panel = vec![0; source.len()];
    matmul::pack::<S>(&source, &mut panel);
    let stride = rows + 3;
    let mut output = vec![f32::NAN; tokens * stride];
    // SAFETY: the CPU has `S`, and each token has a stride of room.
    unsafe {
        let blocks: Vec<_> = inputs.as_chunks().0.iter().map(|block| matmul::quantize::<S>(block)).collect();
        matmul::multiply::<S>(&panel, &blocks, output.as_mut_ptr(), stride);
    }

    for (input, output) in rounded(&inputs).chunks(columns).zip(output.chunks(stride)) {
        for (weights, ours) in rounded(&weights).chunks(columns).zip(output) {
            // ggml also rounds the inputs' scales to half precision.
            assert!((ours - dot(weights, input)).abs() < 0.02, "{ours} {}", dot(weights, input));
        }
        assert!(output[rows..].iter().all(|beyond| beyond.is_nan()));
    }
}

fn check_attend<S: Simd>(random: &mut Rng, count: usize) {
    let (positions, stride, scale) = (4 * TILE, 2 * HEAD, 0.5);
    let mut halves = || floats(random, positions * stride).into_iter().map(f16::from_f32).collect::<Vec<_>>();
    let (keys, values) = (halves(), halves());
    let queries = floats(random, count * HEAD);
    // A tile that some see parts of and one query none of, one that none see, one that all see, and a mixed one.
    let mut sees = |query, position| match position / TILE {
        0 => query > 0 && random.bool(),
        1 => false,
        2 => true,
        _ => random.bool(),
    };
    let mask = |at| if sees(at / positions, at % positions) { f16::ZERO } else { f16::NEG_INFINITY };
    let masks: Vec<f16> = (0..count * positions).map(mask).collect();

    let mut outputs = vec![0.0_f32; count * HEAD];
    let lanes = queries.chunks(HEAD).zip(masks.chunks(positions)).zip(outputs.chunks_mut(HEAD));
    let lanes = lanes.map(|((query, mask), output)| Query {
        values: query.as_ptr(),
        mask: mask.as_ptr(),
        output: output.as_mut_ptr(),
    });
    let cache = Cache { keys: keys.as_ptr(), values: values.as_ptr(), stride, positions };
    // SAFETY: the CPU has `S`, and the vectors have the lengths that the pointers claim.
    unsafe { attention::attend::<S>(&lanes.collect::<Vec<_>>(), &cache, scale) };

    let row = |cache: &[f16], position: usize| {
        cache[position * stride..][..HEAD].iter().map(|half| half.to_f32()).collect::<Vec<_>>()
    };
    for ((query, mask), output) in queries.chunks(HEAD).zip(masks.chunks(positions)).zip(outputs.chunks(HEAD)) {
        let weights: Vec<f32> =
            (0..positions).map(|at| (scale * dot(query, &row(&keys, at)) + mask[at].to_f32()).exp()).collect();
        for (dimension, ours) in output.iter().enumerate() {
            let column: Vec<f32> = (0..positions).map(|at| values[at * stride + dimension].to_f32()).collect();
            let expected = dot(&weights, &column) / weights.iter().sum::<f32>();
            assert!((ours - expected).abs() < 1e-4, "{ours} {expected}");
        }
    }
}
