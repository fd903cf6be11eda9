//! A generic function moves a `&mut` that it is given, while a method call reborrows it. So
//! `launch!` passes variables through one of these methods, and a launch works in a loop.

use crate::argument::{Null, RawPtr};
use crate::dynamic::DynArg;
use cudarc::driver::{CudaSlice, CudaView, CudaViewMut, DeviceRepr};

#[doc(hidden)]
pub trait Reborrow {
    #[inline]
    fn __warpsmith_pass(&mut self) -> &mut Self {
        self
    }
}
impl<T: ?Sized> Reborrow for T {}

#[doc(hidden)]
pub trait PassValue: Sized {
    #[inline]
    fn __warpsmith_pass(self) -> Self {
        self
    }
}
impl<T: DeviceRepr> PassValue for T {}

#[doc(hidden)]
pub trait PassOther: Sized {
    #[inline]
    fn __warpsmith_pass(self) -> Self {
        self
    }
}
impl<T: ?Sized> PassOther for &T {}
impl<T> PassOther for Option<T> {}
impl PassOther for Null {}
impl PassOther for RawPtr {}
impl PassOther for DynArg<'_> {}
// These fit no parameter. They are here so that a forgotten `&` is an error that says so.
impl<T> PassOther for CudaSlice<T> {}
impl<T> PassOther for CudaView<'_, T> {}
impl<T> PassOther for CudaViewMut<'_, T> {}
impl<T> PassOther for Vec<T> {}
