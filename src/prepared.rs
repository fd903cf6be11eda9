//! An argument on its way to the driver, with its type erased.
//!
//! It has no destructor and no type parameter, which keeps a launch cheap for rustc to check.

use crate::dynamic::Given;
use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, DeviceRepr, SyncOnDrop};
use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::{MaybeUninit, transmute};
use std::ptr;

/// Room for any number, vector or address.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Inline(MaybeUninit<[u8; 16]>);

impl Inline {
    #[inline]
    fn new<T>(value: T) -> Self {
        const {
            assert!(
                size_of::<T>() <= 16,
                "a DynArg holds at most 16 bytes; pass a larger struct as it is"
            )
        };
        let mut inline = Self(MaybeUninit::zeroed());
        // SAFETY: the value fits, as asserted, and the write does not need alignment.
        unsafe { inline.0.as_mut_ptr().cast::<T>().write_unaligned(value) };
        inline
    }
}

/// Takes a buffer of the type that it was made for, which must stay borrowed as long as the stream.
type Locate = for<'s> unsafe fn(*mut (), &'s CudaStream) -> (CUdeviceptr, SyncOnDrop<'s>);

#[derive(Clone, Copy)]
enum Payload {
    Inline(Inline),
    /// A value that lies in the caller's memory.
    Borrowed(*const c_void),
    Buffer(*mut (), Locate),
}

#[doc(hidden)]
pub struct Prepared<'a> {
    payload: Payload,
    /// What it is, unless the compiler has checked that already.
    pub(crate) given: Option<Given>,
    borrow: PhantomData<&'a mut ()>,
}

impl<'a> Prepared<'a> {
    #[inline]
    fn new(payload: Payload) -> Self {
        Self { payload, given: None, borrow: PhantomData }
    }

    #[inline]
    pub(crate) fn inline<T>(value: T) -> Self {
        Self::new(Payload::Inline(Inline::new(value)))
    }

    #[inline]
    pub(crate) fn address(address: CUdeviceptr) -> Self {
        Self::inline(address)
    }

    #[inline]
    pub(crate) fn borrowed<T: DeviceRepr>(value: &'a T) -> Self {
        // The driver reads one byte for an empty struct.
        if size_of::<T>() == 0 {
            return Self::inline(0_u8);
        }
        Self::new(Payload::Borrowed(ptr::from_ref(value).cast()))
    }

    #[inline]
    pub(crate) fn buffer<T, B: DevicePtr<T>>(buffer: &'a B) -> Self {
        #[inline]
        unsafe fn locate<T, B: DevicePtr<T>>(
            buffer: *mut (),
            stream: &CudaStream,
        ) -> (CUdeviceptr, SyncOnDrop<'_>) {
            // SAFETY: the caller passes the `&B` that was stored, with a lifetime within its own.
            // The guard borrows from the buffer, so it is valid for that long too.
            unsafe { transmute((*buffer.cast::<B>()).device_ptr(stream)) }
        }
        Self::new(Payload::Buffer(ptr::from_ref(buffer).cast_mut().cast(), locate::<T, B>))
    }

    #[inline]
    pub(crate) fn buffer_mut<T, B: DevicePtrMut<T>>(buffer: &'a mut B) -> Self {
        #[inline]
        unsafe fn locate<T, B: DevicePtrMut<T>>(
            buffer: *mut (),
            stream: &CudaStream,
        ) -> (CUdeviceptr, SyncOnDrop<'_>) {
            // SAFETY: as for `buffer`, and the stored reference was exclusive.
            unsafe { transmute((*buffer.cast::<B>()).device_ptr_mut(stream)) }
        }
        Self::new(Payload::Buffer(ptr::from_mut(buffer).cast(), locate::<T, B>))
    }

    #[inline]
    pub(crate) fn checked_as(self, given: Given) -> Self {
        Self { given: Some(given), ..self }
    }

    #[inline]
    pub(crate) fn reborrow(&mut self) -> Prepared<'_> {
        Prepared { ..*self }
    }

    /// Where the driver finds the value, as long as `self` stays in place. A buffer makes the
    /// stream wait for its other users here, and its guard records this use when it is dropped.
    #[inline]
    pub(crate) fn bind(&mut self, stream: &'a CudaStream) -> (*mut c_void, Option<SyncOnDrop<'a>>) {
        let mut guard = None;
        if let Payload::Buffer(buffer, locate) = self.payload {
            // SAFETY: the two were stored together, and the buffer is borrowed for `'a`. It is
            // located only once, since its address takes its place.
            let (address, located) = unsafe { locate(buffer, stream) };
            (self.payload, guard) = (Payload::Inline(Inline::new(address)), Some(located));
        }
        let pointer = match &self.payload {
            Payload::Inline(value) => ptr::from_ref(value).cast(),
            Payload::Borrowed(value) => *value,
            Payload::Buffer(..) => unreachable!(),
        };
        (pointer.cast_mut(), guard)
    }
}
