//! A static library's host functions, checked and raw.

use warpsmith::{Error, ErrorKind};

warpsmith::include_kernels!(pub typed_ops);
use typed_ops::ops::{self, BLOCK, Range};

/// Needs no GPU.
pub fn ends(values: &[i32]) -> Result<Range, Error> {
    let raw: Range = unsafe { ops::raw::typed_ops_ends(values.as_ptr(), values.len()) };
    assert_eq!(unsafe { ops::typed_ops_ends(values.as_ptr(), values.len()) }?, raw);
    Ok(raw)
}

/// Checks every result on a GPU of capability 9.0.
pub fn run() -> Result<(), Error> {
    let stream = warpsmith::context(0)?.new_stream()?;
    let mut x = stream.clone_htod(&[1.0_f32, 2.0])?;
    unsafe { ops::typed_ops_twice(&mut x, 2, &stream) }?;
    unsafe { ops::typed_ops_twice(Some(&mut x), 1, stream.cu_stream()) }?;
    let refused = unsafe { ops::typed_ops_twice(&mut x, BLOCK as i32 + 1, &stream) };
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::Refused);
    assert_eq!(stream.clone_dtoh(&x)?, [4.0, 4.0]);
    Ok(())
}

#[test]
fn a_host_function_takes_host_memory_and_returns_a_struct() {
    assert_eq!(ends(&[3, 4, 5]).unwrap(), Range { low: 3, high: 5 });
}
