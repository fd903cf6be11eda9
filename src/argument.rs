//! Which Rust values fit which kernel parameters.

use crate::dynamic::Given;
use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, DeviceRepr, SyncOnDrop};
use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;

/// In a [`Kernel`](crate::Kernel)'s type, a struct or enum parameter of `N` bytes.
#[derive(Clone, Copy, Debug)]
pub enum Bytes<const N: usize> {}

/// The null pointer, for any pointer parameter.
#[derive(Clone, Copy, Debug)]
pub struct Null;

/// A device address, for any pointer parameter: to pass one buffer twice, or memory that cudarc
/// does not own. Its type is not checked, and cudarc does not order other streams around its use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawPtr(pub CUdeviceptr);

/// A value that can be passed for the kernel parameter `Param`. The compiler infers `Via`.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "a kernel parameter of type `{Param}` cannot take `{Self}`",
    label = "expected an argument for `{Param}`",
    note = "a number must have exactly the parameter's type; `*const T` takes `&buffer` and `*mut T` takes `&mut buffer`, of elements `T`",
    note = "a buffer behind an `Arc` or a second reference is passed as `&*buffer`, and an optional one as `option.as_ref()`",
    note = "`Bytes<N>` takes a `DeviceRepr` type; half and fp8 types need warpsmith's features `f16` and `f8`"
)]
pub trait Argument<'a, Param, Via> {
    #[doc(hidden)]
    type Value;

    #[doc(hidden)]
    fn bind(self, stream: &'a CudaStream) -> Bound<'a, Self::Value>;
}

/// A type whose buffers a kernel may see as `E`: `E` itself, `usize` for `u64`, `isize` for `i64`,
/// and anything for `c_void`. The compiler infers `Via`.
#[doc(hidden)]
pub trait Element<E, Via> {}

/// The ways in which an argument can fit. Each impl has its own, so that none overlaps another.
pub(crate) mod via {
    use super::PhantomData;

    pub struct Same;
    pub struct PointerSized;
    pub struct Untyped;
    pub struct Struct<const N: usize>;
    pub struct Buffer<T, Via>(PhantomData<(T, Via)>);
    pub struct Optional<Via>(PhantomData<Via>);
    pub struct Address;
    pub struct RunTime;
}

#[doc(hidden)]
pub trait Route {
    const STRUCT_BYTES: Option<usize> = None;
}

impl Route for via::Same {}
impl Route for via::PointerSized {}
impl<T, Via> Route for via::Buffer<T, Via> {}
impl<Via> Route for via::Optional<Via> {}
impl Route for via::Address {}
impl Route for via::RunTime {}
impl<const N: usize> Route for via::Struct<N> {
    const STRUCT_BYTES: Option<usize> = Some(N);
}

/// Whether a value of `size` bytes suits a struct parameter. An empty C++ struct has one byte.
pub(crate) const fn fills(size: usize, parameter: usize) -> bool {
    size == parameter || size == 0 && parameter == 1
}

/// An argument that is ready for the driver.
#[doc(hidden)]
pub struct Bound<'a, Value> {
    pub(crate) value: Value,
    /// Dropped after the launch, it records the buffer's use for other streams.
    #[allow(dead_code, reason = "kept for its `Drop`")]
    pub(crate) guard: Option<SyncOnDrop<'a>>,
    /// What it is, unless the compiler has checked that already.
    pub(crate) given: Option<Given>,
}

#[doc(hidden)]
pub struct Raw<'a> {
    pub(crate) pointer: *mut c_void,
    pub(crate) given: Option<Given>,
    bound: PhantomData<&'a mut ()>,
}

impl<'a, Value> Bound<'a, Value> {
    #[inline]
    pub(crate) fn plain(value: Value) -> Self {
        Self { value, guard: None, given: None }
    }

    #[inline]
    pub fn raw(&mut self) -> Raw<'_> {
        // The driver reads one byte for an empty struct.
        let pointer = if size_of::<Value>() == 0 {
            std::ptr::from_ref(&0_u8).cast_mut().cast()
        } else {
            (&raw mut self.value).cast()
        };
        Raw { pointer, given: self.given, bound: PhantomData }
    }
}

impl<T: DeviceRepr> Bound<'_, ManuallyDrop<T>> {
    #[inline]
    pub(crate) fn copy_of(value: &T) -> Self {
        // SAFETY: the copy is never dropped or used as a `T`; the driver only reads its bytes.
        Self::plain(ManuallyDrop::new(unsafe { std::ptr::read(value) }))
    }
}

