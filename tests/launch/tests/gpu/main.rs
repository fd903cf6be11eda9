//! These tests need a GPU. `cargo xtask test` runs them where there is one.
#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each launch stays within the buffers made just above it"
)]

#[path = "../support/alone.rs"]
mod alone;
#[path = "../support/contexts.rs"]
mod contexts;
#[path = "../support/counting.rs"]
mod counting;
#[path = "../support/mod.rs"]
mod support;

mod allocation;
mod arguments;
mod clock;
mod faults;
mod loading;
mod missing_guards;
mod options;
mod streams;
mod sweep;
mod tuning;
mod tuning_captures;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use support::assert_fails;
use warpsmith::cudarc::driver::CudaStream;

/// Returns a new stream, and a lock that keeps other tests off the GPU. Their work would break a
/// graph capture.
fn gpu() -> (Arc<CudaStream>, MutexGuard<'static, ()>) {
    static LOCK: Mutex<()> = Mutex::new(());
    let lock = LOCK.lock().unwrap_or_else(PoisonError::into_inner);
    (warpsmith::context(0).unwrap().new_stream().unwrap(), lock)
}

fn is_emulated(stream: &CudaStream) -> bool {
    stream.context().name().unwrap().ends_with("(emulated)")
}
