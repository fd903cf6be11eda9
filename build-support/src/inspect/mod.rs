//! Reading the compiler's output. Nothing here starts a process or touches a file.

mod cpp_type;
mod front_end;
mod names;
pub(crate) mod preprocessed;
pub(crate) mod ptx;
pub(crate) mod resources;
#[cfg(test)]
mod tests;

pub(crate) use front_end::{Declarations, INSTANCE_PREFIX, describe, describe_by_symbol};
pub(crate) use names::split_top_level;

use crate::error::{Error, Result};

/// Refuses UTF-16 and UTF-32, on which the compiler prints pages of errors about NULs.
pub(crate) fn refuse_wide_encoding(name: &str, head: &[u8]) -> Result<()> {
    let encoding = match head {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => "UTF-32",
        [0xff, 0xfe, ..]
        | [0xfe, 0xff, ..]
        | [1..=255, 0, 1..=255, 0, ..]
        | [0, 1..=255, 0, 1..=255, ..] => "UTF-16",
        _ => return Ok(()),
    };
    Err(Error::input(format!(
        "{name} is encoded as {encoding}, which nvcc cannot read; save it as UTF-8"
    )))
}
