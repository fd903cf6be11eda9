//! This module opens the driver and its GPUs. If the driver is missing, it returns an error where
//! cudarc would panic.

pub(crate) mod capture;
pub(crate) mod faults;
pub(crate) mod host_memory;
pub(crate) mod readers;
pub(crate) mod streams;
pub(crate) mod sync_mode;

use crate::error::{Error, ErrorKind, Result, describe};
use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{CudaContext, result};
use std::sync::{Arc, OnceLock};
use warpsmith_arch::{ComputeCapability, CudaVersion};

/// The oldest driver that the runtime works with, since it is the first to have
/// `cuLibraryLoadData`.
const OLDEST: CudaVersion = CudaVersion::new(12, 0);
const LIBRARY_NAME: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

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
/// - [`ErrorKind::NoDriver`] if the driver is missing, broken or older than CUDA 12.0.
/// - [`ErrorKind::NoGpu`] if the driver has no GPU with this index.
/// - [`ErrorKind::Driver`] if the driver cannot open the GPU.
pub fn context(ordinal: usize) -> Result<Arc<CudaContext>> {
    load_library()?;
    let count = match result::init().and_then(|()| result::device::get_count()) {
        Ok(count) => count,
        Err(cause) if cause.0 == CUresult::CUDA_ERROR_NO_DEVICE => 0,
        Err(cause) => {
            let remedy = match cause.0 {
                CUresult::CUDA_ERROR_STUB_LIBRARY => {
                    "take the toolkit's `stubs` folder out of LD_LIBRARY_PATH"
                }
                _ => "see whether `nvidia-smi` works; after a driver update, reboot",
            };
            let message =
                format!("the NVIDIA driver does not start: {}; {remedy}", describe(cause));
            return Err(Error::new(ErrorKind::NoDriver, message).caused_by(cause));
        }
    };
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

/// Looks up a function that cudarc does not declare for every version of CUDA.
///
/// # Safety
///
/// `F` must be a pointer to a function with that function's signature.
pub(crate) unsafe fn function<F: Copy>(name: &str) -> Result<F> {
    // SAFETY: the caller vouches for the type, and the library is never unloaded.
    match unsafe { load_library()?.get::<F>(name) } {
        Ok(function) => Ok(*function),
        Err(_) => {
            let message = format!("the NVIDIA driver lacks {name}; reinstall the driver");
            Err(Error::new(ErrorKind::NoDriver, message))
        }
    }
}

fn load_library() -> Result<&'static libloading::Library> {
    static LIBRARY: OnceLock<Result<libloading::Library>> = OnceLock::new();
    let loaded = LIBRARY.get_or_init(|| open_library().map_err(|cause| cannot_load(&cause)));
    loaded.as_ref().map_err(Error::clone)
}

fn open_library() -> Result<libloading::Library, libloading::Error> {
    // SAFETY: this is the library that cudarc is about to load, and it is never unloaded.
    let open = |name: &str| unsafe { libloading::Library::new(name) };
    if !cfg!(windows)
        && let Ok(library) = open("libcuda.so")
    {
        return Ok(library);
    }
    open(LIBRARY_NAME)
}

fn cannot_load(cause: &dyn std::error::Error) -> Error {
    let reason = cause.source().unwrap_or(cause).to_string();
    // On Linux, the loader names the file that is missing, which may be the driver itself or a
    // library that it needs. Windows does not say which.
    let is_absent = cfg!(windows) || reason.starts_with(&format!("{LIBRARY_NAME}: cannot open"));
    let message = if is_absent {
        format!(
            "no NVIDIA driver is installed ({reason}); install one, or in a container pass the GPU \
             in, as with `docker run --gpus all`; without a GPU, use `cargo warpsmith emulate`"
        )
    } else {
        format!(
            "the NVIDIA driver's {LIBRARY_NAME} cannot be loaded ({reason}); reinstall the driver, or put what it lacks on LD_LIBRARY_PATH"
        )
    };
    Error::new(ErrorKind::NoDriver, message)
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
