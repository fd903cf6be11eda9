//! These tests cause real faults. A fault ends its context, so each test has a process of its own.

use crate::alone::in_own_process;
use crate::{assert_fails, is_emulated};
use launch_tests::kernels::basics;
use warpsmith::cudarc::driver::CudaStream;
use warpsmith::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use warpsmith::{ErrorKind, Null, RawPtr, launch, synchronize};

/// Keeps the emulator's finding of a fault that a test causes on purpose from failing the run.
const ON_PURPOSE: (&str, &str) = ("WARPSMITH_EMULATOR_FINDINGS", "/dev/null");
const SYNC: &[(&str, &str)] = &[("WARPSMITH_SYNC", "1"), ON_PURPOSE];

/// The end of the error about an earlier fault. The emulator has named the kernel already, so there
/// the user needs no further run.
fn remedy(stream: &CudaStream, on_a_gpu: &'static str) -> &'static str {
    if is_emulated(stream) { "the emulator's report" } else { on_a_gpu }
}

#[test]
#[ignore = "needs a GPU"]
fn a_later_launch_says_that_an_earlier_kernel_faulted() {
    in_own_process(&[("WARPSMITH_SYNC", "0"), ON_PURPOSE], |stream| {
        let innocent = || unsafe { launch!(basics::nothing<<<1, 1, 0, stream>>>()) };
        innocent().unwrap();
        unsafe { launch!(basics::count_threads<<<1, 1, 0, stream>>>(Null)) }.unwrap();
        let message = [
            "an earlier kernel faulted: an illegal memory access",
            remedy(stream, "WARPSMITH_SYNC=1"),
        ];
        assert_fails(synchronize(stream), ErrorKind::Driver, &message);
        assert_fails(innocent(), ErrorKind::Driver, &["nothing was not launched", message[0]]);
        let unloaded = unsafe { launch!(basics::from_ampere<<<1, 1, 0, stream>>>()) };
        assert_fails(unloaded, ErrorKind::Driver, &message);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn the_variable_names_the_kernel_among_other_threads_launches() {
    in_own_process(SYNC, |stream| {
        let busy = || {
            let stream = stream.context().new_stream()?;
            let mut value = stream.alloc_zeros::<i32>(1)?;
            loop {
                unsafe { launch!(basics::add_slowly<<<1, 1, 0, &stream>>>(&mut value, 100_000)) }?;
            }
        };
        std::thread::scope(|scope| {
            let others = [scope.spawn(busy), scope.spawn(busy)];
            std::thread::sleep(std::time::Duration::from_millis(300));
            let guilty = unsafe { launch!(basics::count_threads<<<1, 1, 0, stream>>>(RawPtr(8))) };
            let line = line!() - 1;
            let description = format!("count_threads faulted, launched at {}:{line}", file!());
            assert_fails(guilty, ErrorKind::Driver, &[&description, "illegal memory access"]);
            for other in others {
                let ended: Result<(), warpsmith::Error> = other.join().unwrap();
                let error = ended.unwrap_err().to_string();
                assert!(!error.contains("add_slowly faulted"), "{error}");
            }
            assert_fails(synchronize(stream), ErrorKind::Driver, &["earlier, ", &description]);
        });
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_is_still_captured_and_its_fault_blames_no_launch() {
    in_own_process(SYNC, |other| {
        let stream = other.context().new_stream().unwrap();
        let innocent =
            |stream: &CudaStream| unsafe { launch!(basics::nothing<<<1, 1, 0, stream>>>()) };
        innocent(&stream).unwrap();
        basics::count_threads.load(stream.context()).unwrap();
        stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
        unsafe { launch!(basics::count_threads<<<1, 1, 0, &stream>>>(Null)) }.unwrap();
        innocent(other).unwrap();
        let flags = CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
        let graph = stream.end_capture(flags).unwrap().unwrap();
        graph.launch().unwrap();
        let message = [
            "nothing was not launched: an earlier kernel faulted",
            remedy(other, "ran in a graph"),
        ];
        assert_fails(innocent(&stream), ErrorKind::Driver, &message);
    });
}
