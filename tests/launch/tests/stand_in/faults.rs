//! A fault is never blamed on a later kernel, and `WARPSMITH_SYNC` names the kernel that caused it.

use crate::support::assert_fails;
use crate::{on_two_gpus, set_sync};
use launch_tests::kernels::{basics, limits};
use warpsmith::{ErrorKind, Null, launch, synchronize};

#[test]
fn by_default_nothing_waits_and_a_later_call_tells_how_to_find_the_kernel() {
    on_two_gpus(|driver, [stream, _]| {
        driver.faults("plain", 700);
        let innocent = || unsafe { launch!(basics::nothing<<<1, 1, 0, &stream>>>()) };
        unsafe { launch!(limits::plain<<<1, 1, 0, &stream>>>(Null)) }.unwrap();
        assert_eq!(driver.calls_of("cuStreamSynchronize"), []);

        let message = "an earlier kernel faulted: stand-in (error 700); run with WARPSMITH_SYNC=1";
        assert_fails(innocent(), ErrorKind::Driver, &["nothing was not launched: ", message]);
        assert_fails(synchronize(&stream), ErrorKind::Driver, &[message]);
        driver.fail("cuLibraryGetKernel", 700);
        let unloaded = basics::count_threads.load(stream.context());
        assert_fails(unloaded, ErrorKind::Driver, &["count_threads was not loaded: ", message]);
    });
}

#[test]
fn the_variable_names_the_kernel_and_its_line_then_and_later() {
    on_two_gpus(|driver, [stream, _]| {
        set_sync(" On\r");
        driver.faults("plain", 700);
        let innocent = || unsafe { launch!(basics::nothing<<<1, 1, 0, &stream>>>()) };
        innocent().unwrap();
        let guilty = unsafe { launch!(limits::plain<<<1, 1, 0, &stream>>>(Null)) };
        let description =
            format!("plain faulted, launched at {}:{}: stand-in (error 700)", file!(), line!() - 2);

        assert_fails(guilty, ErrorKind::Driver, &[&description, "WARPSMITH_GUARDS=1"]);
        assert_fails(
            innocent(),
            ErrorKind::Driver,
            &["nothing was not launched: earlier, ", &description],
        );
        assert_fails(synchronize(&stream), ErrorKind::Driver, &[&description]);
    });
}

#[test]
fn work_that_came_another_way_is_not_put_down_to_the_next_launch() {
    on_two_gpus(|driver, [stream, _]| {
        set_sync("1");
        driver.fail("cuStreamSynchronize", 716);
        let launched = unsafe { launch!(basics::nothing<<<1, 1, 0, &stream>>>()) };
        let message = ["nothing was not launched: an earlier kernel faulted", "warpsmith sanitize"];
        assert_fails(launched, ErrorKind::Driver, &message);
        assert_eq!(driver.calls_of("cuLaunchKernel"), []);
    });
}

#[test]
fn a_captured_launch_is_not_waited_for() {
    on_two_gpus(|driver, [stream, _]| {
        set_sync("1");
        driver.capture();
        unsafe { launch!(basics::nothing<<<1, 1, 0, &stream>>>()) }.unwrap();
        assert_eq!(driver.calls_of("cuStreamSynchronize"), []);
    });
}

#[test]
fn a_value_that_means_nothing_is_refused() {
    on_two_gpus(|driver, [stream, _]| {
        set_sync("always");
        let launched = unsafe { launch!(basics::nothing<<<1, 1, 0, &stream>>>()) };
        let message = "WARPSMITH_SYNC is `always`; set it to 1 or 0";
        assert_fails(launched, ErrorKind::Environment, &[message]);
        assert_eq!(driver.calls_of("cuLaunchKernel"), []);
    });
}

/// These two codes are newer than the CUDA version that cudarc is compiled for here.
#[test]
fn a_contained_error_and_a_leak_of_tensor_memory_are_faults() {
    on_two_gpus(|driver, [stream, _]| {
        for code in [226, 721] {
            driver.fail("cuStreamSynchronize", code);
            let message = format!("an earlier kernel faulted: stand-in (error {code})");
            assert_fails(synchronize(&stream), ErrorKind::Driver, &[&message]);
        }
    });
}
