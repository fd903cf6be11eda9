//! Tests on the stand-in driver what a guarded launch hands the driver, and what it refuses.
#![cfg(target_os = "linux")]
#![allow(clippy::undocumented_unsafe_blocks, reason = "the stand-in runs no kernel")]

#[path = "../../launch/tests/support/mod.rs"]
mod support;

use guard_tests::by_variable;
use guard_tests::kernels::{buffers, spaces};
use stand_in_driver::{Gpu, StandIn, in_own_process};
use std::sync::Arc;
use support::assert_fails;
use warpsmith::cudarc::driver::{CudaContext, CudaStream, DevicePtr};
use warpsmith::{DynArg, ErrorKind, Null, Overrun, RawPtr, launch, synchronize};
use warpsmith_arch::guards::{Alarms, Bounds, Head, TwinSymbol, WIDTH_SHIFT, WRITES};

fn on_a_gpu(test: impl FnOnce(&StandIn, Arc<CudaStream>)) {
    in_own_process(&[Gpu::HOPPER, Gpu::HOPPER], |driver| {
        let bounds = |buffers: usize| (size_of::<Head>() + buffers * size_of::<Bounds>()) as u32;
        driver.parameters(&TwinSymbol("poke").to_string(), &[8, 8, bounds(1)]);
        driver.parameters(&TwinSymbol("peek").to_string(), &[8, 8, 8, bounds(2)]);
        test(driver, warpsmith::context(0).unwrap().new_stream().unwrap());
    });
}

/// The bounds parameter of the last launch. Its buffers must have 4-byte elements, and their ends
/// are converted back from that granule to the true ends.
fn passed(driver: &StandIn) -> (Head, Vec<Bounds>) {
    let bytes = driver.calls_of("cuLaunchKernel").pop().unwrap().arguments().pop().unwrap();
    let (head, bounds) = bytes.split_at(size_of::<Head>());
    let each = |bytes: &[u8]| {
        let of_ints = unsafe { bytes.as_ptr().cast::<Bounds>().read_unaligned() };
        Bounds { end: of_ints.end + 3, write_end: of_ints.write_end + 3, ..of_ints }
    };
    (
        unsafe { head.as_ptr().cast::<Head>().read_unaligned() },
        bounds.chunks(size_of::<Bounds>()).map(each).collect(),
    )
}

/// Does what the last launch's kernel would for a write to element 4 of its first buffer.
fn raise_alarm(driver: &StandIn) {
    let (head, bounds) = passed(driver);
    let alarm = unsafe { &mut (*(head.alarms as *mut Alarms<u64>)).slots[3] };
    (alarm.stream, alarm.kernel, alarm.caller) = (head.stream, head.kernel, head.caller);
    (alarm.offset, alarm.size, alarm.element) = (16, (bounds[0].end - bounds[0].start) as u64, 4);
    (alarm.flags, alarm.thread[0], alarm.is_complete) = ((WRITES | 4 << WIDTH_SHIFT).into(), 9, 1);
}

/// Lists the driver's launches, waits and synchronizations in order, each with its stream.
fn ordering(driver: &StandIn) -> Vec<String> {
    let mut calls = driver.calls();
    calls.retain(|call| {
        ["cuLaunchKernel", "cuStreamWaitEvent", "cuStreamSynchronize"].contains(&&*call.function)
    });
    calls.iter().map(|call| format!("{} {}", call.function, call.field("stream"))).collect()
}

#[test]
fn each_view_has_its_own_bounds_and_only_a_mutable_one_is_written() {
    on_a_gpu(|driver, stream| {
        let mut all = stream.alloc_zeros::<i32>(10).unwrap();
        let start = all.device_ptr(&stream).0 as i64;
        let (mut from, mut to) = all.split_at_mut(3);
        launch!(buffers::peek<<<1, 1, 0, &stream>>>(&mut from, 0, &mut to)).unwrap();
        let (head, bounds) = passed(driver);
        assert_eq!(head.untraced, Bounds::NOTHING);
        assert_eq!(
            bounds[0],
            Bounds {
                start,
                end: start + 12,
                write_end: start,
                element: 4,
                length: 3,
                wide_length: 3
            }
        );
        assert_eq!(
            bounds[1],
            Bounds {
                start: start + 12,
                end: start + 40,
                write_end: start + 40,
                element: 4,
                length: 7,
                wide_length: 7
            }
        );
        launch!(buffers::poke<<<1, 1, 0, &stream>>>(Null, 0)).unwrap();
        assert_eq!(passed(driver).1, [Bounds::NOTHING]);

        unsafe { launch!(buffers::poke.unguarded()<<<1, 1, 0, &stream>>>(Null, 0)) }.unwrap();
        assert_eq!(driver.calls_of("cuLaunchKernel").pop().unwrap().field("kernel"), "poke");
        assert_eq!(driver.calls_of("cuMemHostRegister").len(), 1);
    });
}

