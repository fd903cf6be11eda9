//! [`with_plain`] lends the buffers of a `NameRef` struct to code that takes the plain struct.

use crate::arguments::checks::unfit;
use crate::arguments::fields::{RefForm, prepare};
use crate::arguments::prepared::{Grant, borrows_of, borrows_of_mut};
use crate::error::Result;
use crate::launch::foreign;
use cudarc::driver::CudaStream;

/// Calls `call` with the plain form of a `NameRef` struct, and orders the struct's buffers around the
/// work that `call` puts on `stream`.
///
/// This is for host functions, which take the plain struct by value or through a pointer.
///
// The example needs real bindings, so `tests/manual` compiles it in place of this crate's doctests.
#[cfg_attr(not(doctest), doc = include_str!("with_plain.md"))]
///
/// # Errors
///
/// Returns [`Arguments`](crate::ErrorKind::Arguments) without calling `call` if a buffer is not
/// aligned for its field, or if the stream's context cannot reach it. Returns
/// [`Driver`](crate::ErrorKind::Driver) if the buffers could not be ordered.
///
/// # Safety
///
/// `form` must be a type that the bindings define, or a reference type of this crate. `call` must use
/// the addresses only on `stream`, and must not keep them.
pub unsafe fn with_plain<Form: RefForm, Output>(
    stream: &CudaStream,
    form: &mut Form,
    call: impl FnOnce(Form::Plain) -> Output,
) -> Result<Output> {
    const NAME: &str = "with_plain";
    let mut arguments = [prepare(form, stream)];
    if let Grant::Unfit(flaw) = arguments[0].grant {
        return Err(unfit(NAME, 0, flaw));
    }
    if borrows_of(&arguments).any(|(_, borrow)| borrow.is_foreign) {
        foreign::check(NAME, stream.context(), &arguments)?;
    }
    // SAFETY: the bytes have the size of the plain struct. The caller promises a generated type, for
    // which they are zeros and the values of its fields.
    let output = call(unsafe { arguments[0].pointer().cast::<Form::Plain>().read_unaligned() });
    for borrow in borrows_of_mut(&mut arguments) {
        borrow.record_use();
    }
    stream.context().check_err()?;
    Ok(output)
}
