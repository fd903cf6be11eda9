//! Tests that need a GPU. `cargo xtask test` runs them where there is one.
#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each launch stays within the buffers made just above it"
)]

#[path = "../support/alone.rs"]
mod alone;
#[path = "../support/counting.rs"]
mod counting;
#[path = "../support/mod.rs"]
mod support;

mod allocation;
mod arguments;
mod faults;
mod loading;
mod options;
mod streams;
mod sweep;
mod tuning;
mod tuning_captures;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use support::assert_fails;
use warpsmith::cudarc::driver::CudaStream;

/// A new stream, and the GPU to oneself: another test's work would break a graph capture.
fn gpu() -> (Arc<CudaStream>, MutexGuard<'static, ()>) {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    (warpsmith::context(0).unwrap().new_stream().unwrap(), turn)
}
