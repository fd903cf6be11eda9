//! Texts as Windows writes them. UTF-16 and UTF-32 are recognised, so that the user can be told to
//! save them as UTF-8, and line ends are converted.

use super::error::{Error, Result};
use std::borrow::Cow;
use warpsmith_util::bytes;

/// Names the encoding of a text that starts with `head`, if it is UTF-16 or UTF-32. The signs are a
/// byte order mark, or the zero bytes around a first ASCII character.
pub(crate) fn wide_encoding(head: &[u8]) -> Option<&'static str> {
    match head {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Some("UTF-32"),
        [1..=255, 0, 0, 0, ..] | [0, 0, 0, 1..=255, ..] => Some("UTF-32"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some("UTF-16"),
        [1..=255, 0, 1..=255, 0, ..] | [0, 1..=255, 0, 1..=255, ..] => Some("UTF-16"),
        _ => None,
    }
}

/// Fails if the file `name`, which starts with `head`, is UTF-16 or UTF-32. The compiler would
/// print pages of errors about its NUL bytes.
pub(crate) fn refuse_wide_encoding(name: &str, head: &[u8]) -> Result<()> {
    let Some(encoding) = wide_encoding(head) else { return Ok(()) };
    Err(Error::input(format!(
        "{name} is encoded as {encoding}, which nvcc cannot read; save it as UTF-8"
    )))
}

/// Turns each CRLF into LF. NVIDIA's tools for Windows write CRLF, and everything that reads,
/// divides or joins their output expects LF.
pub fn with_unix_line_ends(text: &[u8]) -> Cow<'_, [u8]> {
    let (mut converted, mut copied) = (Vec::new(), 0);
    for line_end in bytes::occurrences(text, "\r\n", b'\r') {
        converted.extend_from_slice(&text[copied..line_end]);
        copied = line_end + 1;
    }
    if copied == 0 {
        return text.into();
    }
    converted.extend_from_slice(&text[copied..]);
    converted.into()
}
