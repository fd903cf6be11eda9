//! Tests that need a Hopper GPU, or the emulator.
//!
//! Each test works out by itself which operands stay within bounds. With those, a twin must give
//! its original's results, and with any others it must be stopped. `HOPPER_SEED` chooses other
//! random operands, and `GUARD_ROUNDS` more of them.
#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each unguarded launch has operands that fit"
)]

#[path = "../../../launch/tests/support/alone.rs"]
mod alone;
#[allow(dead_code, reason = "the tests of `tests/guards` use the rest")]
#[path = "../../../guards/tests/gpu/arena.rs"]
mod arena;

mod bulk;
mod clusters;
mod example;
mod libraries;
mod products;
mod tiles;

use fastrand::Rng;
use std::env;
use std::sync::Arc;
use warpsmith::cudarc::driver::CudaStream;
use warpsmith::{Error, ErrorKind, Overrun};

const CANARY: u32 = 0xdead_beef;

fn setting(variable: &str, default: u64) -> u64 {
    env::var(variable).map_or(default, |number| number.parse().unwrap())
}

fn rounds() -> u64 {
    setting("GUARD_ROUNDS", 100)
}

/// Runs a test on a new stream, in a context that reports overruns where it can. The kernels are
/// built for Hopper alone, so on any other GPU this only says so.
fn on_hopper(case: u64, test: &mut dyn FnMut(&Arc<CudaStream>, &mut Rng)) {
    let context = warpsmith::context(0).unwrap();
    if warpsmith::capability(&context).unwrap().number() != 90 {
        return eprintln!("This test needs a GPU of capability 9.0.");
    }
    warpsmith::on_overrun(&context, Overrun::Report).unwrap();
    let mut random = Rng::with_seed(setting("HOPPER_SEED", 1) << 16 | case);
    test(&context.new_stream().unwrap(), &mut random);
}

/// Runs each of the cases `0..count` in a process of its own, since its overrun ends the context.
fn each_alone(count: u64, test: &mut dyn FnMut(u64, &Arc<CudaStream>, &mut Rng)) {
    const CASE: &str = "HOPPER_CASE";
    let Ok(case) = env::var(CASE).map(|number| number.parse().unwrap()) else {
        for case in 0..count {
            alone::in_own_process(&[(CASE, &case.to_string())], |_| {});
        }
        return;
    };
    on_hopper(case, &mut |stream, random| test(case, stream, random));
}

/// Waits for a launch, and returns the message of its overrun, if any.
#[track_caller]
fn overrun(stream: &CudaStream, launched: Result<(), Error>) -> Option<String> {
    launched.unwrap();
    let error = warpsmith::synchronize(stream).err()?;
    assert_eq!(error.kind(), ErrorKind::Overrun, "{error}");
    Some(error.to_string())
}

/// Asserts that a launch is stopped with this message, and that its context is then unusable.
#[track_caller]
fn assert_faults(stream: &CudaStream, launched: Result<(), Error>, expected: &str) {
    let message = overrun(stream, launched).unwrap_or_default();
    assert!(message.contains(expected), "`{expected}` in `{message}`");
    assert!(stream.synchronize().is_err(), "{message}");
}

/// What `number_staged` puts into a word of a block's dynamic shared memory.
fn staged(block: usize, word: usize) -> u32 {
    ((block + 1) << 20 | word) as u32
}
