//! Works out which of its values `printf` reads for a format. Each value is aligned to its size.
//!
//! For the total size, an upper bound is enough. But the place of a `%s` must be exact, or the
//! driver would follow a pointer that no check has seen. So every conversion before it must be one
//! that the CUDA C++ Programming Guide lists, and that is read alike on Linux and Windows.

use crate::refusal::{Refusal, Result};

const FLAGS: &[u8] = b"# +-0";

pub struct Layout {
    /// At most this many bytes of values are read.
    pub bytes: u64,
    /// The offset of the pointer for each `%s`.
    pub texts: Vec<u64>,
}

impl Layout {
    pub fn of(format: &[u8]) -> Result<Self> {
        let mut layout = Self { bytes: 0, texts: Vec::new() };
        // This is the size so far where `long` has 4 bytes, unless some conversion is in doubt.
        let mut fewest = Some(0);
        let mut rest = format;
        while let Some(percent) = rest.iter().position(|byte| *byte == b'%') {
            rest = &rest[percent + 1..];
            if let [b'%', later @ ..] = rest {
                rest = later;
                continue;
            }
            // CUDA takes a width from the values, but no precision.
            let flags = count_of(rest, FLAGS);
            let takes_a_width = rest.get(flags) == Some(&b'*');
            let start = flags + usize::from(takes_a_width);
            let (options, from_letter) =
                rest.split_at(start + count_of(&rest[start..], b"0123456789# +-.hlz"));
            let letter = from_letter.first().copied().unwrap_or(b' ');
            rest = from_letter.get(1..).unwrap_or_default();
            let is_long = options.contains(&b'l') || options.contains(&b'z');
            let size = match letter {
                b'c' | b'd' | b'i' | b'o' | b'u' | b'x' | b'X' if is_long => 8,
                b'c' | b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => 4,
                b'p' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' | b'a' | b'A' | b's' => 8,
                _ => {
                    let letter = char::from(letter).escape_default();
                    return Err(Refusal::new(format!(
                        "it has a `printf` with `%{letter}`, which may read anywhere"
                    )));
                }
            };
            layout.bytes = after(layout.bytes + if takes_a_width { 4 } else { 0 }, size);
            fewest = match (fewest, length_modifier(options), letter) {
                (_, _, b'F') | (_, [_, ..], b'c' | b'p' | b's') => None,
                (Some(so_far), b"" | b"h" | b"ll", _)
                | (Some(so_far), b"l", b'e' | b'f' | b'g') => Some(after(so_far, size)),
                (Some(so_far), b"l", _) => Some(after(so_far, 4)),
                _ => None,
            };
            if letter == b's' {
                if fewest != Some(layout.bytes) {
                    return Err(Refusal::new(
                        "it has a `printf` whose `%s` comes after a conversion of uncertain size, such as `%*d`, `%zu` or `%ld`",
                    ));
                }
                layout.texts.push(layout.bytes - 8);
            }
        }
        Ok(layout)
    }
}

/// The end of a value of this size that follows `so_far` bytes.
fn after(so_far: u64, size: u64) -> u64 {
    so_far.next_multiple_of(size) + size
}

/// What is left of a conversion's options after its flags, width and precision.
fn length_modifier(mut options: &[u8]) -> &[u8] {
    const DIGITS: &[u8] = b"0123456789";
    options = &options[count_of(options, FLAGS)..];
    options = &options[count_of(options, DIGITS)..];
    match options {
        [b'.', precision @ ..] => &precision[count_of(precision, DIGITS)..],
        _ => options,
    }
}

/// How many bytes at the start of a text are among `these`.
fn count_of(text: &[u8], these: &[u8]) -> usize {
    text.iter().position(|byte| !these.contains(byte)).unwrap_or(text.len())
}
