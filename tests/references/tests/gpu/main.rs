//! Tests that need a GPU. `cargo xtask test` runs them where there is one.
#![allow(clippy::undocumented_unsafe_blocks, reason = "each unguarded launch has buffers that fit")]

#[allow(dead_code, reason = "the tests of guards use the rest")]
#[path = "../../../guards/tests/gpu/arena.rs"]
mod arena;
#[path = "../../../launch/tests/support/counting.rs"]
mod counting;
#[path = "../../../launch/tests/support/mod.rs"]
mod support;

mod aliases;
mod elements;
mod forged;
mod random_structs;
mod resources;
mod structs;
mod unusual;

use std::sync::Arc;
use warpsmith::cudarc::driver::CudaStream;
use warpsmith::{Error, ErrorKind, Overrun};

/// Returns a new stream, in a context that reports overruns instead of faulting.
fn gpu() -> Arc<CudaStream> {
    let context = warpsmith::context(0).unwrap();
    warpsmith::on_overrun(&context, Overrun::Report).unwrap();
    context.new_stream().unwrap()
}

/// Waits for a launch, and returns the message of its overrun, if any, without the thread and the
/// line.
#[track_caller]
fn overrun(stream: &CudaStream, launched: Result<(), Error>) -> Option<String> {
    launched.unwrap();
    let error = warpsmith::synchronize(stream).err()?;
    assert_eq!(error.kind(), ErrorKind::Overrun, "{error}");
    Some(error.to_string().split(" (block").next().unwrap().to_owned())
}

/// Enough cycles that the host gets far ahead of a kernel that waits for them.
const LATE: i64 = 100_000_000;
