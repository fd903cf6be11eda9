//! These types and traits decide at compile time what a launch without `unsafe` may be given.

use crate::arguments::prepared::Prepared;
use crate::arguments::typed::{Null, via};
use crate::driver::capture::is_capturing;
use crate::graph::recording;
use cudarc::driver::CudaStream;

/// Marks a [`Kernel`](crate::Kernel) whose launches need `unsafe`.
#[derive(Clone, Copy, Debug)]
pub enum Unsafe {}

/// Marks a [`Kernel`](crate::Kernel) that stays within the buffers that it is given, so that
/// [`launch!`](crate::launch!) needs no `unsafe`.
#[derive(Clone, Copy, Debug)]
pub enum Guarded {}

/// An element type whose buffers a guarded kernel may write.
///
/// A kernel can leave any bits in a buffer, so every bit pattern must be a valid value. That holds
/// for numbers, vectors, arrays of those, and each generated type that contains no `bool`. You can
/// also implement the trait for a struct of your own:
///
/// ```
/// #[derive(Clone, Copy)]
/// #[repr(C)]
/// struct Block { scale: f32, values: [i8; 32] }
///
/// // SAFETY: it consists of numbers.
/// unsafe impl warpsmith::AnyBits for Block {}
/// ```
///
/// # Safety
///
/// Any bytes of the type's size must be a valid value of the type.
#[diagnostic::on_unimplemented(
    message = "a guarded kernel may not write a buffer of `{Self}`, since it could leave any bits there",
    note = "use `u8` for `bool`; a struct of your own that is made of numbers can implement `warpsmith::AnyBits`"
)]
pub unsafe trait AnyBits {}

macro_rules! numbers {
    ($($(#[$attribute:meta])* $type:ty),*) => {$(
        $(#[$attribute])*
        // SAFETY: every bit pattern is a number.
        unsafe impl AnyBits for $type {}
    )*};
}

numbers! {
    u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64,
    #[cfg(feature = "f16")] half::f16,
    #[cfg(feature = "f16")] half::bf16,
    #[cfg(feature = "f8")] float8::F8E4M3,
    #[cfg(feature = "f8")] float8::F8E5M2
}

// SAFETY: an array has nothing but its elements.
unsafe impl<T: AnyBits, const N: usize> AnyBits for [T; N] {}

/// An argument that is a value, or a buffer whose address and length can be trusted.
///
/// Anyone can implement cudarc's buffer traits without `unsafe`, so those traits guarantee neither
/// the address nor the length. No other crate can name this trait, and so none can implement it.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "a launch without `unsafe` cannot take `{Self}`, whose length or element type is not certain",
    label = "expected a value, `Null`, or a `CudaSlice`, `CudaView` or `CudaViewMut`",
    note = "in an `unsafe` block, `kernel.unguarded()` takes any argument"
)]
pub trait Trusted<Via> {
    /// Returns whether cudarc makes the launch's stream wait for events when it is asked for this
    /// argument's address.
    #[inline]
    fn waits_for_events(&self, _: &CudaStream) -> bool {
        false
    }
}

impl<A> Trusted<via::Same> for A {}
impl<A> Trusted<via::PointerSized> for A {}
impl<A> Trusted<via::Char> for A {}
impl<A> Trusted<via::Lanes> for A {}
impl<A> Trusted<via::Reference> for A {}
impl<A, const N: usize> Trusted<via::Struct<N>> for A {}
impl Trusted<via::Address> for Null {}

impl<A> Trusted<via::Lent> for A {
    #[inline]
    fn waits_for_events(&self, stream: &CudaStream) -> bool {
        stream.context().is_managing_stream_synchronization()
    }
}

/// A buffer type for which `&Self` or `&mut Self` may be [`Trusted`]. This trait names its elements,
/// so that a struct's field or a tensor map can borrow it.
#[doc(hidden)]
pub trait TrustedBuffer {
    type Element;
    /// The second parameter of the `via::Buffer` with which the type is an argument.
    type Via;
}

impl<Via, A: Trusted<Via>> Trusted<via::Optional<Via>> for Option<A> {
    #[inline]
    fn waits_for_events(&self, stream: &CudaStream) -> bool {
        self.as_ref().is_some_and(|argument| argument.waits_for_events(stream))
    }
}

/// An argument that a kernel with this `Safety` takes: any argument for [`Unsafe`], and a
/// [`Trusted`] one for [`Guarded`].
#[doc(hidden)]
// rustc reports either this trait or `Trusted`, depending on the argument, so both have the
// message.
#[diagnostic::on_unimplemented(
    message = "a launch without `unsafe` cannot take `{Self}`, whose length or element type is not certain",
    label = "expected a value, `Null`, or a `CudaSlice`, `CudaView` or `CudaViewMut`",
    note = "in an `unsafe` block, `kernel.unguarded()` takes any argument"
)]
pub trait Suits<Safety, Via> {
    /// Returns whether preparing this argument would spoil a capture of the stream, by waiting for
    /// an event from before the capture. A launch without `unsafe` can be captured only by a
    /// `Graph`, so the argument is otherwise skipped and the launch refused.
    fn would_spoil_capture(&self, stream: &CudaStream) -> bool;

    /// Notes in the prepared argument whether it is trusted.
    fn mark(prepared: Prepared) -> Prepared;
}

impl<A, Via> Suits<Unsafe, Via> for A {
    #[inline]
    fn would_spoil_capture(&self, _: &CudaStream) -> bool {
        false
    }

    #[inline]
    fn mark(prepared: Prepared) -> Prepared {
        prepared
    }
}

impl<A: Trusted<Via>, Via> Suits<Guarded, Via> for A {
    #[inline]
    fn would_spoil_capture(&self, stream: &CudaStream) -> bool {
        self.waits_for_events(stream)
            && is_capturing(stream)
            && recording::involved_in(stream, &[]).is_none()
    }

    #[inline]
    fn mark(prepared: Prepared) -> Prepared {
        prepared.trusted()
    }
}
