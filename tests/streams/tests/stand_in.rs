//! Tests on the stand-in driver which streams a safe launch makes wait, and for what. The stand-in
//! runs nothing, so each kernel counts as still running.
#![cfg(target_os = "linux")]
#![allow(clippy::undocumented_unsafe_blocks, reason = "the stand-in runs no kernel")]

use stand_in_driver::{Gpu, StandIn, in_own_process};
use std::sync::Arc;
use stream_tests::kernels::work::{self, EndsRef};
use warpsmith::cudarc::driver::{CudaContext, CudaSlice, CudaStream};
use warpsmith::{Null, launch};

/// Runs a test with two streams, which have the numbers 1 and 2, and without event tracking.
fn with_two_streams(test: impl FnOnce(&StandIn, [Arc<CudaStream>; 2])) {
    in_own_process(&[Gpu::HOPPER], |driver| {
        let context = warpsmith::context(0).unwrap();
        unsafe { context.disable_event_tracking() };
        test(driver, [(); 2].map(|()| context.new_stream().unwrap()));
    });
}

fn read(stream: &CudaStream, input: &CudaSlice<u32>) {
    launch!(work::mix<<<1, 1, 0, stream>>>(input, Null, 0, 0)).unwrap();
}

/// Lists the launches, and the waits that still hold a stream up, each with its stream.
fn ordering(driver: &StandIn) -> Vec<String> {
    let mut listed = Vec::new();
    for call in driver.calls() {
        let what = match &*call.function {
            "cuLaunchKernel" => "launch",
            "cuStreamWaitEvent" => "wait",
            "cuStreamSynchronize" => "synchronize",
            "cuStreamWaitValue64_v2" => {
                let [address, level] =
                    ["address", "value"].map(|name| call.field(name).parse::<u64>().unwrap());
                if unsafe { *(address as *const u64) } >= level {
                    continue;
                }
                "fence"
            }
            _ => continue,
        };
        listed.push(format!("{what} {}", call.field("stream")));
    }
    listed
}

#[test]
fn the_owner_of_an_input_waits_only_after_its_own_reads() {
    with_two_streams(|driver, [owner, other]| {
        let input = owner.alloc_zeros::<u32>(1).unwrap();
        for stream in [&owner, &other, &other] {
            read(stream, &input);
        }
        assert_eq!(ordering(driver), ["launch 1", "launch 2", "launch 2", "fence 1"]);
        read(&owner, &input);
        read(&owner, &input);
        assert_eq!(ordering(driver)[3..], ["launch 1", "launch 1", "fence 1"]);
    });
}

#[test]
fn a_fence_stays_before_a_launch_that_does_not_only_read_its_buffers() {
    with_two_streams(|driver, [owner, other]| {
        let [mut input, unrelated] = [(); 2].map(|()| owner.alloc_zeros::<u32>(2).unwrap());
        read(&other, &input);
        read(&owner, &unrelated);
        launch!(work::mix<<<1, 1, 0, &owner>>>(&input.slice(..0), Null, 0, 0)).unwrap();
        let (low, mut high) = input.split_at_mut(1);
        launch!(work::mix<<<1, 1, 0, &owner>>>(&low, &mut high, 0, 0)).unwrap();
        // No later read may release the write.
        read(&owner, &input);
        read(&other, &input);
        assert_eq!(ordering(driver)[..3], ["launch 2", "fence 1", "launch 1"]);
    });
}

#[test]
fn the_owner_waits_for_an_event_after_a_write_or_if_the_driver_has_no_fences() {
    with_two_streams(|driver, [owner, other]| {
        let [input, mut output] = [(); 2].map(|()| owner.alloc_zeros::<u32>(1).unwrap());
        launch!(work::mix<<<1, 1, 0, &other>>>(&input, &mut output, 0, 0)).unwrap();
        assert_eq!(ordering(driver), ["launch 2", "wait 1"]);
        for function in ["cuPointerGetAttribute", "cuStreamWriteValue64_v2"] {
            driver.forget_calls().fail(function, 801);
            read(&other, &input);
            assert_eq!(ordering(driver), ["launch 2", "wait 1"]);
            driver.mend(function);
        }
        driver.forget_calls().fail("cuStreamWriteValue64_v2", 801).fail("cuEventCreate", 2);
        read(&other, &input);
        assert_eq!(ordering(driver), ["launch 2", "synchronize 2"]);
    });
}

