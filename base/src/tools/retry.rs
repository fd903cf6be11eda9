//! Retrying a failed tool, so that a failure counts only if it repeats without the launcher.
//!
//! After some failures a build falls back to another method, such as compiling a file whole and not
//! in shards. The fallback may give different machine code, so it must not be triggered by a tool
//! that was killed by chance, or by a faulty launcher. This applies to nvcc's dry runs, the
//! self-test, and each step of compiling in shards.

use crate::util::error::Result;

#[derive(Clone, Copy)]
pub enum Try {
    First,
    /// The tool must run directly, even if the first try went through the launcher.
    WithoutLauncher,
}

/// Returns the outcome of the first try if that `is_final`, and otherwise that of a second try.
pub fn retry_unless<T>(
    is_final: &dyn Fn(&T) -> bool,
    run: &mut dyn FnMut(Try) -> Result<T>,
) -> Result<T> {
    let first = run(Try::First)?;
    if is_final(&first) { Ok(first) } else { run(Try::WithoutLauncher) }
}
