//! From ggml's tensors to the kernels' arguments, and from one operation to tasks for its threads.

use std::ffi::c_void;
use std::slice;

use llama_cpp_sys_2::{self as sys, ggml_tensor};

use super::attention::{self, Cache, HEAD, Query, TILE};
use super::matmul::{self, BLOCK, BLOCK_BYTES, InputBlock, MOST_PANEL_ROWS};
use super::pages::{Advice, advise};
use super::simd::Simd;

/// One thread's view of those that run an operation together: ggml's `ggml_compute_params`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Threads(*const c_void);

impl Threads {
    /// This thread's number, and how many there are.
    fn place(self) -> (usize, usize) {
        let (mut index, mut count) = (0, 0);
        // SAFETY: only ggml makes a `Threads`, for the length of an operation.
        unsafe { super::repolc_thread(self, &mut index, &mut count) };
        (index as usize, count as usize)
    }

    /// Waits for all threads, then deals out the numbers below `count`. A fast core takes more than a slow one.
    fn tasks(self, count: usize) -> impl Iterator<Item = usize> {
        // SAFETY: as above.
        unsafe { super::repolc_begin_tasks(self) };
        // SAFETY: as above.
        std::iter::repeat_with(move || unsafe { super::repolc_next_task(self) } as usize)
            .take_while(move |&task| task < count)
    }
}

fn source(operation: &ggml_tensor, index: usize) -> Option<&ggml_tensor> {
    // SAFETY: an operation's sources are null or outlive it.
    unsafe { operation.src[index].as_ref() }
}

fn sizes(tensor: &ggml_tensor) -> [usize; 4] {
    tensor.ne.map(|size| size as usize)
}

fn is_contiguous(tensor: &ggml_tensor) -> bool {
    // SAFETY: it only reads the shape.
    unsafe { sys::ggml_is_contiguous(tensor) }
}

/// `packed` tells whether the first source is, or would be, in our buffer.
pub extern "C" fn handles(operation: &ggml_tensor, packed: bool) -> bool {
    match (operation.op, [0, 1, 2, 3, 4].map(|index| source(operation, index))) {
        (sys::GGML_OP_MUL_MAT, [Some(weights), Some(inputs), ..]) => {
            packed
                && (weights.type_, inputs.type_) == (sys::GGML_TYPE_Q8_0, sys::GGML_TYPE_F32)
                && matches!(sizes(weights), [_, rows, 1, 1] if rows % MOST_PANEL_ROWS == 0)
                && is_contiguous(inputs)
                && is_contiguous(operation)
        }
        (sys::GGML_OP_FLASH_ATTN_EXT, [Some(queries), Some(keys), Some(values), Some(mask), None]) => {
            !packed
                && [queries.type_, keys.type_, values.type_] == [sys::GGML_TYPE_F32, sys::GGML_TYPE_F16, sys::GGML_TYPE_F16]
                && matches!(sizes(keys), [HEAD, positions, _, 1] if positions % TILE == 0)
                && (keys.ne, keys.nb) == (values.ne, values.nb)
                && mask.ne[2..] == [1, 1]
                // No ALiBi, and no cap on scores.
                && operation.op_params[1..3] == [0, 0]
        }
        _ => false,
    }
}

pub extern "C" fn work_size(operation: &ggml_tensor) -> usize {
    let inputs = source(operation, 1).filter(|_| operation.op == sys::GGML_OP_MUL_MAT);
    inputs.map_or(0, |inputs| sizes(inputs).iter().product::<usize>() / BLOCK * size_of::<InputBlock>())
}

/// # Safety
///
/// `weights` is a matrix that `handles` took, and `data` holds all of it as Q8_0.
pub unsafe extern "C" fn pack<S: Simd>(weights: &ggml_tensor, data: *const u8) {
    let [columns, rows, ..] = sizes(weights);
    let row_bytes = columns / BLOCK * BLOCK_BYTES;
    // SAFETY: as the caller promised; packing keeps the size.
    let (source, packed) = unsafe {
        (
            slice::from_raw_parts(data, rows * row_bytes),
            slice::from_raw_parts_mut(weights.data.cast(), rows * row_bytes),
        )
    };
    let panel = matmul::panel_rows::<S>() * row_bytes;
    source.chunks(panel).zip(packed.chunks_mut(panel)).for_each(|(source, panel)| matmul::pack::<S>(source, panel));
    // SAFETY: the source is the mapped file, which is read again if need be, or a buffer that is done with.
    unsafe { advise(data.cast_mut().cast(), source.len(), Advice::Release) };
}