impl<'a> Bound<'a, CUdeviceptr> {
    #[inline]
    pub(crate) fn buffer((value, guard): (CUdeviceptr, SyncOnDrop<'a>)) -> Self {
        Self { value, guard: Some(guard), given: None }
    }
}

/// One impl of [`Argument`]: `[generics] Type as Param, Via => Value, |argument, stream| bound`.
macro_rules! fits {
    ($([$($generics:tt)*] $type:ty as $param:ty, $via:ty => $value:ty, |$argument:pat_param, $stream:pat_param| $bound:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<'a, $($generics)*> Argument<'a, $param, $via> for $type {
            type Value = $value;

            #[inline]
            fn bind(self, $stream: &'a CudaStream) -> Bound<'a, $value> {
                let $argument = self;
                $bound
            }
        }
    )*};
}
pub(crate) use fits;

#[doc(hidden)]
pub trait Pointer {}
impl<T> Pointer for *const T {}
impl<T> Pointer for *mut T {}

fits! {
    [T: DeviceRepr] T as T, via::Same => T, |value, _| Bound::plain(value);
    [] usize as u64, via::PointerSized => u64, |value, _| Bound::plain(value as u64);
    [] isize as i64, via::PointerSized => i64, |value, _| Bound::plain(value as i64);
    [T: DeviceRepr, const N: usize] T as Bytes<N>, via::Struct<N> => T, |value, _| Bound::plain(value);
    [T: DeviceRepr, const N: usize] &T as Bytes<N>, via::Address => ManuallyDrop<T>, |value, _| {
        const { assert!(fills(size_of::<T>(), N), "a struct passed by `&` differs in size from its parameter") };
        Bound::copy_of(value)
    };

    [E, Via, T: Element<E, Via>, B: DevicePtr<T>] &'a B as *const E, via::Buffer<T, Via> => CUdeviceptr,
        |buffer, stream| Bound::buffer(buffer.device_ptr(stream));
    [E, Via, T: Element<E, Via>, B: DevicePtr<T>] &'a mut B as *const E, via::Buffer<T, Via> => CUdeviceptr,
        |buffer, stream| Bound::buffer(B::device_ptr(buffer, stream));
    [E, Via, T: Element<E, Via>, B: DevicePtrMut<T>] &'a mut B as *mut E, via::Buffer<T, Via> => CUdeviceptr,
        |buffer, stream| Bound::buffer(buffer.device_ptr_mut(stream));

    [P: Pointer] Null as P, via::Address => CUdeviceptr, |_, _| Bound::plain(0);
    [P: Pointer] RawPtr as P, via::Address => CUdeviceptr, |pointer, _| Bound::plain(pointer.0);
    [P: Pointer, Via, A: Argument<'a, P, Via, Value = CUdeviceptr>] Option<A> as P, via::Optional<Via> => CUdeviceptr,
        |option, stream| option.map_or(Bound::plain(0), |some| some.bind(stream));
}

impl<T> Element<T, via::Same> for T {}
impl<T> Element<c_void, via::Untyped> for T {}
impl Element<u64, via::PointerSized> for usize {}
impl Element<i64, via::PointerSized> for isize {}

/// A generic function moves a `&mut` that it is given, while a method call reborrows it. So
/// `launch!` passes variables through one of these methods, and a launch works in a loop.
#[doc(hidden)]
pub mod passing {
    use cudarc::driver::{CudaSlice, CudaView, CudaViewMut, DeviceRepr};

    pub trait Reborrow {
        #[inline]
        fn __warpsmith_pass(&mut self) -> &mut Self {
            self
        }
    }
    impl<T: ?Sized> Reborrow for T {}

    pub trait PassValue: Sized {
        #[inline]
        fn __warpsmith_pass(self) -> Self {
            self
        }
    }
    impl<T: DeviceRepr> PassValue for T {}

    pub trait PassOther: Sized {
        #[inline]
        fn __warpsmith_pass(self) -> Self {
            self
        }
    }
    impl<T: ?Sized> PassOther for &T {}
    impl<T> PassOther for Option<T> {}
    impl PassOther for super::Null {}
    impl PassOther for super::RawPtr {}
    impl PassOther for crate::DynArg<'_> {}
    // These fit no parameter. They are here so that a forgotten `&` is an error that says so.
    impl<T> PassOther for CudaSlice<T> {}
    impl<T> PassOther for CudaView<'_, T> {}
    impl<T> PassOther for CudaViewMut<'_, T> {}
    impl<T> PassOther for Vec<T> {}
}
