//! [`Borrow`] is a buffer that a launch uses, with what is needed to order that use between streams.

use crate::arguments::rust_type::id_without_lifetimes;
use crate::driver::readers;
use cudarc::driver::sys::{self, CUdeviceptr};
use cudarc::driver::{
    CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, HostSlice, PinnedHostSlice, SyncOnDrop,
    UnifiedSlice, UnifiedView, UnifiedViewMut,
};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::sync::Arc;

/// One buffer of a launch. Like `Prepared`, it has no destructor.
pub(crate) struct Borrow<'a> {
    pub address: CUdeviceptr,
    pub bytes: u64,
    /// The size of one element in bytes.
    pub element: u32,
    pub is_mutable: bool,
    /// Whether the buffer belongs to another context than the launch's.
    pub is_foreign: bool,
    /// Whether the buffer is cudarc's unified or pinned memory, which the host can access too.
    pub is_host_memory: bool,
    /// Whether the buffer's type is `Trusted`.
    is_trusted: bool,
    /// The stream that the buffer belongs to, and on which cudarc will free it. Pinned memory has
    /// none, so this is then the launch's stream.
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

    /// If the memory cannot be mapped, cudarc's context gets the error, which fails the launch.
    pub(crate) fn pinned<T>(
        buffer: &'a PinnedHostSlice<T>,
        is_mutable: bool,
        stream: &'a CudaStream,
    ) -> Self {
        // SAFETY: the elements are not accessed here, and `record_use` follows the kernel.
        let (elements, tracking) = unsafe { buffer.stream_synced_slice(stream) };
        // Write-combined memory, which is cudarc's default, may have another address on the GPU.
        let mut address = 0;
        if size_of_val(elements) > 0 {
            let host = elements.as_ptr().cast_mut().cast();
            // SAFETY: the pointers are to pinned memory and to a live address. The wait above has
            // made the stream's context current.
            let status = unsafe { sys::cuMemHostGetDevicePointer_v2(&raw mut address, host, 0) };
            stream.context().record_err(status.result());
        }
        Self {
            address,
            // Another thread may take the stored error, so a buffer without an address is empty.
            bytes: if address == 0 { 0 } else { size_of_val(elements) as u64 },
            element: size_of::<T>() as u32,
            is_mutable,
            is_foreign: buffer.context().cu_ctx() != stream.context().cu_ctx(),
            is_host_memory: true,
            is_trusted: false,
            owner: NonNull::from(stream),
            tracking: ManuallyDrop::new(Some(tracking)),
        }
    }

    #[inline]
    fn describe<T, B: DeviceSlice<T>>(buffer: &B, stream: &CudaStream) -> Self {
        let id = id_without_lifetimes::<B>();
        let owner = &**buffer.stream();
        Self {
            address: 0,
            bytes: (buffer.len() as u64).saturating_mul(size_of::<T>() as u64),
            element: size_of::<T>() as u32,
            is_mutable: false,
            is_foreign: owner.context().cu_ctx() != stream.context().cu_ctx(),
            is_host_memory: id == id_without_lifetimes::<UnifiedSlice<T>>()
                || id == id_without_lifetimes::<UnifiedView<T>>()
                || id == id_without_lifetimes::<UnifiedViewMut<T>>(),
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

    /// Returns the stream that will free the buffer, if the buffer is trusted device memory.
    #[inline]
    pub(crate) fn owner(&self) -> Option<&'a CudaStream> {
        if !self.is_trusted || self.is_host_memory {
            return None;
        }
        // SAFETY: each of the trusted types holds its stream for as long as it is borrowed.
        Some(unsafe { self.owner.as_ref() })
    }

    /// Returns whether cudarc records the buffer's use with an event.
    pub(crate) fn has_event(&self) -> bool {
        matches!(*self.tracking, Some(SyncOnDrop::Record(Some(_))))
    }

    /// Returns whether cudarc's events order a trusted buffer's use on this stream against its other
    /// uses. They do not between two of cudarc's handles to one context.
    #[inline]
    pub(crate) fn is_tracked_on(&self, stream: &CudaStream) -> bool {
        let context = stream.context();
        self.owner().is_some_and(|owner| Arc::ptr_eq(owner.context(), context))
            && context.is_managing_stream_synchronization()
            && self.has_event()
    }

    /// Makes cudarc record the buffer's use, so that other streams wait for the kernel. A launch
    /// that is refused need not call this.
    #[inline]
    pub(crate) fn record_use(&mut self) {
        let Some(mut tracking) = self.tracking.take() else { return };
        let SyncOnDrop::Record(target) = &mut tracking else { return };
        let Some((event, stream)) = target.take() else { return };
        let context = stream.context();
        if !context.is_managing_stream_synchronization() {
            return;
        }
        // Host memory has one event, which each use has waited for, so no reader is forgotten.
        context.record_err(if self.is_mutable || self.is_host_memory {
            event.record(stream)
        } else {
            readers::record(event, stream, self.owner.addr().get(), self.address)
        });
    }
}
