//! The impls of [`Argument`] decide at compile time which Rust values fit which kernel parameters.

use crate::arguments::argument_type::size_fits;
use crate::arguments::borrow::Borrow;
use crate::arguments::element::{Element, UnsignedChar};
use crate::arguments::prepared::Prepared;
use crate::types::plain::Plain;
use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, DeviceRepr, PinnedHostSlice};
use std::marker::PhantomData;

/// Stands in a [`Kernel`](crate::Kernel)'s type for a parameter of `N` bytes whose type the build
/// could not read, such as a lambda.
///
/// The parameter takes any `DeviceRepr` value of that size.
#[derive(Clone, Copy, Debug)]
pub enum Bytes<const N: usize> {}

/// The null pointer, as an argument for any pointer parameter.
#[derive(Clone, Copy, Debug)]
pub struct Null;

/// A device address, as an argument for any pointer parameter.
///
/// Use it to pass memory that cudarc does not own. The type of the memory is not checked, and cudarc
/// does not order other streams around its use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawPtr(pub CUdeviceptr);

/// A value that can be passed for the kernel parameter `Param`. The compiler infers `Via`.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "a kernel parameter of type `{Param}` cannot take `{Self}`",
    label = "expected an argument for `{Param}`",
    note = "a number or generated type must have exactly the parameter's type; `*const T` takes `&buffer` and `*mut T` takes `&mut buffer`, of elements `T`",
    note = "a `*mut T` that the kernel only reads takes `read_only(&buffer)`, without the `&` if `buffer` is a reference already",
    note = "a `NameRef` struct is passed by value or as `&mut`",
    note = "a buffer behind an `Arc` or a second reference is passed as `&*buffer`, and an optional one as `option.as_ref()`",
    note = "`Bytes<N>` takes a `DeviceRepr` type; half and fp8 types need warpsmith's features `f16` and `f8`"
)]
pub trait Argument<Param, Via> {
    #[doc(hidden)]
    fn prepare<'a>(&'a mut self, stream: &'a CudaStream) -> Prepared<'a>;
}

/// These marker types name the ways in which an argument can fit its parameter. Each impl of
/// [`Argument`] has its own, so that no two impls overlap.
pub(crate) mod via {
    use super::PhantomData;

    pub struct Same;
    pub struct PointerSized;
    pub struct Char;
    pub struct Lanes;
    pub struct Handle;
    pub struct Pinned;
    /// This is the only marker that has a size. `check_size` reads the parameter's size from it.
    pub struct Struct<const N: usize>(#[allow(dead_code, reason = "kept for its size")] [u8; N]);
    pub struct Reference;
    pub struct Buffer<T, Via>(PhantomData<(T, Via)>);
    pub struct Optional<Via>(PhantomData<Via>);
    pub struct Address;
    pub struct RunTime;
    pub struct Fields<How = Same>(PhantomData<How>);
    pub struct Lent;
    pub struct Alias;
    pub struct ReadOnly<Via>(PhantomData<Via>);

    /// Marks the ways of passing a pointer. Only such an argument may be wrapped in an `Option`,
    /// whose `None` is the null pointer.
    pub trait Nullable {}
    impl<T, Via> Nullable for Buffer<T, Via> {}
    impl<Via> Nullable for Optional<Via> {}
    impl Nullable for Address {}
    impl<Via> Nullable for ReadOnly<Via> {}
    impl Nullable for Alias {}
}

/// Implements [`Argument`] once for each line of the shape
/// `[generics] Type as Param, Via => |argument, stream| prepared;`.
macro_rules! fits {
    ($([$($generics:tt)*] $type:ty as $param:ty, $via:ty => |$argument:pat_param, $stream:pat_param| $prepared:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Argument<$param, $via> for $type {
            #[inline]
            fn prepare<'a>(&'a mut self, $stream: &'a CudaStream) -> Prepared<'a> {
                let $argument = self;
                $prepared
            }
        }
    )*};
}
pub(crate) use fits;

/// Marks the parameter types that are pointers.
#[doc(hidden)]
pub trait Pointer {}
impl<T> Pointer for *const T {}
impl<T> Pointer for *mut T {}

fits! {
    [T: DeviceRepr] T as T, via::Same => |value, _| Prepared::borrowed(value);
    [] usize as u64, via::PointerSized => |value, _| Prepared::inline(*value as u64);
    [] isize as i64, via::PointerSized => |value, _| Prepared::inline(*value as i64);
    [] UnsignedChar as i8, via::Char => |value, _| Prepared::inline(*value);
    [T: DeviceRepr, const N: usize] T as Bytes<N>, via::Struct<N> => |value, _| Prepared::borrowed(value);
    [T: DeviceRepr, const N: usize] &T as Bytes<N>, via::Reference => |value, _| {
        const { assert!(size_fits(size_of::<T>(), N), "a struct passed by `&` differs in size from its parameter") };
        Prepared::borrowed(*value)
    };
    [T: Plain] &T as T, via::Reference => |value, _| Prepared::borrowed(*value);

    [E, T: Element<E>, B: DevicePtr<T>] &B as *const E, via::Buffer<T, via::Same> =>
        |buffer, stream| Prepared::buffer(&**buffer, stream);
    [E, T: Element<E>, B: DevicePtr<T>] &mut B as *const E, via::Buffer<T, via::Same> =>
        |buffer, stream| Prepared::buffer(&**buffer, stream);
    [E, T: Element<E>, B: DevicePtrMut<T>] &mut B as *mut E, via::Buffer<T, via::Same> =>
        |buffer, stream| Prepared::buffer_mut(&mut **buffer, stream);
    [E, T: Element<E>] &PinnedHostSlice<T> as *const E, via::Buffer<T, via::Pinned> =>
        |buffer, stream| Prepared::of_borrow(Borrow::pinned(buffer, false, stream));
    [E, T: Element<E>] &mut PinnedHostSlice<T> as *const E, via::Buffer<T, via::Pinned> =>
        |buffer, stream| Prepared::of_borrow(Borrow::pinned(buffer, false, stream));
    [E, T: Element<E>] &mut PinnedHostSlice<T> as *mut E, via::Buffer<T, via::Pinned> =>
        |buffer, stream| Prepared::of_borrow(Borrow::pinned(buffer, true, stream));

    [P: Pointer] Null as P, via::Address => |_, _| Prepared::address(0);
    [P: Pointer] RawPtr as P, via::Address => |pointer, _| Prepared::address(pointer.0);
    [P: Pointer, Via: via::Nullable, A: Argument<P, Via>] Option<A> as P, via::Optional<Via> =>
        |option, stream| match option {
            Some(argument) => argument.prepare(stream),
            None => Prepared::address(0),
        };
}
