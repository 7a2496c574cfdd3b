//! Our own x86 kernels for the two operations that take nearly all of the generator's time.
//!
//! llama.cpp has no repacked Q8_0 kernels for x86, and its sys crate fixes the instruction set when it is built.
//! These are chosen when the program starts, so one binary is fast on each CPU. They run in ggml's threads, on
//! ggml's tensors; any operation or shape that they do not know is left to ggml.

mod attention;
mod matmul;
mod operations;
mod pages;
mod simd;
#[cfg(test)]
mod tests;

use std::ffi::{c_int, c_void};

use llama_cpp_sys_2::ggml_tensor;

use self::operations::Threads;
use self::simd::{Avx2, Avx512};

/// Mirrors `repolc_kernels` in `hook.cpp`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Kernels {
    handles: extern "C" fn(&ggml_tensor, bool) -> bool,
    work_size: extern "C" fn(&ggml_tensor) -> usize,
    compute: unsafe extern "C" fn(&ggml_tensor, Threads),
    pack: unsafe extern "C" fn(&ggml_tensor, *const u8),
    allocated: unsafe extern "C" fn(*mut c_void, usize),
}

unsafe extern "C" {
    fn repolc_register(kernels: Kernels);
    fn repolc_work_area(threads: Threads) -> *mut c_void;
    fn repolc_begin_tasks(threads: Threads);
    fn repolc_next_task(threads: Threads) -> c_int;
    fn repolc_thread(threads: Threads, index: &mut c_int, count: &mut c_int);
}

/// The kernels for `$simd`, compiled for its features, if this CPU has them all.
macro_rules! kernels {
    ($name:literal, $simd:ty, $($feature:tt),+) => {{
        $(#[target_feature(enable = $feature)])+
        unsafe extern "C" fn compute(operation: &ggml_tensor, threads: Threads) {
            // SAFETY: the features were checked, and the hook passes only operations that `handles` took.
            unsafe { operations::compute::<$simd>(operation, threads) }
        }
        let (handles, work_size, pack) = (operations::handles, operations::work_size, operations::pack::<$simd>);
        let kernels = Kernels { handles, work_size, compute, pack, allocated: prefer_huge_pages };
        ($(is_x86_feature_detected!($feature))&&+).then_some(($name, kernels))
    }};
}

/// Best first.
fn supported() -> impl Iterator<Item = (&'static str, Kernels)> {
    let all = [
        kernels!("AVX-512 VNNI", Avx512, "avx2", "fma", "f16c", "avx512f", "avx512bw", "avx512vl", "avx512vnni"),
        kernels!("AVX-VNNI", Avx2<true>, "avx2", "fma", "f16c", "avxvnni"),
        kernels!("AVX2", Avx2<false>, "avx2", "fma", "f16c"),
    ];
    all.into_iter().flatten()
}

/// Registers the best kernels for this CPU, and returns their name.
///
/// # Safety
///
/// It must be called once at most, before any model is loaded.
pub unsafe fn register() -> Option<&'static str> {
    let (name, kernels) = supported().next()?;
    // SAFETY: as the caller promised, nothing reads ggml's list of buffer types yet.
    unsafe { repolc_register(kernels) };
    Some(name)
}

unsafe extern "C" fn prefer_huge_pages(data: *mut c_void, size: usize) {
    // SAFETY: the hook passes a whole allocation.
    unsafe { pages::advise(data, size, pages::Advice::Huge) }
}
