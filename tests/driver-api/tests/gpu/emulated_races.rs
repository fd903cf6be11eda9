//! The findings on work that nothing orders, and which waits they fail.

use crate::support::*;
use driver_api_tests::kernels::api;
use warpsmith::{RawPtr, launch};

/// The place of the first line of the kernels that has this text.
fn cuda_line(text: &str) -> String {
    let mut lines = include_str!("../../kernels/api.cu").lines();
    format!("kernels/api.cu:{}", lines.position(|line| line.contains(text)).unwrap() + 1)
}

#[test]
#[ignore = "needs the emulator"]
fn a_race_names_both_kernels_their_lines_and_their_launches() {
    let said = alone(&[], || {
        let _gpu = Gpu::new();
        let context = warpsmith::context(0).unwrap();
        let [first, second] = [(); 2].map(|()| context.new_stream().unwrap());
        let [data, out] = [RawPtr(zeros()), RawPtr(zeros())];
        unsafe { launch!(api::fill<<<1, 32, 0, &first>>>(data, 1)) }.unwrap();
        unsafe { launch!(api::add<<<1, 32, 0, &second>>>(out, data, 1)) }.unwrap();
        let [filled, added] = [2, 1].map(|up| format!("emulated_races.rs:{}", line!() - up));
        assert_finding(&[
            "error: data race between streams in `add`, launched at ",
            &format!("{added}\n  `add` on stream "),
            "read byte 0 of a buffer of 128 bytes at ",
            &cuda_line("from[threadIdx.x] + value"),
            &format!("{filled}, wrote it at "),
            &format!("{}, and nothing orders the two\n  help: ", cuda_line("] = value")),
        ]);
        first.synchronize().unwrap();
        fails!(LAUNCH_FAILED, second.synchronize().unwrap_err().0);
        second.synchronize().unwrap();
    });
    // The test harness has not captured the text.
    assert!(said.is_none_or(|said| said.contains("error: data race between streams")));
}

#[test]
#[ignore = "needs the emulator"]
fn cudarcs_own_calls_get_a_place_too() {
    alone(&[], || {
        let gpu = Gpu::new();
        let stream = warpsmith::context(0).unwrap().default_stream();
        let buffer = stream.alloc_zeros::<i32>(LENGTH).unwrap();
        let cleared = format!("emulated_races.rs:{}", line!() - 1);
        let address = warpsmith::cudarc::driver::DevicePtr::device_ptr(&buffer, &stream).0;
        gpu.launch("fill", crate::support::stream(), &[address, 1]);
        assert_finding(&["on the default stream, submitted at ", &cleared]);
    });
}

#[test]
#[ignore = "needs the emulator"]
fn each_kind_of_work_races_with_an_unordered_kernel() {
    alone(&[], || {
        let gpu = Gpu::new();
        let spare = zeros();
        type Work<'a> = &'a dyn Fn(u64, CUstream);
        let cases: [(Work, &[&str]); 7] = [
            (&|buffer, on| gpu.launch("fill", on, &[buffer, 2]), &["in `fill`", "wrote byte 0"]),
            (&|buffer, on| gpu.launch("count", on, &[buffer]), &["atomically wrote byte 0"]),
            (&|buffer, on| ok!(cuMemsetD8Async(buffer + 8, 9, 1, on)), &["a memset", "byte 8"]),
            (
                &|buffer, on| ok!(cuMemcpyDtoDAsync_v2(spare, buffer + 4, 4, on)),
                &["in a copy, submitted at ", "read byte 4"],
            ),
            (
                &|buffer, _| ok!(cuMemsetD8_v2(buffer, 9, 1)),
                &["a memset on the default stream wrote"],
            ),
            (&|buffer, on| ok!(cuMemFreeAsync(buffer, on)), &["free of memory that may be in use"]),
            (&|buffer, _| ok!(cuMemFree_v2(buffer)), &["free of memory that may be in use"]),
        ];
        for (work, words) in cases {
            let buffer = made!(cuMemAllocAsync(BYTES, LEGACY));
            ok!(cuCtxSynchronize());
            gpu.launch("fill", stream(), &[buffer, 1]);
            work(buffer, stream());
            assert_finding(words);
            fails!(LAUNCH_FAILED, cuCtxSynchronize());
            ok!(cuCtxSynchronize());
        }
    });
}