#[test]
fn a_launch_with_unsafe_passes_what_has_no_length_unguarded() {
    on_a_gpu(|driver, stream| {
        let mut bytes = stream.alloc_zeros::<u8>(7).unwrap();
        for kernel in [by_variable::buffers::peek.erase(), buffers::peek.erase()] {
            let to = DynArg::buffer_mut(&mut bytes).of_elements::<i32>();
            unsafe { launch!(kernel<<<1, 1, 0, &stream>>>(RawPtr(64), 0, to), pdl) }.unwrap();
            let (head, bounds) = passed(driver);
            assert_eq!([head.untraced, bounds[0]], [Bounds::EVERYTHING; 2]);
            assert_eq!(bounds[1].end - bounds[1].start, 7);
        }
        assert_eq!(driver.calls_of("cuStreamQuery").len(), 1, "only the variable makes it wait");
    });
}

#[test]
fn an_alarm_is_told_once_on_its_own_stream_and_after_a_fault_everywhere() {
    on_a_gpu(|driver, stream| {
        let (other, mut to) =
            (stream.context().new_stream().unwrap(), stream.alloc_zeros::<i32>(4).unwrap());
        warpsmith::on_overrun(stream.context(), Overrun::Report).unwrap();
        let line = line!() + 1;
        launch!(buffers::poke<<<1, 1, 0, &stream>>>(&mut to, 4)).unwrap();
        let expected = format!(
            "poke wrote to[4], but to has 4 elements (block 0, thread 9; launched at {}:{line})",
            file!()
        );
        raise_alarm(driver);
        synchronize(&other).unwrap();
        assert_fails(synchronize(&stream), ErrorKind::Overrun, &[&expected]);
        synchronize(&stream).unwrap();
        let first_key = passed(driver).0.stream;
        launch!(buffers::poke<<<1, 1, 0, &other>>>(Null, 0)).unwrap();
        assert_eq!([first_key, passed(driver).0.stream], [2, 3], "by number, not by handle");
        launch!(buffers::poke<<<1, 1, 0, &stream>>>(&mut to, 4)).unwrap();
        let expected = expected.replace(&format!(":{line})"), &format!(":{})", line!() - 1));

        driver.fail("cuStreamSynchronize", 719);
        warpsmith::on_overrun(stream.context(), Overrun::Fault).unwrap();
        assert_fails(synchronize(&stream), ErrorKind::Driver, &["719"]);
        raise_alarm(driver);
        assert_fails(synchronize(&other), ErrorKind::Overrun, &[&expected]);
        driver.fail("cuLaunchKernel", 719);
        let later = launch!(buffers::peek<<<1, 1, 0, &stream>>>(Null, 0, Null));
        assert_fails(
            later,
            ErrorKind::Overrun,
            &["peek was not launched: earlier, poke wrote to[4]"],
        );
    });
}

#[test]
fn what_could_outlive_a_borrow_is_refused() {
    on_a_gpu(|driver, stream| {
        let overlaps = std::hint::black_box(true);
        let with_pdl = launch!(buffers::poke<<<1, 1, 0, &stream>>>(Null, 0), pdl = overlaps);
        assert_fails(with_pdl, ErrorKind::Refused, &["cannot have `pdl`", "`kernel.erase()`"]);

        driver.allow_peers();
        let (here, there) = (warpsmith::context(0).unwrap(), warpsmith::context(1).unwrap());
        let (mut far, stream_here) =
            (there.default_stream().alloc_zeros::<i32>(1).unwrap(), here.default_stream());
        let of_a_peer = launch!(buffers::poke<<<1, 1, 0, &stream_here>>>(&mut far, 0));
        assert_fails(
            of_a_peer,
            ErrorKind::Arguments,
            &["argument 1 of poke is a buffer of another GPU or context"],
        );

        driver.capture();
        assert_fails(
            launch!(buffers::poke<<<1, 1, 0, &stream>>>(Null, 0)),
            ErrorKind::Refused,
            &["cannot be captured"],
        );
        assert!(driver.calls_of("cuLaunchKernel").is_empty());
    });
}

