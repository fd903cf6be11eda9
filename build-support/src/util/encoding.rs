//! Telling a user that a text file is not UTF-8.

use super::error::{Error, Result};

/// The encoding that a text with this start has, if it is UTF-16 or UTF-32.
pub(crate) fn wide_encoding(head: &[u8]) -> Option<&'static str> {
    match head {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Some("UTF-32"),
        [1..=255, 0, 0, 0, ..] | [0, 0, 0, 1..=255, ..] => Some("UTF-32"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some("UTF-16"),
        [1..=255, 0, 1..=255, 0, ..] | [0, 1..=255, 0, 1..=255, ..] => Some("UTF-16"),
        _ => None,
    }
}

/// On such a file the compiler prints pages of errors about NULs.
pub(crate) fn refuse_wide_encoding(name: &str, head: &[u8]) -> Result<()> {
    let Some(encoding) = wide_encoding(head) else { return Ok(()) };
    Err(Error::input(format!(
        "{name} is encoded as {encoding}, which nvcc cannot read; save it as UTF-8"
    )))
}
