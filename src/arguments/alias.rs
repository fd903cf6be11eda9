//! [`SameAs`] and [`read_only`] pass a buffer where Rust's borrows would not allow the `&mut` that
//! the parameter asks for.
//!
//! # Why this is sound
//!
//! Neither gives a kernel a right that a borrow of the launch lacks. `read_only` is prepared as the
//! `&` that it holds, so its bounds allow no write. `SameAs` borrows nothing, and gets the address
//! and at most the bounds of an argument that the launch checks and orders in any case.

use crate::arguments::argument_type::ArgumentType;
use crate::arguments::dynamic::{DynArg, Dynamic};
use crate::arguments::list::{Item, Listed, listed};
use crate::arguments::passing::PassOther;
use crate::arguments::prepared::{Grant, Prepared};
use crate::arguments::typed::{Argument, Pointer, fits, via};
use crate::guards::safety::Trusted;
use cudarc::driver::{CudaStream, DevicePtr};

/// An argument that is the same buffer as another argument of the launch. Parameters count from 0.
///
/// ```no_run
/// # use warpsmith::{Guarded, Kernel, SameAs, cudarc::driver::{CudaSlice, CudaStream}, launch};
/// # fn run(saxpy: Kernel<(i32, f32, *const f32, *mut f32), Guarded>, mut y: CudaSlice<f32>,
/// # stream: &CudaStream) -> Result<(), warpsmith::Error> {
/// launch!(saxpy<<<4, 256, 0, stream>>>(1000, 2.0, SameAs(3), &mut y))?; // y = 2 * y + y
/// # Ok(()) }
/// ```
///
/// If the kernel writes the buffer, pass `&mut` for a parameter that writes it, and `SameAs` for the
/// others. Both parameters must point to the same type, unless one takes any buffer or is a vector
/// of the other's type. The other argument may not be a `SameAs` itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SameAs(pub usize);

impl SameAs {
    #[inline]
    fn prepared(self) -> Prepared<'static> {
        Prepared::address(0).granting(Grant::SameAs(self.0))
    }
}

/// Passes a buffer for a `T*` through which the kernel only reads, as an argument or as a field.
///
/// In a guarded kernel, a write through that pointer is an overrun. For any other kernel, the caller
/// of the `unsafe` launch must ensure that there is none.
///
/// ```no_run
/// # use warpsmith::{Guarded, Kernel, cudarc::driver::{CudaSlice, CudaStream}, launch, read_only};
/// # fn run(copy: Kernel<(*mut f32, *mut f32), Guarded>, x: CudaSlice<f32>, mut y: CudaSlice<f32>,
/// # stream: &CudaStream) -> Result<(), warpsmith::Error> {
/// // __global__ void copy(float* from, float* to)
/// launch!(copy<<<4, 256, 0, stream>>>(read_only(&x), &mut y))?;
/// # Ok(()) }
/// ```
#[inline]
pub fn read_only<B>(buffer: &B) -> ReadOnly<'_, B> {
    ReadOnly(buffer)
}

/// The result of [`read_only`].
#[derive(Debug)]
pub struct ReadOnly<'a, B>(pub(crate) &'a B);

impl<B> Clone for ReadOnly<'_, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<B> Copy for ReadOnly<'_, B> {}

impl PassOther for SameAs {}
impl<B> PassOther for ReadOnly<'_, B> {}

fits! {
    [P: Pointer] SameAs as P, via::Alias => |alias, _| alias.prepared();
    [] SameAs as Dynamic, via::Alias => |alias, _| alias.prepared().checked_as(ArgumentType::Address);
}

/// The parameter as which the buffer of a [`ReadOnly`] is prepared.
#[doc(hidden)]
pub trait ForReading {
    type Param;
}
impl<E> ForReading for *const E {
    type Param = *const E;
}
impl<E> ForReading for *mut E {
    type Param = *const E;
}
impl ForReading for Dynamic {
    type Param = Self;
}

#[diagnostic::do_not_recommend]
impl<'b, B, P: ForReading, Via: via::Nullable> Argument<P, via::ReadOnly<Via>> for ReadOnly<'b, B>
where
    &'b B: Argument<P::Param, Via>,
{
    #[inline]
    fn prepare<'a>(&'a mut self, stream: &'a CudaStream) -> Prepared<'a> {
        self.0.prepare(stream).granting(Grant::ReadOnly)
    }
}

impl Trusted<via::Alias> for SameAs {}

impl<'b, B, Via> Trusted<via::ReadOnly<Via>> for ReadOnly<'b, B>
where
    &'b B: Trusted<Via>,
{
    #[inline]
    fn waits_for_events(&self, stream: &CudaStream) -> bool {
        <&B as Trusted<Via>>::waits_for_events(&self.0, stream)
    }
}

impl<'a> DynArg<'a> {
    /// The counterpart of [`SameAs`].
    pub fn same_as(index: usize) -> Self {
        Self::address(0).granting(Grant::SameAs(index))
    }

    /// The counterpart of [`read_only`].
    pub fn read_only<T: 'static, B: DevicePtr<T> + Sync>(buffer: &'a B) -> Self {
        Self::buffer(buffer).granting(Grant::ReadOnly)
    }
}

listed! {
    ['a] SameAs, via::Alias => |alias| DynArg::same_as(alias.0).into_item();
    ['a, T: 'static, B: DevicePtr<T> + Sync] ReadOnly<'a, B>, via::ReadOnly<via::Buffer<T, via::RunTime>> =>
        |buffer| DynArg::read_only(buffer.0).into_item();
}
