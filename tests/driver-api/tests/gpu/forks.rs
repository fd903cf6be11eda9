//! A child that is forked after CUDA has started cannot use it, and the runtime's errors say so.

use crate::support::*;
use driver_api_tests::kernels::api;
use std::panic::{AssertUnwindSafe, catch_unwind};
use warpsmith::{Error, ErrorKind, launch};

unsafe extern "C" {
    fn fork() -> i32;
    fn waitpid(child: i32, status: &mut i32, options: i32) -> i32;
    fn alarm(seconds: u32) -> u32;
    fn _exit(status: i32) -> !;
}

/// Asserts that `test` passes in a forked child. A child that hangs is ended by its alarm.
fn in_a_child(test: impl FnOnce()) {
    let child = unsafe { fork() };
    if child == 0 {
        unsafe { alarm(10) };
        let outcome = catch_unwind(AssertUnwindSafe(test));
        if let Err(panic) = &outcome {
            // The test harness's captured output would end with the child.
            let text = format!("{:?}\n", panic.downcast_ref::<String>());
            let _ = std::io::Write::write_all(&mut std::io::stderr(), text.as_bytes());
        }
        unsafe { _exit(outcome.is_err().into()) };
    }
    let mut status = -1;
    assert_eq!(unsafe { waitpid(child, &mut status, 0) }, child);
    assert_eq!(status, 0);
}

#[track_caller]
fn assert_says<T>(result: Result<T, Error>, cause: &str) -> ErrorKind {
    let error = result.err().expect("the call should fail");
    assert!(error.to_string().contains(cause), "{error}");
    error.kind()
}

#[test]
#[ignore = "needs a GPU"]
fn each_error_in_the_child_names_the_fork_and_the_parent_goes_on() {
    alone(&[], || {
        let stream = warpsmith::context(0).unwrap().default_stream();
        let mut total = stream.alloc_zeros::<i32>(1).unwrap();
        unsafe { launch!(api::count<<<1, 32, 0, &stream>>>(&mut total)) }.unwrap();
        in_a_child(|| {
            let cause = "this process was forked after CUDA had started";
            assert_eq!(assert_says(warpsmith::context(0), cause), ErrorKind::NoDriver);
            assert_says(unsafe { launch!(api::count<<<1, 32, 0, &stream>>>(&mut total)) }, cause);
            assert_says(unsafe { launch!(api::nothing<<<1, 1, 0, &stream>>>()) }, cause);
            assert_says(warpsmith::synchronize(&stream), cause);
            assert_says(stream.alloc_zeros::<i32>(1).map_err(Error::from), cause);
        });
        unsafe { launch!(api::count<<<1, 32, 0, &stream>>>(&mut total)) }.unwrap();
        assert_eq!(stream.clone_dtoh(&total).unwrap(), [64]);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_child_may_use_cuda_only_if_it_was_forked_before_the_driver_started() {
    alone(&[], || {
        in_a_child(|| {
            let stream = warpsmith::context(0).unwrap().default_stream();
            unsafe { launch!(api::nothing<<<1, 1, 0, &stream>>>()) }.unwrap();
            warpsmith::synchronize(&stream).unwrap();
        });
        ok!(cuInit(0));
        in_a_child(|| {
            fails!(NOT_INITIALIZED, cuInit(0));
            fails!(NOT_INITIALIZED, cuDeviceGetCount(unused()));
            assert_says(warpsmith::context(0), "was forked after CUDA had started");
        });
    });
}
