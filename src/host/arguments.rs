//! These traits decide which Rust values fit the pointers and streams of a host function.

use crate::arguments::alias::ReadOnly;
use crate::arguments::element::{Element, Narrow};
use crate::arguments::prepared::Prepared;
use crate::arguments::typed::{Null, Pointer, RawPtr, via};
use cudarc::driver::sys::CUstream;
use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut};
use std::ffi::c_void;
use std::sync::Arc;

/// A value that can be passed for a host function's pointer `P`. The compiler infers `Via`.
#[diagnostic::on_unimplemented(
    message = "a parameter of type `{P}` cannot take `{Self}`",
    note = "`*const T` takes `&buffer` and `*mut T` takes `&mut buffer`, of elements `T`; both take a raw pointer, `Null` or `RawPtr`"
)]
pub trait HostPointer<P, Via> {
    /// The alignment that a buffer's address must have for this parameter.
    const ALIGN: u64 = 1;

    /// Returns the buffer's own stream, if the value is a buffer.
    fn owner(&self) -> Option<&Arc<CudaStream>> {
        None
    }

    /// Prepares the value for the call. `stream` is always `Some` if any argument of the call has
    /// an [`owner`](Self::owner).
    fn prepare<'a>(&'a mut self, stream: Option<&'a CudaStream>) -> Prepared<'a>;
}

macro_rules! buffers {
    ($($bound:ident: $type:ty as $param:ty => |$buffer:ident, $stream:ident| $prepared:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<E, T: Element<E, Narrow>, B: $bound<T>> HostPointer<$param, via::Buffer<T, via::Same>> for $type {
            const ALIGN: u64 = align_of::<E>() as u64;

            fn owner(&self) -> Option<&Arc<CudaStream>> {
                Some(self.stream())
            }

            fn prepare<'a>(&'a mut self, stream: Option<&'a CudaStream>) -> Prepared<'a> {
                let $buffer = self;
                let Some($stream) = stream else { return Prepared::address(0) };
                $prepared
            }
        }
    )*};
}

buffers! {
    DevicePtr: &B as *const E => |buffer, stream| Prepared::buffer(&**buffer, stream);
    DevicePtr: &mut B as *const E => |buffer, stream| Prepared::buffer(&**buffer, stream);
    DevicePtrMut: &mut B as *mut E => |buffer, stream| Prepared::buffer_mut(&mut **buffer, stream);
}

#[diagnostic::do_not_recommend]
impl<'b, E, Via, B> HostPointer<*mut E, via::ReadOnly<Via>> for ReadOnly<'b, B>
where
    &'b B: HostPointer<*const E, Via>,
{
    const ALIGN: u64 = <&B>::ALIGN;

    fn owner(&self) -> Option<&Arc<CudaStream>> {
        self.0.owner()
    }

    fn prepare<'a>(&'a mut self, stream: Option<&'a CudaStream>) -> Prepared<'a> {
        self.0.prepare(stream)
    }
}

macro_rules! addresses {
    ($([$($generics:tt)*] $type:ty as $param:ty => |$argument:pat_param| $address:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> HostPointer<$param, via::Address> for $type {
            fn prepare<'a>(&'a mut self, _: Option<&'a CudaStream>) -> Prepared<'a> {
                let $argument = *self;
                Prepared::address($address)
            }
        }
    )*};
}

addresses! {
    [P: Pointer] Null as P => |_| 0;
    [P: Pointer] RawPtr as P => |pointer| pointer.0;
    [T] *const T as *const T => |pointer| pointer.expose_provenance() as u64;
    [T] *mut T as *const T => |pointer| pointer.expose_provenance() as u64;
    [T] *mut T as *mut T => |pointer| pointer.expose_provenance() as u64;
}

#[diagnostic::do_not_recommend]
impl<P, Via: via::Nullable, A: HostPointer<P, Via>> HostPointer<P, via::Optional<Via>>
    for Option<A>
{
    const ALIGN: u64 = A::ALIGN;

    fn owner(&self) -> Option<&Arc<CudaStream>> {
        self.as_ref()?.owner()
    }

    fn prepare<'a>(&'a mut self, stream: Option<&'a CudaStream>) -> Prepared<'a> {
        match self {
            Some(argument) => argument.prepare(stream),
            None => Prepared::address(0),
        }
    }
}

/// A value that can be passed for a stream, which the function declares as `Raw`.
#[diagnostic::on_unimplemented(
    message = "a stream parameter of type `{Raw}` cannot take `{Self}`",
    note = "pass `&stream`, or a raw handle of the parameter's own type"
)]
pub trait HostStream<Raw> {
    /// Returns cudarc's stream, or `None` if the value is a raw handle.
    fn stream(&self) -> Option<&CudaStream>;

    fn raw(&self) -> Raw;
}

macro_rules! streams {
    ($($raw:ty),*) => {$(
        impl HostStream<$raw> for $raw {
            fn stream(&self) -> Option<&CudaStream> {
                None
            }

            fn raw(&self) -> $raw {
                *self
            }
        }

        streams!(@ $raw: &CudaStream, &&CudaStream, &Arc<CudaStream>, &&Arc<CudaStream>);
    )*};
    (@ $raw:ty: $($reference:ty),*) => {$(
        impl HostStream<$raw> for $reference {
            fn stream(&self) -> Option<&CudaStream> {
                Some(self)
            }

            fn raw(&self) -> $raw {
                self.cu_stream() as $raw
            }
        }
    )*};
}

streams!(CUstream, *mut c_void, i64, u64);
