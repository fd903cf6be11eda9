//! Times `launch!` beside a raw `cuLaunchKernel`, and beside cudarc's `launch_builder`.

use cudarc::driver::{CudaContext, CudaStream, DevicePtr, LaunchConfig, PushKernelArg, result};
use std::hint::black_box;
use std::time::Instant;
use warpsmith::{Error, launch};
use warpsmith_bench::Samples;

warpsmith::include_kernels!(kernels);
warpsmith::include_kernels!(guarded);

/// Few enough that the driver's queue never fills, so that the host's cost is what is timed.
const BATCH: usize = 500;
const ROUNDS: usize = 401;

fn main() -> Result<(), Error> {
    let context = warpsmith::context(0)?;
    println!("{}, medians of {ROUNDS} batches of {BATCH} launches", context.name()?);
    measure(&context, false)?;
    measure(&context, true)
}

/// cudarc orders streams with events from the moment that a context has made one.
fn measure(context: &std::sync::Arc<CudaContext>, with_events: bool) -> Result<(), Error> {
    let stream = if with_events { context.new_stream()? } else { context.default_stream() };
    assert_eq!(context.is_managing_stream_synchronization(), with_events);
    let function = context
        .load_module(cudarc::nvrtc::Ptx::from_binary(kernels::idle::IMAGE.to_vec()))?
        .load_function("empty")?;
    let (x, mut y) = (stream.alloc_zeros::<f32>(1)?, stream.alloc_zeros::<f32>(1)?);
    let (mut count, mut factor, mut from, mut to) =
        (1_i32, 2.0_f32, x.device_ptr(&stream).0, y.device_ptr(&stream).0);

    let [mut ours, mut safe, mut builder, mut raw] = <[Samples; 4]>::default();
    // SAFETY: all pass the kernel's four arguments, and it touches none of them.
    unsafe {
        for _ in 0..ROUNDS {
            ours.push(batch(&stream, |blocks| launch!(kernels::idle::empty<<<blocks, 32, 0, &stream>>>(count, factor, &x, &mut y)))?);
            safe.push(batch(&stream, |blocks| launch!(guarded::idle::empty<<<blocks, 32, 0, &stream>>>(count, factor, &x, &mut y)))?);
            builder.push(batch(&stream, |blocks| {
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
            raw.push(batch(&stream, |blocks| {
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

    let (ours, guarded) = (ours.median(), safe.median());
    println!(
        "{}: launch! takes {ours:.3} us, and guarded {guarded:.3} us",
        if with_events { "With event tracking" } else { "On one stream" }
    );
    let peers =
        [("cudarc's launch_builder", builder.median()), ("raw cuLaunchKernel", raw.median())];
    for (peer, theirs) in &peers[..if with_events { 1 } else { 2 }] {
        println!(
            "  {peer}: {theirs:.3} us; ratios {:.3} and {:.3}",
            ours / theirs,
            guarded / theirs
        );
    }
    Ok(())
}

/// Microseconds for each launch.
fn batch(
    stream: &CudaStream,
    mut launch: impl FnMut(u32) -> Result<(), Error>,
) -> Result<f64, Error> {
    stream.synchronize()?;
    let started = Instant::now();
    (0..BATCH).try_for_each(|_| launch(black_box(1)))?;
    Ok(started.elapsed().as_secs_f64() * 1e6 / BATCH as f64)
}
