//! These tests check which kernel runs if only some codes have its twin, or if an argument rules
//! the twin out. Of the two GPUs, only the second has guards for `guarded_from_hopper`.

use crate::support::assert_fails;
use crate::{each, on_two_gpus};
use launch_tests::partly::partly_guarded::{self as k, guarded_from_hopper};
use stand_in_driver::StandIn;
use warpsmith::arch::ComputeCapability;
use warpsmith::{ErrorKind, Null, RawPtr, launch};

const REASON: &[&str] = &[
    "cannot load guarded_from_hopper",
    "this GPU's code has no guards",
    "In sm_75, compute_75, it has a recursive call",
    "`runs_on` is false, or launch `kernel.erase()` in an `unsafe` block",
];

/// Returns for each launch whether it ran a twin.
fn ran_twins(driver: &StandIn) -> Vec<bool> {
    let kernels = each(driver, "cuLaunchKernel", "kernel");
    kernels.iter().map(|kernel| kernel != "guarded_from_hopper").collect()
}

#[test]
fn a_safe_launch_is_refused_where_the_code_has_no_guards() {
    on_two_gpus(|driver, [turing, hopper]| {
        for _ in 0..2 {
            let launched = launch!(k::guarded_from_hopper<<<1, 1, 0, &turing>>>(Null, 0));
            assert_fails(launched, ErrorKind::NoImage, REASON);
            launch!(k::guarded_from_hopper<<<1, 1, 0, &hopper>>>(Null, 0)).unwrap();
        }
        assert_fails(guarded_from_hopper.load(turing.context()), ErrorKind::NoImage, REASON);
        assert_eq!(ran_twins(driver), [true, true]);
    });
}

#[test]
fn an_erased_kernel_runs_the_original_where_the_code_has_no_guards() {
    on_two_gpus(|driver, streams| {
        let by_name = k::get("guarded_from_hopper").unwrap();
        for stream in &streams {
            launch_tests::partly::load_all(stream.context()).unwrap();
            unsafe { launch!(by_name<<<1, 1, 0, stream>>>(Null, 0)) }.unwrap();
        }
        // Running the original must leave nothing behind that a safe launch would take for a twin.
        let safe = by_name.guarded().unwrap();
        assert_fails(launch!(safe<<<1, 1, 0, &streams[0]>>>(Null, 0)), ErrorKind::NoImage, REASON);
        assert_eq!(ran_twins(driver), [false, true]);
    });
}

#[test]
fn what_a_safe_launch_cannot_take_runs_the_original() {
    on_two_gpus(|driver, streams| {
        for stream in &streams {
            unsafe { launch!(k::guarded_from_hopper<<<1, 1, 0, stream>>>(RawPtr(64), 0)) }.unwrap();
        }
        assert_eq!(ran_twins(driver), [false, false]);
        let turing = &streams[0];
        unsafe { launch!(k::guarded_from_hopper<<<1, 1, 0, turing>>>(Null, 0), pdl) }.unwrap();
        assert_eq!(each(driver, "cuLaunchKernelEx", "kernel"), ["guarded_from_hopper"]);
    });
}

#[test]
fn a_launch_of_the_original_can_be_captured_whatever_its_other_arguments_are() {
    on_two_gpus(|driver, [_, stream]| {
        unsafe { stream.context().disable_event_tracking() };
        let from = stream.alloc_zeros::<i32>(1).unwrap();
        let mut span = k::SpanRef { start: (&from).into() };
        driver.capture();
        unsafe { launch!(k::first_of<<<1, 1, 0, &stream>>>(&mut span, RawPtr(64))) }.unwrap();
        let safe = launch!(k::first_of<<<1, 1, 0, &stream>>>(&mut span, Null));
        assert_fails(safe, ErrorKind::Refused, &["cannot be captured"]);
        assert_eq!(each(driver, "cuLaunchKernel", "kernel"), ["first_of"]);
    });
}

#[test]
fn a_guarded_kernel_runs_only_on_gpus_whose_code_has_guards() {
    let gpus = [75, 80, 90].map(ComputeCapability::from_number);
    assert_eq!(gpus.map(|gpu| guarded_from_hopper.runs_on(gpu)), [false, false, true]);
    assert_eq!(gpus.map(|gpu| k::guarded_before_hopper.runs_on(gpu)), [true, true, false]);
    assert_eq!(gpus.map(|gpu| guarded_from_hopper.erase().runs_on(gpu)), [true; 3]);
    assert_eq!(guarded_from_hopper.variants().count(), 1);
    assert_eq!(guarded_from_hopper.erase().variants().count(), 3);
    assert!(guarded_from_hopper.is_guarded() && !k::never_guarded.is_guarded());
}

/// Each use of `include_kernels!` numbers its reasons differently. Otherwise rustc could not infer
/// the reason of these launches, and they would not compile.
#[test]
fn a_build_with_reasons_can_be_included_several_times() {
    warpsmith::include_kernels!(partly);
    on_two_gpus(|driver, [_, s]| {
        warpsmith::include_kernels!(partly);
        unsafe { launch!(partly::partly_guarded::never_guarded<<<1, 1, 0, &s>>>(Null, 0)) }
            .unwrap();
        unsafe { launch!(k::never_guarded<<<1, 1, 0, &s>>>(Null, 0)) }.unwrap();
        assert_eq!(each(driver, "cuLaunchKernel", "kernel"), ["never_guarded"; 2]);
    });
}
