//! [`Lender`] is the reference to a buffer that a struct's field, a tensor map or a texture keeps
//! until it is launched.
//!
//! A lender can be made only from a reference that a launch without `unsafe` would take as an
//! argument, and each launch prepares that reference anew. So the buffer is ordered between streams,
//! and kept until the kernel ends, in the same way as an argument.

use crate::arguments::prepared::Prepared;
use crate::arguments::rust_type::id_without_lifetimes;
use crate::arguments::typed::{Argument, via};
use crate::guards::safety::{Trusted, TrustedBuffer};
use cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut};
use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;
use std::ptr::NonNull;

type Prepare = for<'s> unsafe fn(NonNull<()>, &'s CudaStream) -> Prepared<'s>;
type Via<B> = via::Buffer<<B as TrustedBuffer>::Element, <B as TrustedBuffer>::Via>;

/// A `&'a B` or `&'a mut B` of a [`TrustedBuffer`], with `B` erased.
#[doc(hidden)]
pub struct Lender<'a> {
    buffer: NonNull<()>,
    shared: Prepare,
    /// This is `None` unless the reference is a `&mut`.
    exclusive: Option<Prepare>,
    borrow: PhantomData<&'a ()>,
}

// SAFETY: a lender uses only its buffer's address, length, stream and events, which any thread may
// use. It never touches an element.
unsafe impl Send for Lender<'_> {}
// SAFETY: as for `Send`, and a `&Lender` gives only shared access to the buffer.
unsafe impl Sync for Lender<'_> {}

/// A `&` or `&mut` of a buffer whose address and length can be trusted.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a buffer whose length and element type are certain",
    label = "expected `&` or `&mut` of a `CudaSlice`, `CudaView` or `CudaViewMut`"
)]
pub trait Lends<'a> {
    type Element;

    fn lender(self) -> Lender<'a>;
}

impl<'a, B: TrustedBuffer> Lends<'a> for &'a B
where
    &'a B: Argument<*const c_void, Via<B>> + Trusted<Via<B>>,
{
    type Element = B::Element;

    #[inline]
    fn lender(self) -> Lender<'a> {
        Lender {
            buffer: NonNull::from(self).cast(),
            shared: prepare::<&'a B, *const c_void, Via<B>>,
            exclusive: None,
            borrow: PhantomData,
        }
    }
}

impl<'a, B: TrustedBuffer> Lends<'a> for &'a mut B
where
    &'a B: Argument<*const c_void, Via<B>>,
    &'a mut B: Argument<*mut c_void, Via<B>> + Trusted<Via<B>>,
{
    type Element = B::Element;

    #[inline]
    fn lender(self) -> Lender<'a> {
        Lender {
            buffer: NonNull::from(self).cast(),
            shared: prepare::<&'a B, *const c_void, Via<B>>,
            exclusive: Some(prepare::<&'a mut B, *mut c_void, Via<B>>),
            borrow: PhantomData,
        }
    }
}

/// Prepares a buffer as the argument `A`.
///
/// # Safety
///
/// `A` must be a reference to a `TrustedBuffer`, and `buffer` must be valid as such a reference for
/// as long as the result lives.
unsafe fn prepare<A: Argument<P, Via>, P, Via>(
    buffer: NonNull<()>,
    stream: &CudaStream,
) -> Prepared<'_> {
    // SAFETY: the caller promises that the pointer is a valid `A`.
    let mut reference = unsafe { std::mem::transmute_copy::<NonNull<()>, A>(&buffer) };
    // SAFETY: the result borrows from the buffer and the stream, and not from the local reference.
    unsafe { std::mem::transmute::<Prepared<'_>, Prepared<'_>>(reference.prepare(stream)) }
}

impl<'a> Lender<'a> {
    /// Returns a lender if `B` is cudarc's slice of `T` or one of its views. This serves functions
    /// that take other buffers too.
    pub(crate) fn if_trusted<T, B>(buffer: &'a B) -> Option<Self> {
        let (id, buffer) = (id_without_lifetimes::<B>(), NonNull::from(buffer).cast());
        let shared: Prepare = if id == id_without_lifetimes::<CudaSlice<T>>() {
            prepare::<&CudaSlice<T>, *const c_void, via::Buffer<T, via::Same>>
        } else if id == id_without_lifetimes::<CudaView<T>>() {
            prepare::<&CudaView<T>, *const c_void, via::Buffer<T, via::Same>>
        } else if id == id_without_lifetimes::<CudaViewMut<T>>() {
            prepare::<&CudaViewMut<T>, *const c_void, via::Buffer<T, via::Same>>
        } else {
            return None;
        };
        Some(Self { buffer, shared, exclusive: None, borrow: PhantomData })
    }

    pub(crate) fn is_mutable(&self) -> bool {
        self.exclusive.is_some()
    }

    /// Reborrows the buffer as a `&`.
    pub(crate) fn as_shared(&self) -> Lender<'_> {
        Lender { exclusive: None, ..*self }
    }

    /// Reborrows the buffer with all the rights that this lender has.
    pub(crate) fn reborrow(&mut self) -> Lender<'_> {
        Lender { ..*self }
    }

    /// Prepares the buffer for a kernel that only reads it.
    #[inline]
    pub(crate) fn prepare_shared<'s>(&'s self, stream: &'s CudaStream) -> Prepared<'s> {
        // SAFETY: the function was stored with this pointer, whose buffer `self` keeps borrowed.
        unsafe { (self.shared)(self.buffer, stream) }
    }

    /// Prepares the buffer for a kernel that may write it, if it was lent as a `&mut`.
    #[inline]
    pub(crate) fn prepare<'s>(&'s mut self, stream: &'s CudaStream) -> Prepared<'s> {
        // SAFETY: the function was stored with this pointer. `exclusive` exists only for a `&mut`,
        // which `self` holds, and `self` is borrowed exclusively for `'s`.
        unsafe { self.exclusive.unwrap_or(self.shared)(self.buffer, stream) }
    }
}

impl fmt::Debug for Lender<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_mutable() { "&mut buffer" } else { "&buffer" })
    }
}
