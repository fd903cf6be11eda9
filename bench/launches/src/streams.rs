//! Times safe launches whose buffers need ordering between streams, beside `unsafe` launches of the
//! same kernel.

use crate::{batch, guarded};
use cudarc::driver::CudaStream;
use std::sync::Arc;
use std::time::Instant;
use warpsmith::{Error, Graph, launch};
use warpsmith_bench::Samples;

const ROUNDS: usize = 41;
/// The cycles of each of two kernels that should overlap, which are about 10 ms.
const CYCLES: i64 = 20_000_000;
const KERNELS_IN_GRAPH: usize = 20;

pub fn measure() -> Result<(), Error> {
    for is_tracking in [true, false] {
        let context = warpsmith::context(0)?;
        if !is_tracking {
            // SAFETY: the kernels access no buffer.
            unsafe { context.disable_event_tracking() };
        }
        println!("With event tracking {}", if is_tracking { "on" } else { "off" });
        let own = context.per_thread_stream();
        time_launches("on the per-thread stream", &own, &own)?;
        let [first, second, third] =
            [context.new_stream()?, context.new_stream()?, context.new_stream()?];
        time_launches("with an input of another stream", &first, &third)?;
        for (title, owner) in [("the first", &first), ("the second", &second), ("a third", &third)]
        {
            time_overlap(title, [&first, &second], owner)?;
        }
        time_graph(&first)?;
    }
    Ok(())
}

fn time_launches(
    title: &str,
    stream: &Arc<CudaStream>,
    owner: &Arc<CudaStream>,
) -> Result<(), Error> {
    let (x, mut y) = (owner.alloc_zeros::<f32>(1)?, stream.alloc_zeros::<f32>(1)?);
    let [mut safe, mut plain] = <[Samples; 2]>::default();
    for _ in 0..ROUNDS {
        safe.push(batch(
            stream,
            |blocks| launch!(guarded::idle::empty<<<blocks, 32, 0, stream>>>(1, 2.0, &x, &mut y)),
        )?);
        // SAFETY: the kernel accesses no buffer.
        plain.push(batch(stream, |blocks| unsafe {
            launch!(guarded::idle::empty.unguarded()<<<blocks, 32, 0, stream>>>(1, 2.0, &x, &mut y))
        })?);
    }
    println!("  a launch {title}: safe {:.2} us, unsafe {:.2} us", safe.median(), plain.median());
    Ok(())
}

fn time_overlap(
    title: &str,
    streams: [&CudaStream; 2],
    owner: &Arc<CudaStream>,
) -> Result<(), Error> {
    let input = owner.alloc_zeros::<f32>(1)?;
    let mut samples = <[Samples; 2]>::default();
    for round in 0..10 {
        owner.context().synchronize()?;
        let started = Instant::now();
        for stream in streams {
            if round % 2 == 0 {
                launch!(guarded::busy::linger<<<1, 1, 0, stream>>>(&input, CYCLES))?;
            } else {
                // SAFETY: the kernel accesses no buffer.
                unsafe {
                    launch!(guarded::busy::linger.unguarded()<<<1, 1, 0, stream>>>(&input, CYCLES))
                }?;
            }
        }
        owner.context().synchronize()?;
        samples[round % 2].push(started.elapsed().as_secs_f64() * 1e3);
    }
    let [safe, plain] = samples.map(|each| each.median());
    println!(
        "  two streams that share an input of {title}: safe {safe:.1} ms, unsafe {plain:.1} ms"
    );
    Ok(())
}

fn time_graph(stream: &Arc<CudaStream>) -> Result<(), Error> {
    let buffers = (stream.alloc_zeros::<f32>(1)?, stream.alloc_zeros::<f32>(1)?);
    let mut graph = Graph::record(stream, buffers, |stream, (x, y)| {
        for _ in 0..KERNELS_IN_GRAPH {
            launch!(guarded::idle::empty<<<1, 32, 0, stream>>>(1, 2.0, x, y))?;
        }
        Ok(())
    })?;
    let mut samples = Samples::default();
    for _ in 0..ROUNDS {
        // One replay at a time leaves the driver's queue empty, so the time is the host's alone.
        stream.synchronize()?;
        let started = Instant::now();
        graph.launch()?;
        samples.push(started.elapsed().as_secs_f64() * 1e6);
    }
    println!("  a replay of {KERNELS_IN_GRAPH} kernels: {:.2} us", samples.median());
    Ok(())
}
