//! This module opens the driver and its GPUs. If the driver is missing, it returns an error where
//! cudarc would panic.

pub(crate) mod capture;
pub(crate) mod faults;
pub(crate) mod forks;
pub(crate) mod host_memory;
mod library;
pub(crate) mod readers;
pub(crate) mod streams;
pub(crate) mod sync_mode;

pub(crate) use library::function;

use crate::error::{Error, ErrorKind, Result, describe};
use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{CudaContext, result};
use std::sync::Arc;
use warpsmith_arch::{ComputeCapability, CudaVersion};

/// The oldest driver that the runtime works with, since it is the first to have
/// `cuLibraryLoadData`.
const OLDEST: CudaVersion = CudaVersion::new(12, 0);

/// Opens the GPU with this index, and returns its primary context.
///
/// Unlike `CudaContext::new`, which panics on a machine without a driver, this returns an error. A
/// program can therefore fall back to the CPU:
///
/// ```
/// match warpsmith::context(0) {
///     Ok(context) => println!("running on {}", context.name().unwrap()),
///     Err(why) => println!("running on the CPU: {why}"),
/// }
/// ```
///
/// # Errors
///
/// - [`ErrorKind::NoDriver`] if the driver is missing, broken or older than CUDA 12.0. It is also
///   the kind in a program that is linked statically, and in a child that was forked after CUDA had
///   started, since neither can use the driver.
/// - [`ErrorKind::NoGpu`] if the driver has no GPU with this index.
/// - [`ErrorKind::Driver`] if the driver cannot open the GPU.
pub fn context(ordinal: usize) -> Result<Arc<CudaContext>> {
    library::load()?;
    let count = match result::init().and_then(|()| result::device::get_count()) {
        Ok(count) => count,
        Err(cause) if cause.0 == CUresult::CUDA_ERROR_NO_DEVICE => 0,
        Err(cause) => {
            let remedy = match cause.0 {
                CUresult::CUDA_ERROR_STUB_LIBRARY => {
                    "; take the toolkit's `stubs` folder out of LD_LIBRARY_PATH"
                }
                CUresult::CUDA_ERROR_NOT_INITIALIZED if forks::is_in_a_child() => "",
                _ => "; see whether `nvidia-smi` works; after a driver update, reboot",
            };
            let message = format!("the NVIDIA driver does not start: {}{remedy}", describe(cause));
            return Err(Error::new(ErrorKind::NoDriver, message).caused_by(cause));
        }
    };
    forks::note_that_the_driver_works();
    if ordinal >= usize::try_from(count).unwrap_or(0) {
        let message = format!(
            "there is no GPU {ordinal}: the driver shows {count}; check `nvidia-smi` and CUDA_VISIBLE_DEVICES"
        );
        return Err(Error::new(ErrorKind::NoGpu, message));
    }
    version()?;
    CudaContext::new(ordinal)
        .map_err(|cause| Error::of_driver(format_args!("cannot open GPU {ordinal}"), cause))
}

/// Returns the compute capability of a context's GPU.
///
/// ```no_run
/// let context = warpsmith::context(0)?;
/// let has_clusters = warpsmith::capability(&context)?.number() >= 90;
/// # Ok::<(), warpsmith::Error>(())
/// ```
///
/// # Errors
///
/// Returns [`ErrorKind::Driver`] if the driver fails, or if cudarc has stored an earlier error of
/// the context.
pub fn capability(context: &CudaContext) -> Result<ComputeCapability> {
    let (major, minor) = context.compute_capability()?;
    Ok(ComputeCapability::new(major.unsigned_abs(), minor.unsigned_abs()))
}

/// Returns the newest CUDA release that the driver supports, or an error if that is older than
/// [`OLDEST`].
pub(crate) fn version() -> Result<CudaVersion> {
    let mut number = 0;
    // SAFETY: the pointer is to a live integer.
    unsafe { sys::cuDriverGetVersion(&raw mut number) }.result()?;
    let version = CudaVersion::from_number(number.unsigned_abs());
    if version < OLDEST {
        let message = format!(
            "the NVIDIA driver supports CUDA {version}, and {OLDEST} is needed; update it to 525 or later"
        );
        return Err(Error::new(ErrorKind::NoDriver, message));
    }
    Ok(version)
}
