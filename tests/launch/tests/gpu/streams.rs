//! Many threads, several streams, and graph capture.

use crate::gpu;
use launch_tests::as_text;
use launch_tests::kernels::basics;
use std::sync::Barrier;
use warpsmith::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use warpsmith::{DynArg, launch};

#[test]
#[ignore = "needs a GPU"]
fn streams_wait_for_each_others_writes() {
    let (first, _turn) = gpu();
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
    let (first, _turn) = gpu();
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

#[test]
#[ignore = "needs a GPU"]
fn threads_race_to_load_and_to_raise_the_shared_limit() {
    let (stream, _turn) = gpu();
    let start = Barrier::new(16);
    std::thread::scope(|scope| {
        for thread in 0..16_u32 {
            let (stream, start) = (stream.context().new_stream().unwrap(), &start);
            scope.spawn(move || {
                let mut touched = stream.alloc_zeros::<i32>(1).unwrap();
                start.wait();
                for round in 0..200 {
                    let bytes = 65536 - (thread * 200 + round) * 7;
                    unsafe {
                        launch!(basics::touch_shared<<<1, 1, bytes, &stream>>>(bytes, &mut touched))
                    }
                    .unwrap();
                }
                assert_eq!(stream.clone_dtoh(&touched).unwrap(), [200]);
            });
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_first_launch_with_large_shared_memory_can_be_captured() {
    let (stream, _turn) = gpu();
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
    (0..3).for_each(|_| graph.launch().unwrap());
    assert_eq!(stream.clone_dtoh(&touched).unwrap(), [3]);
}
