//! These are the typed device addresses that stand for pointers inside structs, buffers and
//! variables.

use crate::arguments::element::{Element, Narrow};
use crate::arguments::typed::RawPtr;
use crate::types::plain::plain;
use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{DevicePtr, DevicePtrMut};
use std::fmt;
use std::marker::PhantomData;

macro_rules! pointers {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        ///
        /// The pointer does not borrow its buffer. Keep the buffer alive while a kernel can use the
        /// address, and order other streams around that use yourself. The struct's `NameRef` form
        /// does both for you.
        #[repr(transparent)]
        pub struct $name<T>(CUdeviceptr, PhantomData<fn() -> T>);

        impl<T> $name<T> {
            /// The null pointer, which is also the default.
            pub const NULL: Self = Self::from_address(0);

            /// Makes a pointer from any device address. The type of the memory there is not
            /// checked.
            pub const fn from_address(address: CUdeviceptr) -> Self {
                Self(address, PhantomData)
            }

            /// Returns the device address.
            pub const fn address(self) -> CUdeviceptr {
                self.0
            }
        }

        impl<T> Clone for $name<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $name<T> {}

        impl<T> Default for $name<T> {
            fn default() -> Self {
                Self::NULL
            }
        }

        impl<T> PartialEq for $name<T> {
            fn eq(&self, other: &Self) -> bool {
                self.0 == other.0
            }
        }

        impl<T> Eq for $name<T> {}

        impl<T> fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{:#x}", self.0)
            }
        }

        impl<T> From<RawPtr> for $name<T> {
            fn from(pointer: RawPtr) -> Self {
                Self::from_address(pointer.0)
            }
        }

        impl<T> From<$name<T>> for RawPtr {
            fn from(pointer: $name<T>) -> Self {
                Self(pointer.0)
            }
        }

        plain!([T: 'static] $name<T>;);
    )*};
}

pointers! {
    /// A `const T*` on the GPU, as a struct's field holds it.
    ///
    /// ```no_run
    /// # fn run(x: &warpsmith::cudarc::driver::CudaSlice<f32>) {
    /// let input: warpsmith::ConstPtr<f32> = x.into();
    /// # }
    /// ```
    ConstPtr
    /// A `T*` on the GPU, as a struct's field holds it.
    ///
    /// ```no_run
    /// # fn run(y: &mut warpsmith::cudarc::driver::CudaSlice<f32>) {
    /// let output: warpsmith::MutPtr<f32> = y.into();
    /// # }
    /// ```
    MutPtr
}

impl<T> ConstPtr<T> {
    /// Points to the start of a buffer.
    ///
    /// A pointer to `c_void` takes a buffer of any type, and a pointer to a vector also takes a
    /// buffer of its components.
    pub fn new<E: Element<T, Narrow>>(buffer: &impl DevicePtr<E>) -> Self {
        Self::from_address(buffer.device_ptr(buffer.stream()).0)
    }
}

impl<T> MutPtr<T> {
    /// Points to the start of a buffer.
    ///
    /// A pointer to `c_void` takes a buffer of any type, and a pointer to a vector also takes a
    /// buffer of its components.
    pub fn new<E: Element<T, Narrow>>(buffer: &mut impl DevicePtrMut<E>) -> Self {
        let stream = buffer.stream().clone();
        Self::from_address(buffer.device_ptr_mut(&stream).0)
    }
}

impl<T, B: DevicePtr<T>> From<&B> for ConstPtr<T> {
    fn from(buffer: &B) -> Self {
        Self::new::<T>(buffer)
    }
}

impl<T, B: DevicePtrMut<T>> From<&mut B> for MutPtr<T> {
    fn from(buffer: &mut B) -> Self {
        Self::new::<T>(buffer)
    }
}

impl<T> From<MutPtr<T>> for ConstPtr<T> {
    fn from(pointer: MutPtr<T>) -> Self {
        Self::from_address(pointer.0)
    }
}
