//! Advice to Linux about the memory that weights are in. Other systems get none.

use std::ffi::c_void;

pub enum Advice {
    /// Each token streams through all of the weights, and small pages would cost it a TLB miss for every 4 KB.
    Huge,
    /// Weights that have been repacked would otherwise stay resident twice.
    Release,
}

/// Applies to the whole pages in the range, and may be refused.
///
/// # Safety
///
/// The range must be mapped. `Release` empties it, unless it maps a file.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub unsafe fn advise(start: *mut c_void, size: usize, advice: Advice) {
    #[cfg(target_os = "linux")]
    {
        const PAGE: usize = 4096;
        let skipped = start.align_offset(PAGE).min(size);
        let advice = match advice {
            Advice::Huge => libc::MADV_HUGEPAGE,
            Advice::Release => libc::MADV_DONTNEED,
        };
        // SAFETY: as the caller promised.
        unsafe { libc::madvise(start.byte_add(skipped), (size - skipped) / PAGE * PAGE, advice) };
    }
}
