//! Makes a second context on the GPU, in a way that every driver and every version of cudarc has.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;
use warpsmith::cudarc::driver::sys::{self, CUcontext, CUdevice, CUresult};
use warpsmith::cudarc::driver::{CudaContext, result};

/// Returns a new context on the first GPU. `CudaContext::new_non_primary` would do, but from CUDA
/// 12.5 on it calls a function that driver 525 lacks.
pub fn new_context() -> Arc<CudaContext> {
    type Create = unsafe extern "C" fn(*mut CUcontext, *mut c_void, i32, u32, CUdevice) -> CUresult;
    result::init().unwrap();
    let (device, mut context) = (result::device::get(0).unwrap(), null_mut());
    // SAFETY: the type is that of the function in `cuda.h`, and cudarc becomes the only owner of the
    // new context.
    unsafe {
        let create = sys::culib().get::<Create>("cuCtxCreate_v3").unwrap();
        create(&raw mut context, null_mut(), 0, 0, device).result().unwrap();
        CudaContext::from_raw_context(0, device, context).unwrap()
    }
}
