//! CUDA does not survive a `fork`. If the parent had started the driver, each call in the child
//! fails with just "initialization error". This module names the cause.

use std::sync::OnceLock;

/// The code of "initialization error", in both the driver and the CUDA runtime.
const NOT_INITIALIZED: i64 = 3;

/// The process in which this crate first saw the driver work. A forked child inherits the value.
static STARTED_IN: OnceLock<u32> = OnceLock::new();

pub(super) fn note_that_the_driver_works() {
    STARTED_IN.get_or_init(std::process::id);
}

/// Whether this process is known to have been forked from one in which the driver worked.
pub(super) fn is_in_a_child() -> bool {
    STARTED_IN.get().is_some_and(|process| *process != std::process::id())
}

/// Returns a clause to append to an error with this code. It is empty unless a fork may be the
/// cause.
pub(crate) fn advice(code: i64) -> String {
    if code != NOT_INITIALIZED || !cfg!(unix) {
        return String::new();
    }
    let cause = if is_in_a_child() {
        "this process was forked after CUDA had started, and so cannot use it"
    } else {
        // The parent may have started the driver through cudarc or another library.
        "a process that was forked after CUDA had started gets this error"
    };
    format!(
        "; {cause}: fork before the first CUDA call, or start the child as a new program, as \
         `std::process::Command` does"
    )
}
