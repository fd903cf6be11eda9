//! Asking the driver library, for Jetsons and for drivers whose `nvidia-smi` cannot tell.

use super::{Gpu, PROBE_LIMIT};
use crate::environment::Environment;
use libloading::Library;
use std::ffi::{CStr, c_int, c_uint};
use std::path::PathBuf;
use std::sync::mpsc;
use warpsmith_arch::{ComputeCapability, CudaVersion};

type Found = (Vec<Gpu>, Option<CudaVersion>);

const VISIBLE_DEVICES: &str = "CUDA_VISIBLE_DEVICES";
const CAPABILITY_MAJOR: c_int = 75;
const CAPABILITY_MINOR: c_int = 76;

pub(super) fn ask(env: &Environment) -> Result<Found, String> {
    let library = open(env).ok_or("the driver library is not installed")?;

    #[allow(clippy::disallowed_methods, reason = "the driver reads the process's own environment")]
    let mask = std::env::var_os(VISIBLE_DEVICES);
    if mask.is_some() {
        // SAFETY: Rust's own accessors take a lock, and no thread of this crate is inside C code
        // that reads the environment: compilers start only after the targets are chosen.
        unsafe { std::env::remove_var(VISIBLE_DEVICES) };
    }
    let (sender, receiver) = mpsc::channel();
    // Not joined, since a broken driver can hang. The library is never unloaded either: it may
    // have started threads.
    let _ =
        std::thread::Builder::new().spawn(move || sender.send(query(Box::leak(Box::new(library)))));
    let answer =
        receiver.recv_timeout(PROBE_LIMIT).map_err(|_| "the driver library did not answer")?;
    if let Some(mask) = mask {
        // SAFETY: as above, and the driver has returned from reading it.
        unsafe { std::env::set_var(VISIBLE_DEVICES, mask) };
    }
    answer
}

fn open(env: &Environment) -> Option<Library> {
    let name = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
    let mut paths: Vec<PathBuf> =
        env.folders("LD_LIBRARY_PATH").iter().map(|folder| folder.join(name)).collect();
    if env.system_root.parent().is_none() {
        paths.push(name.into());
    }
    paths.push(env.system_path("/usr/lib/wsl/lib").join(name));
    // SAFETY: loading runs the initialisers of NVIDIA's driver library, which is made for that.
    paths.iter().find_map(|path| unsafe { Library::new(path.as_os_str()) }.ok())
}

fn query(library: &Library) -> Result<Found, String> {
    macro_rules! call {
        ($name:ident($($value:expr => $type:ty),*)) => {{
            let name = stringify!($name);
            // SAFETY: each use gives the function's signature from cuda.h, and valid pointers.
            let status = unsafe {
                library.get::<unsafe extern "system" fn($($type),*) -> c_int>(name).map(|function| function($($value),*))
            };
            match status {
                Ok(0) => Ok(()),
                Ok(code) => Err(format!("the driver library's {name} gave error {code}")),
                Err(_) => Err(format!("the driver library lacks {name}")),
            }
        }};
    }

    let (mut count, mut version) = (0, 0);
    call!(cuInit(0 => c_uint))?;
    call!(cuDeviceGetCount(&raw mut count => *mut c_int))?;
    let _ = call!(cuDriverGetVersion(&raw mut version => *mut c_int));
    let mut gpus = Vec::new();
    for ordinal in 0..count {
        let (mut device, mut major, mut minor, mut name) = (0, 0, 0, [0_u8; 256]);
        call!(cuDeviceGet(&raw mut device => *mut c_int, ordinal => c_int))?;
        for (value, attribute) in
            [(&raw mut major, CAPABILITY_MAJOR), (&raw mut minor, CAPABILITY_MINOR)]
        {
            call!(cuDeviceGetAttribute(value => *mut c_int, attribute => c_int, device => c_int))?;
        }
        let named =
            call!(cuDeviceGetName(name.as_mut_ptr() => *mut u8, 255 => c_int, device => c_int));
        let name = CStr::from_bytes_until_nul(&name).ok().filter(|_| named.is_ok());
        gpus.push(Gpu {
            name: name.map_or(format!("GPU {ordinal}"), |name| name.to_string_lossy().into_owned()),
            capability: ComputeCapability::new(major.unsigned_abs(), minor.unsigned_abs()),
        });
    }
    Ok((gpus, (version > 0).then(|| CudaVersion::from_number(version.unsigned_abs()))))
}
