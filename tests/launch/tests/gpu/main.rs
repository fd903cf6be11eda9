//! Tests that need a GPU. `cargo xtask test` runs them where there is one.
#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each launch stays within the buffers made just above it"
)]

mod allocation;
mod arguments;
mod loading;
mod options;
mod streams;
mod sweep;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use warpsmith::cudarc::driver::CudaStream;

/// A new stream, and the GPU to oneself: another test's work would break a graph capture.
fn gpu() -> (Arc<CudaStream>, MutexGuard<'static, ()>) {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    (warpsmith::context(0).unwrap().new_stream().unwrap(), turn)
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(
    result: Result<T, warpsmith::Error>,
    kind: warpsmith::ErrorKind,
    expected: &[&str],
) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(
        expected.iter().all(|part| error.to_string().contains(part)),
        "{expected:?} in: {error}"
    );
}