#[test]
fn a_capture_that_begins_during_a_launch_is_spoiled() {
    on_a_gpu(|driver, stream| {
        driver.hold("cuLaunchKernel");
        std::thread::scope(|scope| {
            let launching = scope.spawn(|| launch!(buffers::poke<<<1, 1, 0, &stream>>>(Null, 0)));
            while driver.calls_of("cuLaunchKernel").is_empty() {
                std::thread::yield_now();
            }
            driver.capture().release("cuLaunchKernel");
            assert_fails(launching.join().unwrap(), ErrorKind::Refused, &["cannot be captured"]);
        });
        assert_eq!(ordering(driver), ["cuLaunchKernel 1", "cuStreamSynchronize 1"]);
    });
}

#[test]
fn beside_a_second_gpu_a_buffer_of_the_default_stream_is_freed_in_its_own_context() {
    on_a_gpu(|driver, _| {
        let (here, there) = (CudaContext::new(0).unwrap(), CudaContext::new(1).unwrap());
        let stream = here.default_stream();
        let mut to = stream.alloc_zeros::<i32>(1).unwrap();
        for _ in 0..2 {
            driver.forget_calls();
            launch!(buffers::poke<<<1, 1, 0, &stream>>>(&mut to, 0)).unwrap();
        }
        assert!(driver.calls_of("cuStreamCreate").is_empty(), "once is enough");
        there.bind_to_thread().unwrap();
        driver.forget_calls();
        drop(to);
        assert_eq!(ordering(driver)[0], "cuStreamWaitEvent 0", "waiting binds the context");

        unsafe { here.disable_event_tracking() };
        let mut untracked = stream.alloc_zeros::<i32>(1).unwrap();
        assert_fails(
            launch!(buffers::poke<<<1, 1, 0, &stream>>>(&mut untracked, 0)),
            ErrorKind::Arguments,
            &["default stream without event tracking", "`new_stream()`"],
        );
        drop((untracked, stream));
        assert_eq!(Arc::strong_count(&here), 1, "nothing keeps the context alive");
    });
}

#[test]
fn with_one_gpu_a_launch_on_the_default_stream_needs_no_events() {
    in_own_process(&[Gpu::HOPPER], |_| {
        let stream = warpsmith::context(0).unwrap().default_stream();
        let mut to = stream.alloc_zeros::<i32>(1).unwrap();
        launch!(buffers::poke<<<1, 1, 0, &stream>>>(&mut to, 0)).unwrap();
        assert!(!stream.context().is_in_multi_stream_mode());
    });
}

#[test]
fn a_variable_is_not_written_under_a_guarded_kernel() {
    on_a_gpu(|driver, stream| {
        driver.variable("weights", 16).hold("cuMemcpyHtoDAsync_v2").forget_calls();
        std::thread::scope(|scope| {
            scope.spawn(|| spaces::weights.write(&stream, &[1]).unwrap());
            while driver.calls_of("cuMemcpyHtoD").is_empty() {
                std::thread::yield_now();
            }
            scope.spawn(|| launch!(spaces::in_constant<<<1, 1, 0, &stream>>>(0, Null)).unwrap());
            // This is the launch's last driver call before it waits for the write's lock.
            while driver.calls_of("cuStreamGetId").is_empty() {
                std::thread::yield_now();
            }
            driver.release("cuMemcpyHtoDAsync_v2");
        });
        assert_eq!(driver.calls_of("cuCtxSynchronize").len(), 1);
        assert_eq!(ordering(driver), ["cuStreamSynchronize 1", "cuLaunchKernel 1"]);
    });
}

#[test]
fn the_guarded_code_decides_the_limits() {
    on_a_gpu(|driver, stream| {
        driver.resources(0, &TwinSymbol("poke").to_string(), 96, 0);
        let threads = std::hint::black_box(1024);
        assert_fails(
            launch!(buffers::poke<<<1, threads, 0, &stream>>>(Null, 0)),
            ErrorKind::Refused,
            &["640"],
        );
        unsafe { launch!(buffers::poke.unguarded()<<<1, threads, 0, &stream>>>(Null, 0)) }.unwrap();
        let (twin, original) = (
            buffers::poke.load(stream.context()),
            buffers::poke.unguarded().load(stream.context()),
        );
        assert_eq!(
            twin.unwrap().raw(),
            original.unwrap().raw(),
            "a raw launch has no bounds to pass"
        );
    });
}