#[test]
fn a_stream_that_only_holds_data_gets_fences_again_once_it_launches() {
    with_two_streams(|driver, [owner, other]| {
        let input = owner.alloc_zeros::<u32>(1).unwrap();
        for _ in 0..256 {
            read(&other, &input);
        }
        driver.forget_calls();
        for stream in [&other, &owner, &other] {
            read(stream, &input);
        }
        assert_eq!(ordering(driver), ["launch 2", "wait 1", "launch 1", "launch 2", "fence 1"]);
    });
}

#[test]
fn streams_of_two_handles_to_one_context_are_joined_both_ways() {
    in_own_process(&[Gpu::HOPPER], |driver| {
        // cudarc orders nothing between two of its handles to one context.
        let stream = warpsmith::context(0).unwrap().new_stream().unwrap();
        let owner = CudaContext::new(0).unwrap().default_stream();
        let mut to = owner.alloc_zeros::<u32>(1).unwrap();
        driver.forget_calls();
        for on in [&stream, &owner] {
            launch!(work::mix<<<1, 1, 0, on>>>(Null, &mut to, 0, 0)).unwrap();
        }
        assert_eq!(ordering(driver), ["wait 1", "launch 1", "wait 0", "launch 0"]);
        // No event would hold a later write back, so a read gets no fence either.
        driver.forget_calls();
        read(&stream, &to);
        assert_eq!(ordering(driver), ["wait 1", "launch 1", "wait 0"]);
    });
}

#[test]
fn all_streams_wait_for_the_same_untracked_work_of_the_default_stream() {
    in_own_process(&[Gpu::HOPPER], |driver| {
        let context = warpsmith::context(0).unwrap();
        let input = context.default_stream().alloc_zeros::<u32>(1).unwrap();
        let streams = [(); 2].map(|()| context.default_stream().fork().unwrap());
        let records_on_default = streams.map(|stream| {
            driver.forget_calls();
            read(&stream, &input);
            driver
                .calls_of("cuEventRecord")
                .iter()
                .filter(|call| call.field("stream") == "0")
                .count()
        });
        assert_eq!(records_on_default, [1, 0]);
        assert!(context.is_in_multi_stream_mode());
    });
}

#[test]
fn only_a_buffer_that_two_streams_read_takes_a_third() {
    in_own_process(&[Gpu::HOPPER], |driver| {
        let context = warpsmith::context(0).unwrap();
        let streams = [(); 2].map(|()| context.new_stream().unwrap());
        let own = streams.each_ref().map(|stream| stream.alloc_zeros::<u32>(1).unwrap());
        driver.forget_calls();
        for index in [0, 1, 0, 1] {
            read(&streams[index], &own[index]);
        }
        assert!(driver.calls_of("cuStreamCreate").is_empty());
        read(&streams[1], &own[0]);
        assert_eq!(driver.calls_of("cuEventRecord").pop().unwrap().field("stream"), "3");
    });
}

#[test]
fn the_host_waits_for_a_kernel_that_has_unified_or_pinned_memory() {
    with_two_streams(|driver, [stream, _]| {
        let mut unified = unsafe { stream.context().alloc_unified::<u32>(2, true) }.unwrap();
        let mut pinned = unsafe { stream.context().alloc_pinned::<u32>(2) }.unwrap();
        let assert_waited = |launched: Result<(), warpsmith::Error>| {
            launched.unwrap();
            assert_eq!(ordering(driver).last().unwrap(), "synchronize 1");
        };
        assert_waited(launch!(work::mix<<<1, 1, 0, &stream>>>(&unified, Null, 0, 0)));
        assert_waited(launch!(work::mix<<<1, 1, 0, &stream>>>(&unified.slice(1..), Null, 0, 0)));
        assert_waited(
            launch!(work::mix<<<1, 1, 0, &stream>>>(Null, &mut unified.slice_mut(1..), 0, 0)),
        );
        assert_waited(launch!(work::mix<<<1, 1, 0, &stream>>>(&pinned, Null, 0, 0)));
        let ends = EndsRef { from: Null.into(), to: (&mut pinned).into() };
        assert_waited(launch!(work::copy<<<1, 1, 0, &stream>>>(ends, 0)));

        unsafe { launch!(work::mix.erase()<<<1, 1, 0, &stream>>>(&unified, &mut pinned, 0, 0)) }
            .unwrap();
        assert_eq!(ordering(driver).last().unwrap(), "launch 1");
    });
}