/// # Safety
///
/// The CPU has `S`, `handles` took the operation, and every one of its threads makes this call.
#[inline(always)]
pub unsafe fn compute<S: Simd>(operation: &ggml_tensor, threads: Threads) {
    // SAFETY: as the caller promised.
    unsafe {
        match [0, 1, 2, 3].map(|index| source(operation, index)) {
            [Some(queries), Some(keys), Some(values), Some(mask)] => {
                attend::<S>(operation, [queries, keys, values, mask], threads)
            }
            [Some(weights), Some(inputs), ..] => multiply::<S>(operation, weights, inputs, threads),
            _ => unreachable!("`handles` saw the sources"),
        }
    }
}

#[inline(always)]
unsafe fn multiply<S: Simd>(output: &ggml_tensor, weights: &ggml_tensor, inputs: &ggml_tensor, threads: Threads) {
    /// Each task starts with its weights not yet fetched, so tasks are few.
    const TASKS_EACH: usize = 2;
    let [columns, rows, ..] = sizes(weights);
    let blocks = sizes(inputs).iter().product::<usize>() / BLOCK;
    let (thread, thread_count) = threads.place();
    let panel_rows = matmul::panel_rows::<S>();
    let (panels, panel_bytes) = (rows / panel_rows, panel_rows * columns / BLOCK * BLOCK_BYTES);
    let task_count = TASKS_EACH * thread_count;
    // SAFETY: `work_size` made room for every block. Each thread writes its own blocks before the wait in `tasks`,
    // and its own rows of the output after it.
    unsafe {
        let quantized = super::repolc_work_area(threads).cast::<InputBlock>();
        for block in blocks * thread / thread_count..blocks * (thread + 1) / thread_count {
            quantized.add(block).write(matmul::quantize::<S>(&*inputs.data.cast::<[f32; BLOCK]>().add(block)));
        }
        for task in threads.tasks(task_count) {
            for panel in panels * task / task_count..panels * (task + 1) / task_count {
                let packed = slice::from_raw_parts(weights.data.cast::<u8>().add(panel * panel_bytes), panel_bytes);
                let results = output.data.cast::<f32>().add(panel * panel_rows);
                matmul::multiply::<S>(packed, slice::from_raw_parts(quantized, blocks), results, rows);
            }
        }
    }
}

#[inline(always)]
unsafe fn attend<S: Simd>(output: &ggml_tensor, [queries, keys, values, mask]: [&ggml_tensor; 4], threads: Threads) {
    let ([_, tokens, heads, _], [_, positions, kv_heads, _]) = (sizes(queries), sizes(keys));
    let sharing = heads / kv_heads;
    let tasks_each_head = (tokens * sharing).div_ceil(S::LANES);
    let scale = f32::from_bits(output.op_params[0].cast_unsigned());
    let row =
        |tensor: &ggml_tensor, i: usize, j: usize| tensor.data.wrapping_byte_add(i * tensor.nb[1] + j * tensor.nb[2]);
    let mut lanes = Vec::with_capacity(S::LANES);
    for task in threads.tasks(kv_heads * tasks_each_head) {
        let (kv_head, first) = (task / tasks_each_head, task % tasks_each_head * S::LANES);
        lanes.clear();
        lanes.extend((first..tokens * sharing).take(S::LANES).map(|query| {
            let (token, head) = (query / sharing, kv_head * sharing + query % sharing);
            Query {
                values: row(queries, token, head).cast(),
                mask: row(mask, token, 0).cast(),
                output: row(output, head, token).cast(),
            }
        }));
        let cache = Cache {
            keys: row(keys, 0, kv_head).cast(),
            values: row(values, 0, kv_head).cast(),
            stride: keys.nb[1] / 2,
            positions,
        };
        // SAFETY: `handles` checked the shapes, and each query belongs to one task.
        unsafe { attention::attend::<S>(&lanes, &cache, scale) };
    }
}
