//! Times `launch!` beside a raw `cuLaunchKernel`, and beside cudarc's `launch_builder`.

mod streams;

use cudarc::driver::{CudaStream, DevicePtr, LaunchConfig, PushKernelArg, result};
use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;
use warpsmith::{Error, launch};
use warpsmith_bench::Samples;

warpsmith::include_kernels!(kernels);
warpsmith::include_kernels!(guarded);

/// The launches in a batch. They are too few to fill the driver's queue, so the time is the host's
/// cost alone.
const BATCH: usize = 500;
const ROUNDS: usize = 401;

fn main() -> Result<(), Error> {
    let context = warpsmith::context(0)?;
    println!("{}, medians of {ROUNDS} batches of {BATCH} launches", context.name()?);
    measure(&context.default_stream(), "On one stream")?;
    // cudarc starts to order streams with events when a context makes its first new stream.
    assert!(!context.is_managing_stream_synchronization());
    let stream = context.new_stream()?;
    assert!(context.is_managing_stream_synchronization());
    measure(&stream, "With event tracking")?;
    streams::measure()
}

fn measure(stream: &Arc<CudaStream>, title: &str) -> Result<(), Error> {
    let context = stream.context();
    let function = context
        .load_module(cudarc::nvrtc::Ptx::from_binary(kernels::idle::IMAGE.to_vec()))?
        .load_function("empty")?;
    let x = stream.alloc_zeros::<f32>(1)?;
    let mut y = stream.alloc_zeros::<f32>(1)?;
    let mut count = 1_i32;
    let mut factor = 2.0_f32;
    let mut from = x.device_ptr(stream).0;
    let mut to = y.device_ptr(stream).0;

    let [mut ours, mut safe, mut builder, mut raw] = <[Samples; 4]>::default();
    // SAFETY: each launch passes the kernel's four arguments, and the kernel touches none of them.
    unsafe {
        for _ in 0..ROUNDS {
            ours.push(batch(stream, |blocks| launch!(kernels::idle::empty<<<blocks, 32, 0, stream>>>(count, factor, &x, &mut y)))?);
            safe.push(batch(stream, |blocks| launch!(guarded::idle::empty<<<blocks, 32, 0, stream>>>(count, factor, &x, &mut y)))?);
            builder.push(batch(stream, |blocks| {
                let config = LaunchConfig {
                    grid_dim: (blocks, 1, 1),
                    block_dim: (32, 1, 1),
                    shared_mem_bytes: 0,
                };
                Ok(stream
                    .launch_builder(&function)
                    .arg(&count)
                    .arg(&factor)
                    .arg(&x)
                    .arg(&mut y)
                    .launch(config)
                    .map(drop)?)
            })?);
            raw.push(batch(stream, |blocks| {
                let mut arguments = [
                    (&raw mut count).cast(),
                    (&raw mut factor).cast(),
                    (&raw mut from).cast(),
                    (&raw mut to).cast(),
                ];
                Ok(result::launch_kernel(
                    function.cu_function(),
                    (blocks, 1, 1),
                    (32, 1, 1),
                    0,
                    stream.cu_stream(),
                    &mut arguments,
                )?)
            })?);
        }
    }

    let ours = ours.median();
    let guarded = safe.median();
    println!("{title}: launch! takes {ours:.3} us, and guarded {guarded:.3} us");
    let mut peers = vec![("cudarc's launch_builder", builder.median())];
    // A raw launch records no events, so it is no fair peer for launches that do.
    if !context.is_managing_stream_synchronization() {
        peers.push(("raw cuLaunchKernel", raw.median()));
    }
    for (peer, theirs) in peers {
        println!(
            "  {peer}: {theirs:.3} us; ratios {:.3} and {:.3}",
            ours / theirs,
            guarded / theirs
        );
    }
    Ok(())
}

/// Times one batch, and returns the microseconds for each launch. `launch` gets the number of
/// blocks as a value that is unknown at compile time.
fn batch(
    stream: &CudaStream,
    mut launch: impl FnMut(u32) -> Result<(), Error>,
) -> Result<f64, Error> {
    stream.synchronize()?;
    let started = Instant::now();
    for _ in 0..BATCH {
        launch(black_box(1))?;
    }
    Ok(started.elapsed().as_secs_f64() * 1e6 / BATCH as f64)
}
