//! Lists GPUs through the driver library. This serves Jetsons, and drivers whose `nvidia-smi`
//! cannot report compute capabilities.

use super::survey::{Gpu, SURVEY_LIMIT};
use super::unmasked::{self, VISIBLE_DEVICES};
use crate::util::timeout::run_within;
use crate::world::environment::Environment;
use libloading::Library;
use std::error::Error;
use std::ffi::{CStr, c_int, c_uint};
use std::path::{Path, PathBuf};
use warpsmith_arch::{ComputeCapability, CudaVersion};

// These are values of `CUdevice_attribute` in cuda.h.
const CAPABILITY_MAJOR: c_int = 75;
const CAPABILITY_MINOR: c_int = 76;

// These are values of `CUresult` in cuda.h.
/// Every function of a toolkit's stub of the driver, which exists only for linking, returns this.
const STUB_LIBRARY: c_int = 34;
const NO_DEVICE: c_int = 100;
const SYSTEM_DRIVER_MISMATCH: c_int = 803;
const COMPAT_NOT_SUPPORTED_ON_DEVICE: c_int = 804;

/// Calls a function of the driver library. Each argument is written as `value => type`.
macro_rules! call {
    ($library:expr, $name:ident($($value:expr => $type:ty),*)) => {{
        let name = stringify!($name);
        // SAFETY: each use gives the function's signature from cuda.h, and valid pointers.
        let status = unsafe {
            let function = $library.get::<unsafe extern "system" fn($($type),*) -> c_int>(name);
            function.map(|function| function($($value),*))
        };
        match status {
            Ok(0) => Ok(()),
            status => Err(Failure { function: name, status: status.ok() }),
        }
    }};
}

/// A call into the driver library that failed.
struct Failure {
    function: &'static str,
    /// The `CUresult`, or `None` if the library lacks the function.
    status: Option<c_int>,
}

impl Failure {
    fn explain(self) -> String {
        let Self { function, status } = self;
        match status {
            None => format!("the driver library lacks {function}"),
            Some(NO_DEVICE) => "the driver library sees no GPU".into(),
            Some(SYSTEM_DRIVER_MISMATCH | COMPAT_NOT_SUPPORTED_ON_DEVICE) => {
                "the driver library and the loaded driver differ, which a reboot usually mends"
                    .into()
            }
            Some(code) => format!("the driver library's {function} gave error {code}"),
        }
    }
}

/// NVIDIA's driver library, loaded into this process.
pub(super) struct Driver {
    /// The library is never unloaded, since it may have started threads.
    library: &'static Library,
    path: PathBuf,
    /// The newest CUDA version that the driver supports.
    pub version: Option<CudaVersion>,
}

impl Driver {
    /// Loads the library, which does not yet touch a GPU. The error is a clause that says why it
    /// cannot be loaded.
    pub fn open(env: &Environment) -> Result<Self, String> {
        let mut broken = None;
        for path in library_paths(env) {
            // SAFETY: loading runs the library's initialisers. Those of NVIDIA's driver library
            // have no preconditions, since it is designed to be loaded at run time.
            let library = match unsafe { Library::new(path.as_os_str()) } {
                Ok(library) => library,
                Err(cause) => {
                    broken = broken.or(why_broken(&path, &cause));
                    continue;
                }
            };
            let mut number: c_int = 0;
            let asked = call!(library, cuDriverGetVersion(&raw mut number => *mut c_int));
            if !asked.is_err_and(|failure| failure.status == Some(STUB_LIBRARY)) {
                let version = (number > 0).then(|| CudaVersion::from_number(number.unsigned_abs()));
                return Ok(Self { library: Box::leak(Box::new(library)), path, version });
            }
        }
        Err(broken.unwrap_or("the driver library is not installed".into()))
    }

    /// Lists every GPU, including those that `CUDA_VISIBLE_DEVICES` hides. Getting past that
    /// variable takes a C compiler, so without one only the visible GPUs are listed.
    pub fn gpus(&self, env: &Environment) -> Result<Vec<Gpu>, String> {
        #[allow(clippy::disallowed_methods, reason = "the driver reads the process's environment")]
        if std::env::var_os(VISIBLE_DEVICES).is_some()
            && let Some(gpus) = unmasked::gpus(&self.path, env)
        {
            return Ok(gpus);
        }
        let library = self.library;
        match run_within(SURVEY_LIMIT, move || list_gpus(library)) {
            Ok(Some(answer)) => answer.map_err(Failure::explain),
            _ => Err("the driver library did not answer".into()),
        }
    }
}

/// The paths from which to try loading the driver library, in order.
fn library_paths(env: &Environment) -> Vec<PathBuf> {
    let name = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
    let mut paths = Vec::new();
    for folder in env.folders("LD_LIBRARY_PATH") {
        if folder.is_absolute() {
            paths.push(folder.join(name));
        }
    }
    // A bare name makes the loader search the real system, which a test with its own root must not
    // see.
    if env.system_root.parent().is_none() {
        paths.push(name.into());
    }
    paths.push(env.system_path("/usr/lib/wsl/lib").join(name));
    paths
}

/// Explains a failure to load the library at `path`, unless there simply is no such file.
fn why_broken(path: &Path, cause: &libloading::Error) -> Option<String> {
    // The loader's message starts with the file that it misses: this library, or one that it needs.
    let said = cause.source().unwrap_or(cause).to_string();
    if cfg!(unix) && !said.starts_with(&format!("{}: cannot open", path.display())) {
        return Some(format!("the driver library cannot be loaded ({said})"));
    }
    None
}

fn list_gpus(library: &Library) -> Result<Vec<Gpu>, Failure> {
    let mut count = 0;
    call!(library, cuInit(0 => c_uint))?;
    call!(library, cuDeviceGetCount(&raw mut count => *mut c_int))?;
    let mut gpus = Vec::new();
    for ordinal in 0..count {
        gpus.push(describe(library, ordinal)?);
    }
    Ok(gpus)
}

fn describe(library: &Library, ordinal: c_int) -> Result<Gpu, Failure> {
    let mut device = 0;
    call!(library, cuDeviceGet(&raw mut device => *mut c_int, ordinal => c_int))?;
    let attribute = |which: c_int| {
        let mut value: c_int = 0;
        call!(library, cuDeviceGetAttribute(&raw mut value => *mut c_int, which => c_int, device => c_int))
            .map(|()| value.unsigned_abs())
    };
    let mut buffer = [0_u8; 256];
    let named = call!(library, cuDeviceGetName(buffer.as_mut_ptr() => *mut u8, 255 => c_int, device => c_int));
    let name = match CStr::from_bytes_until_nul(&buffer) {
        Ok(name) if named.is_ok() => name.to_string_lossy().into_owned(),
        _ => format!("GPU {ordinal}"),
    };
    Ok(Gpu {
        name,
        capability: ComputeCapability::new(
            attribute(CAPABILITY_MAJOR)?,
            attribute(CAPABILITY_MINOR)?,
        ),
    })
}
