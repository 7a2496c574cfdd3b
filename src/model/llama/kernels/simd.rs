//! The few vector operations that the kernels are written in, for each x86 instruction set.

use std::arch::x86_64::*;

use half::f16;

/// # Safety
///
/// The CPU must have the instruction set, and a pointer must be good for one whole vector.
pub trait Simd {
    /// 32-bit lanes in a vector.
    const LANES: usize;
    /// What is added to each weight. VNNI multiplies unsigned bytes by signed ones.
    const WEIGHT_OFFSET: u8;
    /// The most tokens whose sums stay in registers.
    const TOKENS: usize;
    type Floats: Copy;
    type Ints: Copy;

    unsafe fn splat(value: f32) -> Self::Floats;
    unsafe fn load(from: *const f32) -> Self::Floats;
    unsafe fn load_halves(from: *const f16) -> Self::Floats;
    unsafe fn store(to: *mut f32, values: Self::Floats);
    unsafe fn add(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    unsafe fn sub(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    unsafe fn mul(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    unsafe fn max(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// `a * b + c`
    unsafe fn mul_add(a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats;
    /// Two to the power of whole numbers that are held in the low bits of the floats, already biased.
    unsafe fn shift_into_exponent(a: Self::Floats) -> Self::Floats;

    unsafe fn splat_int(value: i32) -> Self::Ints;
    unsafe fn load_bytes(from: *const u8) -> Self::Ints;
    unsafe fn to_floats(a: Self::Ints) -> Self::Floats;
    /// Adds to each lane the dot product of its four weights and its four inputs.
    unsafe fn dot(sums: Self::Ints, weights: Self::Ints, inputs: Self::Ints) -> Self::Ints;
}

macro_rules! operations {
    ($($name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? = $body:expr;)*) => {$(
        #[inline(always)]
        unsafe fn $name($($argument: $type),*) $(-> $result)? {
            // SAFETY: the trait's caller vouches for the instruction set and the pointers.
            unsafe { $body }
        }
    )*};
}

pub struct Avx512;

impl Simd for Avx512 {
    const LANES: usize = 16;
    const WEIGHT_OFFSET: u8 = 128;
    const TOKENS: usize = 6;
    type Floats = __m512;
    type Ints = __m512i;

    operations! {
        splat(value: f32) -> __m512 = _mm512_set1_ps(value);
        load(from: *const f32) -> __m512 = _mm512_loadu_ps(from);
        load_halves(from: *const f16) -> __m512 = _mm512_cvtph_ps(_mm256_loadu_si256(from.cast()));
        store(to: *mut f32, values: __m512) = _mm512_storeu_ps(to, values);
        add(a: __m512, b: __m512) -> __m512 = _mm512_add_ps(a, b);
        sub(a: __m512, b: __m512) -> __m512 = _mm512_sub_ps(a, b);
        mul(a: __m512, b: __m512) -> __m512 = _mm512_mul_ps(a, b);
        max(a: __m512, b: __m512) -> __m512 = _mm512_max_ps(a, b);
        mul_add(a: __m512, b: __m512, c: __m512) -> __m512 = _mm512_fmadd_ps(a, b, c);
        shift_into_exponent(a: __m512) -> __m512 = _mm512_castsi512_ps(_mm512_slli_epi32::<23>(_mm512_castps_si512(a)));
        splat_int(value: i32) -> __m512i = _mm512_set1_epi32(value);
        load_bytes(from: *const u8) -> __m512i = _mm512_loadu_si512(from.cast());
        to_floats(a: __m512i) -> __m512 = _mm512_cvtepi32_ps(a);
        dot(sums: __m512i, weights: __m512i, inputs: __m512i) -> __m512i = _mm512_dpbusd_epi32(sums, weights, inputs);
    }
}

pub struct Avx2<const VNNI: bool>;

impl<const VNNI: bool> Simd for Avx2<VNNI> {
    const LANES: usize = 8;
    const WEIGHT_OFFSET: u8 = if VNNI { 128 } else { 0 };
    const TOKENS: usize = 4;
    type Floats = __m256;
    type Ints = __m256i;

    operations! {
        splat(value: f32) -> __m256 = _mm256_set1_ps(value);
        load(from: *const f32) -> __m256 = _mm256_loadu_ps(from);
        load_halves(from: *const f16) -> __m256 = _mm256_cvtph_ps(_mm_loadu_si128(from.cast()));
        store(to: *mut f32, values: __m256) = _mm256_storeu_ps(to, values);
        add(a: __m256, b: __m256) -> __m256 = _mm256_add_ps(a, b);
        sub(a: __m256, b: __m256) -> __m256 = _mm256_sub_ps(a, b);
        mul(a: __m256, b: __m256) -> __m256 = _mm256_mul_ps(a, b);
        max(a: __m256, b: __m256) -> __m256 = _mm256_max_ps(a, b);
        mul_add(a: __m256, b: __m256, c: __m256) -> __m256 = _mm256_fmadd_ps(a, b, c);
        shift_into_exponent(a: __m256) -> __m256 = _mm256_castsi256_ps(_mm256_slli_epi32::<23>(_mm256_castps_si256(a)));
        splat_int(value: i32) -> __m256i = _mm256_set1_epi32(value);
        load_bytes(from: *const u8) -> __m256i = _mm256_loadu_si256(from.cast());
        to_floats(a: __m256i) -> __m256 = _mm256_cvtepi32_ps(a);
        dot(sums: __m256i, weights: __m256i, inputs: __m256i) -> __m256i = if VNNI {
            _mm256_dpbusd_avx_epi32(sums, weights, inputs)
        } else {
            // An offset would overflow the 16-bit pairs, so the weights' signs move to the inputs instead.
            let pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(weights), _mm256_sign_epi8(inputs, weights));
            _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
        };
    }
}

/// Asks for the cache line early. Any address will do.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    // SAFETY: a prefetch never faults, and every x86-64 CPU has it.
    unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
}
