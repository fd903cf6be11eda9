//! A launch without `unsafe` outlives no borrow, and allocates nothing.

use crate::contexts::new_context;
use crate::counting::ALLOCATIONS;
use crate::support::assert_fails;
use crate::{gpu, in_own_process, overrun};
use guard_tests::kernels::buffers;
use warpsmith::cudarc::driver::DevicePtrMut;
use warpsmith::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use warpsmith::{ErrorKind, Null, Overrun, RawPtr, launch};

#[test]
#[ignore = "needs a GPU"]
fn later_launches_allocate_nothing() {
    let stream = gpu();
    let (x, mut y) = (
        stream.context().default_stream().alloc_zeros::<f32>(8).unwrap(),
        stream.alloc_zeros::<f32>(8).unwrap(),
    );
    let mut round = || {
        let before = ALLOCATIONS.get();
        launch!(buffers::saxpy<<<1, 32, 0, &stream>>>(8, 2.0, &x, &mut y)).unwrap();
        ALLOCATIONS.get() - before
    };
    round();
    assert_eq!((0..100).map(|_| round()).sum::<usize>(), 0);
}

#[test]
#[ignore = "needs a GPU"]
fn a_buffer_is_not_freed_under_a_kernel_of_another_stream() {
    let owner = gpu();
    let (slow, quick) =
        (owner.context().new_stream().unwrap(), owner.context().new_stream().unwrap());
    let from = owner.clone_htod(&[5]).unwrap();
    let (mut late, mut early) =
        (slow.alloc_zeros::<i32>(1).unwrap(), quick.alloc_zeros::<i32>(1).unwrap());
    // cudarc remembers only the second reader.
    launch!(buffers::linger<<<1, 1, 0, &slow>>>(&from, 100_000_000, &mut late)).unwrap();
    launch!(buffers::linger<<<1, 1, 0, &quick>>>(&from, 0, &mut early)).unwrap();
    drop(from);
    let _successors = [(); 8].map(|()| owner.clone_htod(&[9]).unwrap());
    assert_eq!(slow.clone_dtoh(&late).unwrap(), [5]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_capture_takes_only_a_launch_with_unsafe() {
    in_own_process(&[], |_| {
        let context = new_context();
        let stream = context.new_stream().unwrap();
        let mut to = stream.alloc_zeros::<i32>(1).unwrap();
        let address = RawPtr(to.device_ptr_mut(&stream).0);
        stream.synchronize().unwrap();
        stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
        assert_fails(
            launch!(buffers::poke<<<1, 1, 0, &stream>>>(Null, 0)),
            ErrorKind::Refused,
            &["cannot be captured"],
        );
        // This is the context's first guarded launch, which must not spoil the capture.
        unsafe {
            launch!(guard_tests::by_variable::buffers::poke<<<1, 1, 0, &stream>>>(address, 0))
        }
        .unwrap();
        let graph = stream
            .end_capture(CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
        graph.unwrap().unwrap().launch().unwrap();
        assert_eq!(stream.clone_dtoh(&to).unwrap(), [7]);

        warpsmith::on_overrun(&context, Overrun::Report).unwrap();
        assert!(
            overrun(&stream, launch!(buffers::poke<<<1, 1, 0, &stream>>>(&mut to, 1))).is_some()
        );
        let other = gpu();
        assert_fails(
            launch!(buffers::poke<<<1, 1, 0, &other>>>(&mut to, 0)),
            ErrorKind::Arguments,
            &["another GPU or context"],
        );
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_refused_launch_leaves_a_capture_and_its_buffers_as_they_were() {
    in_own_process(&[], |default| {
        let stream = default.context().new_stream().unwrap();
        let mut to = stream.alloc_zeros::<i32>(1).unwrap();
        stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
        assert_fails(
            launch!(buffers::poke<<<1, 1, 0, &stream>>>(&mut to, 0)),
            ErrorKind::Refused,
            &["cannot be captured"],
        );
        let flags = CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
        stream.end_capture(flags).unwrap();
        launch!(buffers::poke<<<1, 1, 0, &stream>>>(&mut to, 0)).unwrap();
        assert_eq!(stream.clone_dtoh(&to).unwrap(), [7]);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_buffer_of_the_default_stream_is_not_freed_in_another_context() {
    in_own_process(&[], |_| {
        let [ours, other] = [(); 2].map(|()| new_context());
        let stream = ours.default_stream();
        let (from, mut late) =
            (stream.clone_htod(&[5]).unwrap(), stream.alloc_zeros::<i32>(1).unwrap());
        launch!(buffers::linger<<<1, 1, 0, &stream>>>(&from, 1_000_000_000, &mut late)).unwrap();
        other.bind_to_thread().unwrap();
        drop(from);
        let _successors = [(); 8].map(|()| other.default_stream().clone_htod(&[9]).unwrap());
        // cudarc will free these on the default stream of whichever context is current then.
        other.synchronize().unwrap();
        assert_eq!(stream.clone_dtoh(&late).unwrap(), [5]);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_waits_for_what_the_default_stream_did_before_a_fork() {
    in_own_process(&[], |default| {
        let from = default.clone_htod(&[5]).unwrap();
        let mut late = default.alloc_zeros::<i32>(1).unwrap();
        // Loading a kernel would wait for the whole context.
        launch!(buffers::poke<<<1, 1, 0, &default>>>(&mut late, 0)).unwrap();
        launch!(buffers::linger<<<1, 1, 0, &default>>>(&from, 500_000_000, &mut late)).unwrap();
        let _fork = default.fork().unwrap();
        let stream = default.context().new_stream().unwrap();
        launch!(buffers::poke<<<1, 1, 0, &stream>>>(&mut late, 0)).unwrap();
        default.context().synchronize().unwrap();
        assert_eq!(stream.clone_dtoh(&late).unwrap(), [7]);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_buffer_of_a_stream_that_is_being_captured_is_refused() {
    in_own_process(&[], |default| {
        let [owner, stream] = [(); 2].map(|()| default.context().new_stream().unwrap());
        let mut to = owner.alloc_zeros::<i32>(1).unwrap();
        owner.synchronize().unwrap();
        owner.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
        assert_fails(
            launch!(buffers::poke<<<1, 1, 0, &stream>>>(&mut to, 0)),
            ErrorKind::Arguments,
            &["a stream that is being captured"],
        );
        let flags = CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
        owner.end_capture(flags).unwrap();
    });
}
