//! This module checks at compile time that a value has the size of its `Bytes<N>` parameter.

use super::failure::fail;
use crate::arguments::argument_type::size_fits;
use crate::kernel::Kernel;
use std::marker::PhantomData;
use warpsmith_arch::message::Message;

/// Proves that an argument of type `A` has the size of its parameter, if that is a `Bytes<N>`.
/// Passing this value to `offer` is what lets rustc infer `A` and `Via` for the check.
pub struct SizeCheck<A, Via>(PhantomData<fn(A, Via)>);

impl<A, Via> SizeCheck<A, Via> {
    pub const NOT_NEEDED: Self = Self(PhantomData);
}

#[track_caller]
pub const fn check_size<A, Via>(kernel: Option<Kernel>, index: usize) -> SizeCheck<A, Via> {
    // Only `via::Struct<N>` has a size, which is that of the parameter.
    let expected = size_of::<Via>();
    if expected > 0 && !size_fits(size_of::<A>(), expected) {
        let mut message = Message::EMPTY;
        message
            .text("argument ")
            .number(index as i128 + 1)
            .text(" has ")
            .number(size_of::<A>() as i128);
        message.text(" bytes, but its parameter has ").number(expected as i128);
        if let Some(kernel) = kernel {
            message.text(" in ").text(kernel.signature());
        }
        fail(message.text("; give the Rust type #[repr(C)] and the same fields"));
    }
    SizeCheck::NOT_NEEDED
}
