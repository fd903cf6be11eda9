//! This module decides for each argument whether passing it needs `unsafe`.
//!
//! A guarded kernel takes every argument that its original takes. One that a safe launch cannot
//! take makes the launch an `unsafe` one of the original kernel. No trait bound can tell the two
//! apart, since Rust has no negative bounds. So `launch!` wraps each argument in an [`Offer`], and
//! calls a method that has several definitions. rustc takes the first whose bounds hold, [in this
//! order](https://doc.rust-lang.org/reference/expressions/method-call-expr.html):
//!
//! | Receiver | Defined by | For | Is |
//! |---|---|---|---|
//! | `self` | A trait | A plain struct, tensor map or handle that [`HoldsReferences`] | `unsafe` |
//! | `self` | [`PreferBytes`] | A buffer of bytes that [`Suits`] the kernel, for a pointer to bytes | Safe |
//! | `&self` | `Offer` | An argument that [`Suits`] the kernel | Safe |
//! | `&self` | Two traits | A `&mut` buffer of cudarc's whose elements are not `AnyBits` | `unsafe` |
//! | `&mut self` | A trait | Any other argument | `unsafe` |
//!
//! Soundness does not depend on that order: the safe methods have the bound `Suits`, and the
//! guards stay on unless an `unsafe` method was called. As in `permit`, the path of each `unsafe`
//! method is the text of rustc's error.
//!
//! The argument's own type rules out one of the first two. So they are not ambiguous even if the
//! kernel's type is unknown, as it is after an error in its source.

use super::permit::Permit;
use super::signature::Position;
use crate::arguments::prepared::Prepared;
use crate::arguments::typed::{Argument, via};
use crate::check::SizeCheck;
use crate::guards::safety::Suits;
use crate::resources::TensorMap;
use crate::types::handle::{SurfaceHandle, TextureHandle};
use cudarc::driver::{CudaStream, sys};
use std::cell::Cell;
use std::marker::PhantomData;

/// The launch to which an argument is offered. Passing this by value spares rustc from
/// checking two more borrows for each argument.
#[doc(hidden)]
pub struct Recipient<'a, Safety> {
    pub permit: &'a Permit<Safety>,
    pub stream: &'a CudaStream,
}

impl<Safety> Clone for Recipient<'_, Safety> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Safety> Copy for Recipient<'_, Safety> {}

/// An argument of type `A` that fits its parameter `P` by `Via`, and has yet to be prepared.
#[doc(hidden)]
pub struct Offer<'a, Safety, P, A, Via> {
    /// The cell lets a method take the argument through `&self`.
    argument: Cell<Option<&'a mut A>>,
    /// This is [`Argument::prepare`]. The methods call it through this pointer, so that they need
    /// not repeat that bound, and a wrong argument gets only one error.
    prepare: fn(&'a mut A, &'a CudaStream) -> Prepared<'a>,
    launch: Recipient<'a, Safety>,
    types: PhantomData<fn(P, Via)>,
}

/// Matches one argument with its slot. `launch!` wraps the argument in a tuple, so that it is
/// always a temporary that can be borrowed mutably, even if it is an immutable variable.
#[doc(hidden)]
#[inline]
pub fn offer<'a, P, RunTime, Via, Safety, A: Argument<P, Via>>(
    launch: Recipient<'a, Safety>,
    _: Position<P, RunTime>,
    (argument,): &'a mut (A,),
    _: SizeCheck<A, Via>,
) -> Offer<'a, Safety, P, A, Via> {
    let argument = Cell::new(Some(argument));
    Offer { argument, prepare: A::prepare, launch, types: PhantomData }
}

impl<'a, Safety, P, A, Via> Offer<'a, Safety, P, A, Via> {
    #[inline]
    fn take(&self) -> &'a mut A {
        self.argument.take().expect("`launch!` prepares an argument once")
    }

    #[inline]
    fn prepare_without_guards(&self) -> Prepared<'a> {
        self.launch.permit.waives_guards.set(true);
        (self.prepare)(self.take(), self.launch.stream)
    }
}

impl<'a, Safety, P, A: Suits<Safety, Via>, Via> Offer<'a, Safety, P, A, Via> {
    #[inline]
    pub fn __warpsmith_take(&self) -> Prepared<'a> {
        let argument = self.take();
        if A::would_spoil_capture(argument, self.launch.stream) {
            return Prepared::skipped_for_capture();
        }
        A::mark((self.prepare)(argument, self.launch.stream))
    }
}

/// Infers the elements of a buffer for a pointer to bytes. Such a pointer takes any buffer, so one
/// that is made from integer literals would otherwise become a buffer of `i32`.
#[doc(hidden)]
pub trait PreferBytes<'a> {
    fn __warpsmith_take(self) -> Prepared<'a>;
}

