//! Fills a paged cache and runs attention on it: once with `launch!` on the kernels' PTX, and once
//! through the static library's generated bindings. Both results are checked against the CPU.
//!
//! `--no-library` leaves the library out, since the emulator cannot run it.

use mistralrs_paged_attn::paged::{pagedattention_v1_f32, reshape_and_cache_kernel};
use std::sync::Arc;
use warpsmith::cudarc::driver::{CudaSlice, CudaStream};
use warpsmith::{Error, Null, launch};

warpsmith::include_kernels!(as_ptx);

const TOKENS: i32 = 20;
const HEAD: i32 = 64;
const BLOCK: i32 = 16;
/// The blocks of the cache, all of which the one sequence uses.
const BLOCKS: i32 = 2;
/// The number by which the crate's C++ names the type `f32`.
const F32: u32 = 2;
/// How many `f32` fill 16 bytes.
const PACKED: i32 = 4;
const SCALE: f32 = 0.125;

/// The buffers of one sequence with one head.
struct Buffers {
    table: CudaSlice<u32>,
    lengths: CudaSlice<u32>,
    slots: CudaSlice<i64>,
    q: CudaSlice<f32>,
    k: CudaSlice<f32>,
    v: CudaSlice<f32>,
    k_cache: CudaSlice<f32>,
    v_cache: CudaSlice<f32>,
    out: CudaSlice<f32>,
}

type Attention = fn(&Arc<CudaStream>, &mut Buffers) -> Result<(), Error>;

fn main() -> Result<(), Error> {
    check("through launch!", through_launch)?;
    if std::env::args().any(|argument| argument == "--no-library") {
        println!("The static library was not called.");
        return Ok(());
    }
    check("from the static library", through_the_static_library)
}

fn check(how: &str, attention: Attention) -> Result<(), Error> {
    let stream = warpsmith::context(0)?.default_stream();
    let series = |count: i32, step: i32| {
        (0..count).map(|at| (at * step % 23) as f32 / 23.0).collect::<Vec<_>>()
    };
    let query = series(HEAD, 3);
    let keys = series(TOKENS * HEAD, 5);
    let values = series(TOKENS * HEAD, 7);
    // The sequence's two blocks lie in the cache in reverse.
    let slots: Vec<i64> =
        (0..TOKENS).map(|token| ((token + BLOCK) % (BLOCKS * BLOCK)).into()).collect();
    let head = HEAD as usize;
    let mut buffers = Buffers {
        table: stream.clone_htod(&[1, 0])?,
        lengths: stream.clone_htod(&[TOKENS as u32])?,
        slots: stream.clone_htod(&slots)?,
        q: stream.clone_htod(&query)?,
        k: stream.clone_htod(&keys)?,
        v: stream.clone_htod(&values)?,
        k_cache: stream.alloc_zeros((BLOCKS * BLOCK * HEAD) as usize)?,
        v_cache: stream.alloc_zeros((BLOCKS * BLOCK * HEAD) as usize)?,
        out: stream.alloc_zeros(head)?,
    };
    attention(&stream, &mut buffers)?;

    let score =
        |key: &[f32]| (SCALE * key.iter().zip(&query).map(|(k, q)| k * q).sum::<f32>()).exp();
    let weights: Vec<f32> = keys.chunks(head).map(score).collect();
    for (lane, gpu) in stream.clone_dtoh(&buffers.out)?.into_iter().enumerate() {
        let weighted: f32 = weights
            .iter()
            .zip(values.chunks(head))
            .map(|(weight, value)| weight * value[lane])
            .sum();
        let cpu = weighted / weights.iter().sum::<f32>();
        assert!((gpu - cpu).abs() < 1e-4, "lane {lane}: {gpu} on the GPU, {cpu} on the CPU");
    }
    println!("reshape_and_cache and paged_attention_v1, {how}, match the CPU");
    Ok(())
}

/// Makes the launches that the library's host functions make.
fn through_launch(stream: &Arc<CudaStream>, buffers: &mut Buffers) -> Result<(), Error> {
    const THREADS: i32 = 128;
    let Buffers { table, lengths, slots, q, k, v, k_cache, v_cache, out } = buffers;
    let types = "float, float, (vllm::Fp8KVCacheDataType)0";
    let store =
        as_ptx::reshape_and_cache_kernel::get(&format!("vllm::reshape_and_cache_kernel<{types}>"))?;
    let attend = as_ptx::pagedattention_v1_f32::get(&format!(
        "vllm::paged_attention_v1_kernel<{types}, {HEAD}, {BLOCK}, {THREADS}>"
    ))?;
    // Shared memory holds first the logits, and then a head for every other warp.
    let shared = 4 * (BLOCKS * BLOCK).max(THREADS / 64 * HEAD);
    // SAFETY: the buffers have the sizes that one sequence with one head implies.
    unsafe {
        launch!(store<<<TOKENS, HEAD, 0, stream>>>(
            &*k, &*v, &mut *k_cache, &mut *v_cache, &*slots,
            HEAD, HEAD, 1, HEAD, BLOCK, PACKED, Null, Null
        ))?;
        launch!(attend<<<1, THREADS, shared, stream>>>(
            out, &*q, &*k_cache, &*v_cache, 1, SCALE, 1.0_f32, &*table, &*lengths, BLOCKS, Null,
            HEAD, BLOCK * HEAD, BLOCK * HEAD, Null, Null, Null
        ))
    }
}

fn through_the_static_library(
    stream: &Arc<CudaStream>,
    buffers: &mut Buffers,
) -> Result<(), Error> {
    let Buffers { table, lengths, slots, q, k, v, k_cache, v_cache, out } = buffers;
    // SAFETY: the buffers have the sizes that one sequence with one head implies.
    unsafe {
        reshape_and_cache_kernel::reshape_and_cache(
            k,
            v,
            &mut *k_cache,
            &mut *v_cache,
            slots,
            TOKENS,
            1,
            HEAD,
            BLOCK,
            PACKED,
            HEAD,
            HEAD,
            stream,
            F32,
            F32,
            Null,
            Null,
        )?;
        pagedattention_v1_f32::paged_attention_v1_f32(
            out,
            q,
            k_cache,
            v_cache,
            Null,
            1,
            SCALE,
            1.0,
            table,
            lengths,
            BLOCK,
            TOKENS,
            1,
            1,
            HEAD,
            BLOCKS,
            HEAD,
            BLOCK * HEAD,
            BLOCK * HEAD,
            stream,
            F32,
            Null,
            Null,
            Null,
        )
    }
}
