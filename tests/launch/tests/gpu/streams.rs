//! These tests launch from many threads, on several streams, and into a graph capture.

use crate::gpu;
use launch_tests::as_text;
use launch_tests::kernels::basics;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};
use warpsmith::cudarc::driver::CudaContext;
use warpsmith::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use warpsmith::{DynArg, Kernel, launch};

#[test]
#[ignore = "needs a GPU"]
fn streams_wait_for_each_others_writes() {
    let (first, _lock) = gpu();
    let second = first.context().new_stream().unwrap();
    let mut value = first.alloc_zeros::<i32>(1).unwrap();
    for stream in [&first, &second].repeat(10) {
        unsafe { launch!(basics::add_slowly<<<1, 1, 0, stream>>>(&mut value, 2_000_000)) }.unwrap();
    }
    assert_eq!(first.clone_dtoh(&value).unwrap(), [20]);
}

#[test]
#[ignore = "needs a GPU"]
fn optional_and_run_time_buffers_order_streams_too() {
    let (first, _lock) = gpu();
    let second = first.context().new_stream().unwrap();
    let mut value = first.alloc_zeros::<i32>(1).unwrap();
    let by_name = basics::get("add_slowly").unwrap();
    for _ in 0..10 {
        unsafe {
            launch!(basics::add_slowly<<<1, 1, 0, &first>>>(Some(&mut value), 2_000_000)).unwrap();
            launch!(by_name<<<1, 1, 0, &second>>>(DynArg::buffer_mut(&mut value), 2_000_000))
                .unwrap();
        }
    }
    assert_eq!(first.clone_dtoh(&value).unwrap(), [20]);
}

/// Each inclusion has statics of its own, so that no other test can have loaded these kernels.
mod unloaded {
    warpsmith::include_kernels!(pub kernels);
    warpsmith::include_kernels!(pub as_text);
}

/// Has many threads launch a kernel at once. Returns how many of them had begun when the first
/// finished its first launch.
fn race(kernel: Kernel<(u32, *mut i32)>, context: &Arc<CudaContext>) -> usize {
    const THREADS: u32 = 16;
    let (start, begun) = (Barrier::new(THREADS as usize), AtomicUsize::new(0));
    let run = |thread: u32| {
        let stream = context.new_stream().unwrap();
        let mut touched = stream.alloc_zeros::<i32>(1).unwrap();
        let mut rivals = None;
        start.wait();
        begun.fetch_add(1, Ordering::SeqCst);
        for round in 0..200 {
            let bytes = 65536 - (thread * 200 + round) * 7;
            unsafe { launch!(kernel<<<1, 1, bytes, &stream>>>(bytes, &mut touched)) }.unwrap();
            rivals.get_or_insert(begun.load(Ordering::SeqCst));
        }
        assert_eq!(stream.clone_dtoh(&touched).unwrap(), [200]);
        (rivals.unwrap(), kernel.load(context).unwrap())
    };
    let outcomes: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|thread| scope.spawn(move || run(thread))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert!(outcomes.iter().all(|(_, loaded)| std::ptr::eq(*loaded, outcomes[0].1)));
    outcomes.iter().map(|(rivals, _)| *rivals).min().unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn threads_race_to_load_and_to_raise_the_shared_limit() {
    let (stream, _lock) = gpu();
    let kernels =
        [unloaded::kernels::basics::touch_shared, unloaded::as_text::basics::touch_shared];
    let rivals = kernels.map(|kernel| race(kernel, stream.context()));
    println!("threads inside a first launch at once: {rivals:?}");
    // The emulator may load a kernel sooner than a second thread wakes.
    let is_emulated = crate::is_emulated(&stream);
    assert!(is_emulated || rivals.iter().any(|count| *count > 1), "no two threads raced");
}

#[test]
#[ignore = "needs a GPU"]
fn a_first_launch_with_large_shared_memory_can_be_captured() {
    let (stream, _lock) = gpu();
    // cudarc's events, recorded before a capture, cannot be waited for inside it.
    unsafe { stream.context().disable_event_tracking() };
    let mut touched = stream.alloc_zeros::<i32>(1).unwrap();
    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
    unsafe {
        launch!(as_text::basics::touch_shared<<<1, 1, 60_000, &stream>>>(60_000, &mut touched))
    }
    .unwrap();
    let graph = stream
        .end_capture(CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH)
        .unwrap()
        .unwrap();
    assert_eq!(stream.clone_dtoh(&touched).unwrap(), [0]);
    for _ in 0..3 {
        graph.launch().unwrap();
    }
    assert_eq!(stream.clone_dtoh(&touched).unwrap(), [3]);
}
