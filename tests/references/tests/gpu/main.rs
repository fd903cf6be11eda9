//! Tests that need a GPU. `cargo xtask test` runs them where there is one.
#![allow(clippy::undocumented_unsafe_blocks, reason = "each unguarded launch has buffers that fit")]

#[allow(dead_code, reason = "the tests of guards use the rest")]
#[path = "../../../guards/tests/gpu/arena.rs"]
mod arena;
#[path = "../../../launch/tests/support/contexts.rs"]
mod contexts;
#[path = "../../../launch/tests/support/counting.rs"]
mod counting;
#[path = "../../../guards/tests/gpu/overruns.rs"]
mod overruns;
#[path = "../../../launch/tests/support/mod.rs"]
mod support;

mod aliases;
mod elements;
mod forged;
mod random_structs;
mod resources;
mod structs;
mod unusual;

use overruns::{gpu, overrun};

/// Enough cycles that the host gets far ahead of a kernel that waits for them.
const LATE: i64 = 100_000_000;
