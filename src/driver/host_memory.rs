//! This module makes host memory that the GPU shares with this crate.

use super::capture::in_relaxed_capture_mode;
use cudarc::driver::DriverError;
use cudarc::driver::sys::{self, CUdeviceptr};
use std::alloc::{Layout, alloc_zeroed, handle_alloc_error};

/// Allocates a zeroed `T` that is never freed, and maps it into the current context. Returns it
/// with its device address.
///
/// # Safety
///
/// `T` must consist of atomic integers, and be aligned to the host's pages.
pub(crate) unsafe fn map_zeroed<T>() -> Result<(&'static T, CUdeviceptr), DriverError> {
    let layout = Layout::new::<T>();
    // SAFETY: the type has a size, and consists of atomic integers, for which zeroes are valid.
    let memory = unsafe { alloc_zeroed(layout).cast::<T>().as_ref() };
    let memory = memory.unwrap_or_else(|| handle_alloc_error(layout));
    let host = std::ptr::from_ref(memory).cast_mut().cast();
    let mut device_address = 0;
    // SAFETY: the memory is never freed, and the host uses it atomically.
    in_relaxed_capture_mode(&mut || unsafe {
        sys::cuMemHostRegister_v2(host, layout.size(), sys::CU_MEMHOSTREGISTER_DEVICEMAP)
            .result()?;
        sys::cuMemHostGetDevicePointer_v2(&raw mut device_address, host, 0).result()
    })?;
    Ok((memory, device_address))
}
