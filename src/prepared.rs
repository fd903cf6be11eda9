//! An argument that is ready for the driver.

use crate::given::Given;
use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{DeviceRepr, SyncOnDrop};
use std::ffi::c_void;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::NonNull;

/// Room for any number, vector or address.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(crate) struct Inline(MaybeUninit<[u8; 16]>);

impl Inline {
    #[inline]
    pub(crate) fn new<T>(value: T) -> Self {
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

/// It has no type parameter and no destructor, which keeps a launch cheap for rustc to check.
#[doc(hidden)]
pub struct Prepared<'a> {
    inline: Inline,
    /// The value in the caller's memory, borrowed for `'a`, unless it is `inline`.
    borrowed: Option<NonNull<c_void>>,
    guard: ManuallyDrop<Option<SyncOnDrop<'a>>>,
    /// What it is, unless the compiler has checked that already.
    pub(crate) given: Option<Given>,
}

impl<'a> Prepared<'a> {
    #[inline]
    pub(crate) fn inline<T>(value: T) -> Self {
        let guard = ManuallyDrop::new(None);
        Self { inline: Inline::new(value), borrowed: None, guard, given: None }
    }

    #[inline]
    pub(crate) fn address(address: CUdeviceptr) -> Self {
        Self::inline(address)
    }

    #[inline]
    pub(crate) fn borrowed<T: DeviceRepr>(value: &'a T) -> Self {
        // For an empty struct the driver reads one byte, which `inline` has.
        let borrowed = (size_of::<T>() > 0).then(|| NonNull::from(value).cast());
        Self { borrowed, ..Self::inline(()) }
    }

    #[inline]
    pub(crate) fn buffer((address, guard): (CUdeviceptr, SyncOnDrop<'a>)) -> Self {
        Self { guard: ManuallyDrop::new(Some(guard)), ..Self::address(address) }
    }

    #[inline]
    pub(crate) fn checked_as(self, given: Given) -> Self {
        Self { given: Some(given), ..self }
    }

    /// Where the driver finds the value, as long as `self` stays in place.
    #[inline]
    pub(crate) fn pointer(&self) -> *mut c_void {
        self.borrowed.unwrap_or(NonNull::from(&self.inline).cast()).as_ptr()
    }

    /// Records a buffer's use for other streams. A launch that was never made needs none.
    #[inline]
    pub(crate) fn record_use(&mut self) {
        drop(self.guard.take());
    }
}
