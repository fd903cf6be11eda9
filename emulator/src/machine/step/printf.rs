//! Formats the text of a kernel's `printf`. As with a real driver, the host's C library converts
//! each number.

use std::ffi::{CString, c_char, c_int};

#[cfg_attr(target_env = "msvc", link(name = "legacy_stdio_definitions"))]
unsafe extern "C" {
    fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
}

/// A larger width or precision is cut to this.
const WIDEST: usize = 4096;

/// What the formatter needs from the thread's memory. The answer is its bytes.
pub enum Request {
    /// The next argument, which has this size.
    Argument(u32),
    /// A string, without its zero byte.
    Text { address: u64, most: usize },
}

pub type Reader<'a, E> = dyn FnMut(Request) -> Result<Vec<u8>, E> + 'a;

pub fn format<E>(mut rest: &[u8], read: &mut Reader<E>) -> Result<Vec<u8>, E> {
    let mut text = Vec::new();
    while let Some(byte) = rest.split_off_first() {
        if *byte == b'%' {
            text.extend(convert(&mut rest, read)?);
        } else {
            text.push(*byte);
        }
    }
    Ok(text)
}

fn argument<E>(bytes: u32, read: &mut Reader<E>) -> Result<u64, E> {
    Ok(read(Request::Argument(bytes))?.first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes)))
}

/// Takes the bytes at the start of `rest` that are among `allowed`.
fn take<'a>(rest: &mut &'a [u8], allowed: &[u8]) -> &'a str {
    let (taken, after) =
        rest.split_at(rest.iter().take_while(|byte| allowed.contains(byte)).count());
    *rest = after;
    str::from_utf8(taken).unwrap_or_default()
}

/// A width or precision, which `*` takes from the arguments.
fn number<E>(rest: &mut &[u8], read: &mut Reader<E>) -> Result<i32, E> {
    let value = match take(rest, b"*0123456789") {
        "*" => argument(4, read)? as i32,
        digits => digits.parse().unwrap_or(0),
    };
    Ok(value.clamp(-(WIDEST as i32), WIDEST as i32))
}

/// Converts what follows a `%`.
fn convert<E>(rest: &mut &[u8], read: &mut Reader<E>) -> Result<Vec<u8>, E> {
    let start = *rest;
    let flags = take(rest, b"-+ #0");
    let width = number(rest, read)?;
    let precision = if take(rest, b".").is_empty() { -1 } else { number(rest, read)? };
    let length = take(rest, b"hlzjt");
    let Some(&kind) = rest.split_off_first() else { return Ok([b"%", start].concat()) };
    let specification = |length: &str| {
        CString::new(format!("%{flags}*.*{length}{}", kind as char)).unwrap_or_default()
    };
    let mut buffer = vec![0_u8; 2 * WIDEST];
    let (pointer, size) = (buffer.as_mut_ptr().cast(), buffer.len());
    let written = match kind {
        b'%' => return Ok(vec![b'%']),
        b'c' => return Ok(pad(vec![argument(4, read)? as u8], flags, width)),
        b's' => {
            let text = match argument(8, read)? {
                0 => b"(null)".to_vec(),
                address => read(Request::Text {
                    address,
                    most: precision.try_into().unwrap_or(usize::MAX),
                })?,
            };
            return Ok(pad(text, flags, width));
        }
        b'p' => {
            let text = match argument(8, read)? {
                0 => "(nil)".to_owned(),
                address => format!("{address:#x}"),
            };
            return Ok(pad(text.into_bytes(), flags, width));
        }
        b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
            let unused = match length {
                "hh" => 56,
                "h" => 48,
                "" => 32,
                // As the driver does, this takes the size of `long` from the host.
                "l" if cfg!(windows) => 32,
                _ => 0,
            };
            let bits = argument(if unused == 0 { 8 } else { 4 }, read)? << unused;
            let value = if matches!(kind, b'd' | b'i') {
                bits as i64 >> unused
            } else {
                (bits >> unused) as i64
            };
            // SAFETY: the buffer has `size` bytes, and the format takes two ints and a long long.
            unsafe {
                snprintf(pointer, size, specification("ll").as_ptr(), width, precision, value)
            }
        }
        b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => {
            let value = f64::from_bits(argument(8, read)?);
            // SAFETY: the buffer has `size` bytes, and the format takes two ints and a double.
            unsafe { snprintf(pointer, size, specification("").as_ptr(), width, precision, value) }
        }
        _ => return Ok([b"%", &start[..start.len() - rest.len()]].concat()),
    };
    buffer.truncate(written.try_into().unwrap_or(0));
    Ok(buffer)
}

fn pad(text: Vec<u8>, flags: &str, width: i32) -> Vec<u8> {
    let spaces = vec![b' '; (width.unsigned_abs() as usize).saturating_sub(text.len())];
    if width < 0 || flags.contains('-') { [text, spaces] } else { [spaces, text] }.concat()
}