#[test]
#[ignore = "needs the emulator"]
fn an_order_that_only_seems_to_be_one_is_a_race() {
    alone(&[], || {
        let gpu = Gpu::new();
        let race = |first, second, between: &dyn Fn()| {
            let buffer = zeros();
            gpu.launch("add", first, &[zeros(), buffer, 1]);
            between();
            gpu.launch("fill", second, &[buffer, 1]);
            assert_finding(&["data race between streams in `fill`", "read it"]);
            fails!(LAUNCH_FAILED, cuCtxSynchronize());
        };
        race(blocking_stream(), blocking_stream(), &|| {});
        race(PER_THREAD, blocking_stream(), &|| {});
        race(LEGACY, stream(), &|| {});
        let (first, second) = (stream(), stream());
        race(first, second, &|| follow(first, second));
        race(first, second, &|| ok!(cuStreamSynchronize(second)));
        let too_early = recorded(first);
        race(first, second, &|| ok!(cuStreamWaitEvent(second, too_early, 0)));
        race(first, second, &|| ok!(cuStreamDestroy_v2(first)));
    });
}

#[test]
#[ignore = "needs the emulator"]
fn memory_is_not_there_before_its_allocation_is_ordered() {
    alone(&[], || {
        let gpu = Gpu::new();
        gpu.launch("fill", stream(), &[made!(cuMemAllocAsync(BYTES, stream())), 1]);
        assert_finding(&["use of memory that may not be allocated yet", "an allocation on stream"]);
    });
}

#[test]
#[ignore = "needs the emulator"]
fn nodes_without_an_edge_race() {
    alone(&[], || {
        let gpu = Gpu::new();
        let (main, side, buffer) = (stream(), stream(), zeros());
        begin_capture(main);
        follow(side, main);
        gpu.launch("fill", main, &[buffer, 1]);
        gpu.launch("fill", side, &[buffer, 2]);
        follow(main, side);
        ok!(cuGraphLaunch(made!(cuGraphInstantiateWithFlags(end_capture(main), 0)), main));
        assert_finding(&["data race between nodes of a graph in `fill`, put in a graph at "]);
        fails!(LAUNCH_FAILED, cuStreamSynchronize(main));
    });
}

#[test]
#[ignore = "needs the emulator"]
fn a_copy_carries_along_which_bytes_were_written() {
    alone(&[], || {
        let gpu = Gpu::new();
        let (half_written, copy) = (made!(cuMemAlloc_v2(BYTES)), zeros());
        ok!(cuMemsetD8_v2(half_written, 1, BYTES / 2));
        ok!(cuMemcpyDtoD_v2(copy, half_written, BYTES));
        assert_eq!(gpu.try_launch("add", LENGTH / 2, LEGACY, &[zeros(), copy, 1]), SUCCESS);
        assert_eq!(take_findings(), "");
        gpu.launch("add", LEGACY, &[zeros(), copy, 1]);
        assert_finding(&["in `add`", "thread 16"]);
    });
}

#[test]
#[ignore = "needs the emulator"]
fn a_finding_that_a_gpu_survives_fails_only_its_own_thread() {
    alone(&[], || {
        let gpu = Gpu::new();
        let (unwritten, out, other) = (made!(cuMemAlloc_v2(BYTES)), zeros(), zeros());
        gpu.launch("add", LEGACY, &[out, unwritten, 1]);
        // The thread's later kernels do not run, so they add no finding.
        gpu.launch("add", LEGACY, &[out, unwritten, 2]);
        assert_finding(&["in `add`"]);
        let innocent = gpu.elsewhere(|| {
            gpu.launch("fill", LEGACY, &[other, 3]);
            assert_eq!(read(other), [3; LENGTH]);
            call!(cuStreamSynchronize(LEGACY))
        });
        assert_eq!(innocent, SUCCESS);
        fails!(LAUNCH_FAILED, cuMemcpyDtoH_v2(unused::<u32>().cast(), out, 4));
        gpu.launch("fill", LEGACY, &[out, 4]);
        assert_eq!(read(out), [4; LENGTH]);

        // Whoever waits for a created stream is told, since that stream belongs to one test.
        let own = stream();
        gpu.launch("add", own, &[out, unwritten, 1]);
        fails!(LAUNCH_FAILED, gpu.elsewhere(|| call!(cuStreamSynchronize(own))));
    });
}

#[test]
#[ignore = "needs the emulator"]
fn a_use_after_free_says_where_the_free_was() {
    alone(&[], || {
        let gpu = Gpu::new();
        let buffer = zeros();
        ok!(cuMemFree_v2(buffer));
        gpu.launch("fill", LEGACY, &[buffer, 1]);
        assert_finding(&["in `fill`", "that was freed at ", "tests/gpu/"]);
        fails!(ILLEGAL_ADDRESS, cuCtxSynchronize());
    });
}

#[test]
#[ignore = "needs the emulator"]
fn without_checks_a_race_passes() {
    alone(&[("WARPSMITH_EMULATOR_CHECKS", "0")], || {
        let gpu = Gpu::new();
        let buffer = zeros();
        gpu.launch("fill", stream(), &[buffer, 1]);
        ok!(cuMemsetD32Async(buffer, 2, LENGTH, stream()));
        assert_eq!((read(buffer), take_findings()), ([2; LENGTH], String::new()));
    });
}
