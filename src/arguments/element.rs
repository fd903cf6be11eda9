//! [`Element`] decides at compile time which buffers a pointer takes. `ArgumentType::fits` and
//! `Exact::takes` apply the same rules at run time.

use std::ffi::{c_char, c_void};

/// This is `u8` where `c_char` is unsigned, as on Arm, and otherwise a type without values. A C++
/// `char` is `i8` in a kernel's type on every platform, so an unsigned `c_char` needs impls of its
/// own.
pub(crate) type UnsignedChar = <c_char as CharType>::IfUnsigned;

#[doc(hidden)]
pub trait CharType {
    type IfUnsigned;
}
impl CharType for u8 {
    type IfUnsigned = u8;
}
impl CharType for i8 {
    type IfUnsigned = std::convert::Infallible;
}

/// An element type whose buffers can be passed for a pointer to `E`. Every `E` takes itself, and
/// [`AlsoTakes`] lists what else it takes.
#[doc(hidden)]
pub trait Element<E, Rules = OfKernels> {}

/// The rules for a kernel's parameters and their fields.
#[doc(hidden)]
pub enum OfKernels {}

/// The rules of [`OfKernels`], except that a pointer to bytes takes only bytes. They are for host
/// functions and plain pointers, where a buffer of integer literals would otherwise become one of
/// `i32`. `launch!` prevents that in another way.
#[doc(hidden)]
pub enum Narrow {}

/// Says that a pointer to `Self` also takes a buffer of `T`.
#[doc(hidden)]
pub trait AlsoTakes<T, Rules> {}

impl<T, Rules> AlsoTakes<T, Rules> for c_void {}
impl<T> AlsoTakes<T, OfKernels> for u8 {}
impl<T> AlsoTakes<T, OfKernels> for i8 {}
impl AlsoTakes<UnsignedChar, Narrow> for i8 {}
impl<Rules> AlsoTakes<u8, Rules> for bool {}
impl<Rules> AlsoTakes<usize, Rules> for u64 {}
impl<Rules> AlsoTakes<isize, Rules> for i64 {}

/// Joins the two ways in which `E` takes `T`. A `u8` takes `u8` in both ways, so Rust refuses them as
/// two impls. But `dyn Takes<E, E, _>` implements `Takes<E, E, _>` without any impl, which leaves
/// only the other way to be written.
#[doc(hidden)]
pub trait Takes<E, T, Rules> {}

impl<Any: ?Sized, E: AlsoTakes<T, Rules>, T, Rules> Takes<E, T, Rules> for Any {}

impl<E, T, Rules> Element<E, Rules> for T where dyn Takes<E, E, Rules>: Takes<E, T, Rules> {}
