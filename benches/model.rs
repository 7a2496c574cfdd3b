//! Times the generator and the encoder, and the limits that this machine's memory and arithmetic set them.
//!
//!     cargo bench --bench model
#![expect(clippy::print_stdout, reason = "this is a report, not the server")]

use std::hint::black_box;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use repolc::model::install::Installation;
use repolc::model::{Block, Input, Model, Ratio, Urgency, pack};

const RUNS: usize = 15;
/// What a usual prompt has before its snippets, and in all.
const BEFORE_SNIPPETS: usize = 512;
const PROMPT: usize = 768;
const SNIPPETS: usize = 4;
/// In the layers' matrices. The output head has the rest.
const LAYER_WEIGHTS: f64 = 314.6e6;

fn main() {
    let installation = Installation::locate().unwrap();
    installation.ensure(&|_| {}).unwrap();
    let Model { tokenizer, mut generator, device } = Model::load(&installation).unwrap();
    let tokens = tokenizer.encode(include_str!("../tests/it/client.rs")).unwrap();
    let plain = |length: usize| Vec::from_iter(Input::tokens(&tokens[..length]));
    // The median seconds to read `prompt`, with `held` of its positions cached and none of its slots.
    let mut time = |prompt: &[Input], held: usize, scored: usize| {
        let mut runs = [0.0; RUNS].map(|_| {
            generator.retain(|_| held > 0);
            generator.compressor().unwrap().forget();
            generator.read(&prompt[..held], 0, Urgency::Asked, &AtomicBool::new(false)).unwrap();
            let started = Instant::now();
            generator.read(prompt, scored, Urgency::Asked, &AtomicBool::new(false)).unwrap();
            started.elapsed().as_secs_f64()
        });
        runs.sort_by(f64::total_cmp);
        runs[RUNS / 2]
    };
    println!("{}, {} threads, {}\n", device.name, device.threads, device.cpu_kernels);

    let rate = PROMPT as f64 / time(&plain(PROMPT), 0, 1);
    println!(
        "Reading {PROMPT} positions: {rate:.0} a second, {:.0} G int8 products a second",
        rate * LAYER_WEIGHTS / 1e9
    );
    if let Some(peak) = peak_products(device.threads) {
        println!("  {:.0}% of the {:.0} G that the cores can do", 100.0 * rate * LAYER_WEIGHTS / peak, peak / 1e9);
    }

    let steps = [1, 2, 4, 6, 8, 12, 16].map(|size| (size, 1000.0 * time(&plain(PROMPT + size), PROMPT, size)));
    println!(
        "A step after them, in ms by its tokens: {}",
        steps.map(|(size, ms)| format!("{size}: {ms:.1}")).join(", ")
    );
    let bytes = installation.model.path().join(pack::GENERATOR_FILE).metadata().unwrap().len() as usize;
    let fetching = 1000.0 * fetching_seconds(bytes, device.threads);
    println!("  Only to fetch the weights' {} MB takes {fetching:.1} ms", bytes / 1_000_000);

    let whole = plain(BEFORE_SNIPPETS + SNIPPETS * pack::BLOCK_TOKENS);
    let blocks = tokens[BEFORE_SNIPPETS..whole.len()].chunks(pack::BLOCK_TOKENS);
    let slots = blocks.flat_map(|block| Vec::from_iter(Input::slots(&Block::new(block.into(), Ratio::Four))));
    let compressed = Vec::from_iter(plain(BEFORE_SNIPPETS).into_iter().chain(slots));
    let [whole, compressed] = [whole, compressed].map(|prompt| 1000.0 * time(&prompt, BEFORE_SNIPPETS, 0));
    println!(
        "{SNIPPETS} snippets: {whole:.0} ms plain, {compressed:.0} ms with the encoder: {:.2}×",
        whole / compressed
    );
}

/// The best time for `work` to run once on each thread.
fn on_threads(threads: usize, work: impl Fn(usize) + Sync) -> f64 {
    let (work, mut best) = (&work, f64::MAX);
    for _ in 0..RUNS {
        let started = Instant::now();
        std::thread::scope(|scope| (0..threads).for_each(|thread| drop(scope.spawn(move || work(thread)))));
        best = best.min(started.elapsed().as_secs_f64());
    }
    best
}

/// One word of each cache line is enough to fetch it.
fn fetching_seconds(bytes: usize, threads: usize) -> f64 {
    let lines = vec![[1_u64; 8]; bytes / 64];
    let parts = Vec::from_iter(lines.chunks(lines.len().div_ceil(threads)));
    on_threads(threads, |thread| _ = black_box(parts[thread].iter().map(|line| line[0]).sum::<u64>()))
}

/// Int8 products a second, with nothing else to do. It is known only for AVX-512 VNNI.
#[cfg_attr(target_arch = "x86_64", expect(unsafe_code, reason = "to call code for a feature that was checked"))]
fn peak_products(threads: usize) -> Option<f64> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512vnni") {
        use std::arch::x86_64::{_mm512_dpbusd_epi32, _mm512_set1_epi32};
        const ROUNDS: usize = 10_000_000;
        const SUMS: usize = 12;
        #[target_feature(enable = "avx512f,avx512vnni")]
        fn spin() {
            let (mut sums, factor) = black_box(([_mm512_set1_epi32(0); SUMS], _mm512_set1_epi32(1)));
            (0..ROUNDS).for_each(|_| sums.iter_mut().for_each(|sum| *sum = _mm512_dpbusd_epi32(*sum, factor, factor)));
            black_box(sums);
        }
        // SAFETY: the CPU has the feature.
        return Some((threads * ROUNDS * SUMS * 64) as f64 / on_threads(threads, |_| unsafe { spin() }));
    }
    None
}
