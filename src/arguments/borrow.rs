//! [`Borrow`] is a buffer that a launch uses, with what is needed to order that use between streams.

use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

/// One buffer of a launch. Like `Prepared`, it has no destructor.
pub(crate) struct Borrow<'a> {
    pub address: CUdeviceptr,
    pub bytes: u64,
    /// The size of one element in bytes.
    pub element: u32,
    pub is_mutable: bool,
    /// Whether the buffer belongs to another context than the launch's.
    pub is_foreign: bool,
    /// Whether the buffer's type is `Trusted`.
    is_trusted: bool,
    /// The stream that the buffer belongs to, and on which cudarc will free it.
    owner: NonNull<CudaStream>,
    /// cudarc records the buffer's use when this is dropped, which [`Self::record_use`] does.
    tracking: ManuallyDrop<Option<SyncOnDrop<'a>>>,
}

impl<'a> Borrow<'a> {
    #[inline]
    pub(crate) fn shared<T>(buffer: &'a impl DevicePtr<T>, stream: &'a CudaStream) -> Self {
        Self::describe(buffer, stream).at(buffer.device_ptr(stream))
    }

    #[inline]
    pub(crate) fn exclusive<T>(
        buffer: &'a mut impl DevicePtrMut<T>,
        stream: &'a CudaStream,
    ) -> Self {
        Self { is_mutable: true, ..Self::describe(buffer, stream) }
            .at(buffer.device_ptr_mut(stream))
    }

    #[inline]
    fn describe<T>(buffer: &impl DeviceSlice<T>, stream: &CudaStream) -> Self {
        let owner = &**buffer.stream();
        Self {
            address: 0,
            bytes: (buffer.len() as u64).saturating_mul(size_of::<T>() as u64),
            element: size_of::<T>() as u32,
            is_mutable: false,
            is_foreign: owner.context().cu_ctx() != stream.context().cu_ctx(),
            is_trusted: false,
            owner: NonNull::from(owner),
            tracking: ManuallyDrop::new(None),
        }
    }

    #[inline]
    fn at(self, (address, tracking): (CUdeviceptr, SyncOnDrop<'a>)) -> Self {
        Self { address, tracking: ManuallyDrop::new(Some(tracking)), ..self }
    }

    /// Notes that the buffer's type is `Trusted`.
    #[inline]
    pub(crate) fn trust(&mut self) {
        self.is_trusted = true;
    }

    /// Returns the buffer's own stream, if the buffer is trusted.
    #[inline]
    pub(crate) fn owner(&self) -> Option<&'a CudaStream> {
        if !self.is_trusted {
            return None;
        }
        // SAFETY: each of the trusted types holds its stream for as long as it is borrowed.
        Some(unsafe { self.owner.as_ref() })
    }

    /// Returns whether cudarc records the buffer's use with an event.
    pub(crate) fn has_event(&self) -> bool {
        matches!(*self.tracking, Some(SyncOnDrop::Record(Some(_))))
    }

    /// Makes cudarc record the buffer's use, so that other streams wait for the kernel. A launch
    /// that is refused need not call this.
    #[inline]
    pub(crate) fn record_use(&mut self) {
        drop(self.tracking.take());
    }
}
