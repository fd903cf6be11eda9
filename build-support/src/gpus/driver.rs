//! Asking the driver library, for Jetsons and for drivers whose `nvidia-smi` cannot tell.

use super::survey::{Gpu, PROBE_LIMIT};
use super::unmasked::{self, VISIBLE_DEVICES};
use crate::world::environment::Environment;
use libloading::Library;
use std::error::Error;
use std::ffi::{CStr, c_int, c_uint};
use std::path::PathBuf;
use std::sync::mpsc;
use warpsmith_arch::{ComputeCapability, CudaVersion};

const CAPABILITY_MAJOR: c_int = 75;
const CAPABILITY_MINOR: c_int = 76;
/// What every function of a toolkit's link-time stand-in for the driver returns.
const STUB_LIBRARY: c_int = 34;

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

struct Failure {
    function: &'static str,
    /// `None` if the library lacks the function.
    status: Option<c_int>,
}

impl Failure {
    fn explain(self) -> String {
        let Self { function, status } = self;
        match status {
            None => format!("the driver library lacks {function}"),
            Some(100) => "the driver library sees no GPU".into(),
            Some(803 | 804) => {
                "the driver library and the loaded driver differ, which a reboot usually mends"
                    .into()
            }
            Some(code) => format!("the driver library's {function} gave error {code}"),
        }
    }
}

pub(super) struct Driver {
    /// Never unloaded: it may have started threads.
    library: &'static Library,
    path: PathBuf,
    /// The newest CUDA that it supports.
    pub version: Option<CudaVersion>,
}

impl Driver {
    /// Loads the library, which does not yet touch a GPU. The error is a clause.
    pub fn open(env: &Environment) -> Result<Self, String> {
        let name = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
        let folders = env.folders("LD_LIBRARY_PATH").into_iter().filter(|path| path.is_absolute());
        let mut paths: Vec<PathBuf> = folders.map(|folder| folder.join(name)).collect();
        if env.system_root.parent().is_none() {
            paths.push(name.into());
        }
        paths.push(env.system_path("/usr/lib/wsl/lib").join(name));
        let mut broken = None;
        for path in paths {
            // SAFETY: this runs the initialisers of NVIDIA's driver library, which is made for that.
            let library = match unsafe { Library::new(path.as_os_str()) } {
                Ok(library) => library,
                Err(cause) => {
                    // The loader names what it misses: this library, or one that it needs.
                    let said = cause.source().unwrap_or(&cause).to_string();
                    if cfg!(unix) && !said.starts_with(&format!("{}: cannot open", path.display()))
                    {
                        broken
                            .get_or_insert(format!("the driver library cannot be loaded ({said})"));
                    }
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

    /// Every GPU, whatever `CUDA_VISIBLE_DEVICES` says, unless there is no C compiler to get past it.
    pub fn gpus(&self, env: &Environment) -> Result<Vec<Gpu>, String> {
        #[allow(clippy::disallowed_methods, reason = "the driver reads the process's environment")]
        if std::env::var_os(VISIBLE_DEVICES).is_some()
            && let Some(gpus) = unmasked::gpus(&self.path, env)
        {
            return Ok(gpus);
        }
        let (sender, receiver) = mpsc::channel();
        let library = self.library;
        // Not joined, since a broken driver can hang.
        let _ = std::thread::Builder::new().spawn(move || sender.send(list_gpus(library)));
        let answer =
            receiver.recv_timeout(PROBE_LIMIT).map_err(|_| "the driver library did not answer")?;
        answer.map_err(Failure::explain)
    }
}

fn list_gpus(library: &Library) -> Result<Vec<Gpu>, Failure> {
    let mut count = 0;
    call!(library, cuInit(0 => c_uint))?;
    call!(library, cuDeviceGetCount(&raw mut count => *mut c_int))?;
    (0..count).map(|ordinal| describe(library, ordinal)).collect()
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
