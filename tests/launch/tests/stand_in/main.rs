//! These tests run the runtime against a stand-in driver with two different GPUs. They check what
//! the runtime hands the driver, and how it reports each failure. The tests in `gpu` check what a
//! real driver then does.
#![cfg(target_os = "linux")]
#![allow(clippy::undocumented_unsafe_blocks, reason = "the stand-in runs no kernel")]

#[path = "../support/mod.rs"]
mod support;

mod arguments;
mod contexts;
mod failures;
mod faults;
mod labels;
mod loading;
mod missing_guards;
mod options;
mod tuning;
mod tuning_captures;
mod variables;

use stand_in_driver::{Gpu, StandIn, in_own_process};
use std::sync::Arc;
use warpsmith::cudarc::driver::CudaStream;

type Stream = Arc<CudaStream>;

/// Runs a test with the driver and a stream on each of its GPUs, which have the capabilities 7.5
/// and 9.0.
fn on_two_gpus(test: impl FnOnce(&StandIn, [Stream; 2])) {
    in_own_process(&[Gpu::TURING, Gpu::HOPPER], |driver| {
        let streams = [0, 1].map(|gpu| warpsmith::context(gpu).unwrap().new_stream().unwrap());
        test(driver.forget_calls(), streams);
    });
}

/// Returns one field of each call of a function.
fn each(driver: &StandIn, function: &str, field: &str) -> Vec<String> {
    driver.calls_of(function).iter().map(|call| call.field(field).to_owned()).collect()
}

/// Sets `WARPSMITH_SYNC`. Call this before the first launch, and only in a test that has its own
/// process.
fn set_sync(value: &str) {
    // SAFETY: that process's only other thread is waiting for the test.
    unsafe { std::env::set_var("WARPSMITH_SYNC", value) }
}
