//! Tests that need a GPU. `cargo xtask test` runs them where there is one.
#![allow(clippy::undocumented_unsafe_blocks, reason = "each unguarded launch has buffers that fit")]

#[path = "../../../launch/tests/support/alone.rs"]
mod alone;
#[path = "../../../launch/tests/support/contexts.rs"]
mod contexts;
#[path = "../../../launch/tests/support/counting.rs"]
mod counting;
#[path = "../support/fresh.rs"]
mod fresh;
#[allow(dead_code, reason = "only the build script writes a program's CUDA")]
#[path = "../../random_calls.rs"]
mod random_calls;
#[path = "../../random_kernels.rs"]
mod random_kernels;
#[path = "../../../launch/tests/support/mod.rs"]
mod support;

mod arena;
mod borrows;
mod buffers;
mod calls;
mod faults;
mod generated;
mod overruns;
mod spaces;
mod tensor;
mod unset;
mod widened;

use alone::in_own_process;
use overruns::{gpu, overrun};

/// Lists one kernel from each kind of build, each with the build's name.
macro_rules! in_each_build {
    ($file:ident :: $kernel:ident) => {
        [
            ("kernels", guard_tests::kernels::$file::$kernel),
            ("lined", guard_tests::lined::$file::$kernel),
            ("debugged", guard_tests::debugged::$file::$kernel),
            ("in_parts", guard_tests::in_parts::$file::$kernel),
            ("as_text", guard_tests::as_text::$file::$kernel),
            ("linked", guard_tests::linked::$file::$kernel),
        ]
    };
}
use in_each_build;