macro_rules! prefer_bytes {
    ($($byte:ty),*) => {$(
        prefer_bytes!(@ *const $byte, via::Buffer<$byte, via::Same>);
        prefer_bytes!(@ *mut $byte, via::Buffer<$byte, via::Same>);
    )*};
    (@ $param:ty, $buffer:ty) => {
        prefer_bytes!(@ $param: $buffer, via::Optional<$buffer>, via::ReadOnly<$buffer>);
    };
    (@ $param:ty: $($via:ty),*) => {$(
        impl<'a, Safety, A> PreferBytes<'a> for Offer<'a, Safety, $param, A, $via>
        where
            A: Argument<$param, $via> + Suits<Safety, $via>,
        {
            #[inline]
            fn __warpsmith_take(self) -> Prepared<'a> {
                Self::__warpsmith_take(&self)
            }
        }
    )*};
}
prefer_bytes!(u8, i8);

/// Marks a type that is or holds a pointer, tensor map, texture or surface. A value of
/// such a type borrows nothing, so a safe launch takes its borrowing form instead.
#[doc(hidden)]
pub trait HoldsReferences {}
impl HoldsReferences for TensorMap {}
impl HoldsReferences for TextureHandle {}
impl HoldsReferences for SurfaceHandle {}
impl HoldsReferences for sys::CUtensorMap {}
impl<T: HoldsReferences> HoldsReferences for &T {}

/// Marks the ways of passing a value as it is.
#[doc(hidden)]
pub trait Bare {}
impl Bare for via::Same {}
impl Bare for via::Reference {}
impl Bare for via::Handle {}

/// Each trait's path is the text of an error. The contract of each method is that of
/// [`launch!`](crate::launch!).
#[doc(hidden)]
#[allow(non_camel_case_types, clippy::missing_safety_doc)]
pub mod this_argument_needs_unsafe_since {
    use super::{Bare, HoldsReferences, Offer, Prepared};
    use crate::arguments::dynamic::Dynamic;
    use crate::guards::safety::Guarded;
    use cudarc::driver::{CudaSlice, CudaViewMut, PinnedHostSlice, UnifiedSlice, UnifiedViewMut};

    pub trait it_does_not_borrow_what_it_points_to__pass_the_Ref_form<'a> {
        unsafe fn __warpsmith_take(self) -> Prepared<'a>;
    }

    impl<'a, P: HoldsReferences, A: HoldsReferences, Via: Bare>
        it_does_not_borrow_what_it_points_to__pass_the_Ref_form<'a>
        for Offer<'a, Guarded, P, A, Via>
    {
        #[inline]
        unsafe fn __warpsmith_take(self) -> Prepared<'a> {
            self.prepare_without_guards()
        }
    }

    pub trait the_kernel_could_leave_any_bits_in_it__use_u8_for_bool_or_implement_AnyBits<'a> {
        unsafe fn __warpsmith_take(&self) -> Prepared<'a>;
    }

    pub trait the_kernel_only_reads_it__pass_a_shared_reference<'a> {
        unsafe fn __warpsmith_take(&self) -> Prepared<'a>;
    }

    /// Implements the trait `$reason` for each `&mut` buffer of cudarc's, and for an `Option` of one.
    macro_rules! for_mutable_buffers {
        ($reason:ident, $generics:tt $param:ty) => {
            for_mutable_buffers!($reason, $generics $param:
                CudaSlice<T>, CudaViewMut<'_, T>, UnifiedSlice<T>, UnifiedViewMut<'_, T>, PinnedHostSlice<T>);
        };
        ($reason:ident, $generics:tt $param:ty: $($buffer:ty),*) => {$(
            for_mutable_buffers!($reason, $generics $param => &mut $buffer);
            for_mutable_buffers!($reason, $generics $param => Option<&mut $buffer>);
        )*};
        ($reason:ident, [$($element:ident)?] $param:ty => $argument:ty) => {
            impl<'a, T, Via, $($element)?> $reason<'a> for Offer<'a, Guarded, $param, $argument, Via> {
                #[inline]
                unsafe fn __warpsmith_take(&self) -> Prepared<'a> {
                    self.prepare_without_guards()
                }
            }
        };
    }
    use the_kernel_could_leave_any_bits_in_it__use_u8_for_bool_or_implement_AnyBits as IsWritten;
    for_mutable_buffers!(IsWritten, [E] *mut E);
    for_mutable_buffers!(IsWritten, [] Dynamic);
    for_mutable_buffers!(the_kernel_only_reads_it__pass_a_shared_reference, [E] *const E);

    pub trait its_length_or_type_is_not_certain__pass_a_CudaSlice_or_a_view_of_one<'a> {
        unsafe fn __warpsmith_take(&mut self) -> Prepared<'a>;
    }

    impl<'a, P, A, Via> its_length_or_type_is_not_certain__pass_a_CudaSlice_or_a_view_of_one<'a>
        for Offer<'a, Guarded, P, A, Via>
    {
        #[inline]
        unsafe fn __warpsmith_take(&mut self) -> Prepared<'a> {
            self.prepare_without_guards()
        }
    }
}
