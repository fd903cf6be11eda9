//! Launches the kernels of the case that its argument names.
//!
//! `record.sh` runs each case under the real tools, and the tests of the command line replay what
//! those wrote.

use std::sync::Arc;
use warpsmith::cudarc::driver::CudaStream;
use warpsmith::{Error, Graph, Null, launch};

warpsmith::include_kernels!(kernels);
use kernels::{faults, limits};

/// The number of floats in a large buffer, which is several times the size of any L2 cache.
const LARGE: usize = 1 << 26;
/// Enough blocks to keep each SM of any GPU busy for several waves.
const BLOCKS: usize = 4224;

fn main() -> Result<(), Error> {
    let case = std::env::args().nth(1).unwrap_or_default();
    let stream = warpsmith::context(0)?.new_stream()?;
    match &*case {
        "limits" => launch_each_limit(&stream)?,
        "many" => launch_many(1000, &stream)?,
        "few" => launch_many(4, &stream)?,
        "tune" => tune_a_copy(&stream)?,
        "nothing" => {}
        fault => launch_fault(fault, &stream)?,
    }
    warpsmith::synchronize(&stream)
}

fn launch_each_limit(stream: &Arc<CudaStream>) -> Result<(), Error> {
    let (x, mut y) = (stream.alloc_zeros::<f32>(LARGE)?, stream.alloc_zeros::<f32>(LARGE)?);
    let mut doubles = stream.alloc_zeros::<f64>(BLOCKS * 256)?;
    launch!(limits::copy<<<LARGE / 4 / 256, 256, 0, stream>>>(&x, &mut y))?;
    launch!(limits::reread<<<BLOCKS, 256, 0, stream>>>(&x, &mut y, 64))?;
    launch!(limits::bank_conflicts<<<BLOCKS, 256, 0, stream>>>(&mut y, 64))?;
    launch!(limits::math::fma_loop_float<<<BLOCKS, 256, 0, stream>>>(&mut y, 2048))?;
    launch!(limits::math::fma_loop_double<<<BLOCKS, 256, 0, stream>>>(&mut doubles, 2048))?;
    launch!(limits::math::sines<<<BLOCKS, 256, 0, stream>>>(&mut y, 512))?;
    launch!(limits::math::tensor_product<<<BLOCKS, 256, 0, stream>>>(&mut y, 256))?;
    launch!(limits::one_at_a_time<<<264, 1024, 0, stream>>>(&mut y, 100))?;
    launch!(limits::one_block<<<1, 256, 0, stream>>>(&mut y, 20_000))?;
    launch!(limits::one_counter<<<264, 256, 0, stream>>>(&mut y))?;
    launch!(limits::uneven<<<BLOCKS, 256, 0, stream>>>(&mut y, 20_000))?;
    launch!(limits::chain<<<264, 32, 0, stream>>>(&mut doubles, 20_000))?;
    launch!(limits::increment<<<264, 256, 0, stream>>>(&mut y))?;

    let next: Vec<u32> = (0..LARGE).map(|at| ((at + 32 * 1_000_003) % LARGE) as u32).collect();
    let (next, mut last) = (stream.clone_htod(&next)?, stream.alloc_zeros::<u32>(264 * 64)?);
    launch!(limits::chase<<<264, 64, 0, stream>>>(&next, &mut last, 1000))
}

/// Launches one kernel `count` times, one 3 times in a graph, and one with and without guards.
fn launch_many(count: usize, stream: &Arc<CudaStream>) -> Result<(), Error> {
    let (x, mut y) = (stream.alloc_zeros::<f32>(1024)?, stream.alloc_zeros::<f32>(1024)?);
    for _ in 0..count {
        launch!(limits::increment<<<1, 256, 0, stream>>>(&mut y))?;
    }
    launch!(limits::copy<<<1, 256, 0, stream>>>(&x, &mut y))?;
    let unguarded = limits::copy.unguarded();
    // SAFETY: both buffers have four floats for each thread.
    unsafe { launch!(unguarded<<<1, 256, 0, stream>>>(&x, &mut y)) }?;
    let mut graph = Graph::record(
        stream,
        (&mut y,),
        |stream, (y,)| launch!(limits::one_block<<<1, 256, 0, stream>>>(y, 20_000)),
    )?;
    (0..3).try_for_each(|_| graph.launch())
}

fn tune_a_copy(stream: &Arc<CudaStream>) -> Result<(), Error> {
    let (x, mut y) = (stream.alloc_zeros::<f32>(LARGE)?, stream.alloc_zeros::<f32>(LARGE)?);
    let tuning = warpsmith::tune(
        stream,
        [32, 64, 128, 256],
        |&block| launch!(limits::copy<<<LARGE / 4 / block, block, 0, stream>>>(&x, &mut y)),
    )?;
    println!("{}", tuning.with_bytes(2 * 4 * LARGE as u64));
    Ok(())
}

fn launch_fault(fault: &str, stream: &Arc<CudaStream>) -> Result<(), Error> {
    // The buffers are neighbours, so an overrun of one lands in valid memory.
    let (mut y, _next) = (stream.alloc_zeros::<f32>(128)?, stream.alloc_zeros::<f32>(128)?);
    match fault {
        "memory" => {
            let fill = faults::ops::fill_float_4.unguarded();
            // SAFETY: this is not safe, since two threads write past the buffer.
            unsafe { launch!(fill<<<1, 130, 0, stream>>>(&mut y)) }
        }
        "crash" => {
            launch!(limits::increment<<<1, 128, 0, stream>>>(&mut y))?;
            let fill = faults::ops::fill_float_4.unguarded();
            // SAFETY: this is not safe, since the kernel writes to the address 0.
            unsafe { launch!(fill<<<1, 1, 0, stream>>>(Null)) }
        }
        "race" => launch!(faults::reverse<<<2, 64, 0, stream>>>(&mut y)),
        "init" => {
            // SAFETY: only the kernel reads these floats, and any bits make a float.
            let x = unsafe { stream.alloc::<f32>(64) }?;
            launch!(faults::twice<<<1, 3, 0, stream>>>(&x, &mut y))
        }
        "sync" => {
            let wrong_mask = faults::wrong_mask.unguarded();
            // SAFETY: the buffer has a float for each thread.
            unsafe { launch!(wrong_mask<<<1, 32, 0, stream>>>(&mut y)) }
        }
        _ => panic!("there is no case `{fault}`"),
    }
}
