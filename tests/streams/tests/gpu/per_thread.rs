//! Buffers of the per-thread stream may move between threads, each of which has its own such stream.

use crate::support::assert_fails;
use crate::{Gpu, SLOW, Tracking};
use stream_tests::kernels::work;
use warpsmith::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use warpsmith::{ErrorKind, launch, synchronize};

#[test]
#[ignore = "needs a GPU"]
fn another_thread_frees_a_buffer_only_after_the_kernel() {
    for tracking in [Tracking::On, Tracking::Off] {
        for is_on_another_stream in [false, true] {
            let gpu = Gpu::new(tracking);
            let own = gpu.context.per_thread_stream();
            let stream = if is_on_another_stream { gpu.stream() } else { own.clone() };
            let input = own.clone_htod(&[5]).unwrap();
            let mut late = stream.alloc_zeros::<u32>(1).unwrap();
            own.synchronize().unwrap();
            launch!(work::mix<<<1, 1, 0, &stream>>>(&input, &mut late, 0, SLOW)).unwrap();
            let _successors = gpu.elsewhere(|| {
                // cudarc's own read replaces the buffer's event.
                let copy = input.try_clone().unwrap();
                drop(input);
                (copy, [(); 8].map(|()| own.clone_htod(&[9]).unwrap()))
            });
            assert_eq!(stream.clone_dtoh(&late).unwrap(), [5]);
            gpu.context.synchronize().unwrap();
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_follows_what_another_thread_did_to_its_buffer() {
    let gpu = Gpu::new(Tracking::On);
    let own = gpu.context.per_thread_stream();
    let (five, mut out) = (own.clone_htod(&[5]).unwrap(), own.alloc_zeros::<u32>(1).unwrap());
    own.synchronize().unwrap();
    let made = gpu.elsewhere(|| {
        let mut made = own.alloc_zeros::<u32>(1).unwrap();
        unsafe { launch!(work::mix.unguarded()<<<1, 1, 0, &own>>>(&five, &mut made, 0, SLOW)) }
            .unwrap();
        made
    });
    launch!(work::mix<<<1, 1, 0, &own>>>(&made, &mut out, 1, 0)).unwrap();
    assert_eq!(own.clone_dtoh(&out).unwrap(), [6]);
    assert!(!gpu.context.is_in_multi_stream_mode(), "the program's other launches stay cheap");
}

#[test]
#[ignore = "needs a GPU"]
fn an_overrun_is_told_to_the_thread_that_launched() {
    let gpu = Gpu::new(Tracking::On);
    let own = gpu.context.per_thread_stream();
    let (long, mut short) = (own.clone_htod(&[1, 2]).unwrap(), own.alloc_zeros::<u32>(1).unwrap());
    launch!(work::mix<<<1, 2, 0, &own>>>(&long, &mut short, 0, SLOW)).unwrap();
    gpu.elsewhere(|| synchronize(&own)).unwrap();
    assert_fails(synchronize(&own), ErrorKind::Overrun, &["to[1], but to has 1 element"]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_capture_of_one_threads_stream_survives_anothers_launch() {
    let gpu = Gpu::new(Tracking::Off);
    let own = gpu.context.per_thread_stream();
    let (from, mut to) = (own.clone_htod(&[5]).unwrap(), own.alloc_zeros::<u32>(1).unwrap());
    own.synchronize().unwrap();
    own.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
    assert_fails(
        gpu.elsewhere(|| launch!(work::mix<<<1, 1, 0, &own>>>(&from, &mut to, 0, 0))),
        ErrorKind::Arguments,
        &["while any thread captures its own stream"],
    );
    let flags = CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    own.end_capture(flags).unwrap();
}
