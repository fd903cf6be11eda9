//! This module loads the driver's shared library, and explains why a program cannot.

use crate::error::{Error, ErrorKind, Result};
use libloading::Library;
use std::sync::OnceLock;

const NAME: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

/// Looks up one of the driver's functions. Unlike cudarc, this returns an error if it is missing.
///
/// It serves the functions for which cudarc picks a version by its own CUDA version, since the
/// installed driver may be older than that. Every driver keeps the versions that CUDA 12.0 had.
///
/// # Safety
///
/// `F` must be a pointer to a function with that function's signature.
pub(crate) unsafe fn function<F: Copy>(name: &str) -> Result<F> {
    // SAFETY: the caller vouches for the type, and the library is never unloaded.
    match unsafe { load()?.get::<F>(name) } {
        Ok(function) => Ok(*function),
        Err(_) => {
            let message = format!("the NVIDIA driver lacks {name}; reinstall the driver");
            Err(Error::new(ErrorKind::NoDriver, message))
        }
    }
}

pub(super) fn load() -> Result<&'static Library> {
    static LIBRARY: OnceLock<Result<Library>> = OnceLock::new();
    let open = || open().map_err(|message| Error::new(ErrorKind::NoDriver, message));
    LIBRARY.get_or_init(open).as_ref().map_err(Error::clone)
}

fn open() -> Result<Library, String> {
    // A static musl program has no loader at all. A static glibc program loads the driver with a
    // second copy of the C library, and `cuInit` then fails with just "OS call failed".
    if cfg!(all(target_os = "linux", target_feature = "crt-static")) {
        let cause = if cfg!(target_env = "musl") { "for musl" } else { "with `+crt-static`" };
        return Err(format!(
            "this program is linked statically, since it was built {cause}, and so cannot load the \
             NVIDIA driver; build it for {}-unknown-linux-gnu, without `+crt-static`",
            std::env::consts::ARCH
        ));
    }
    // SAFETY: this is the library that cudarc is about to load, and it is never unloaded.
    let open = |name: &str| unsafe { Library::new(name) };
    if !cfg!(windows)
        && let Ok(library) = open("libcuda.so")
    {
        return Ok(library);
    }
    open(NAME).map_err(|cause| explain(&cause))
}

fn explain(cause: &dyn std::error::Error) -> String {
    let reason = cause.source().unwrap_or(cause).to_string();
    if cfg!(target_env = "musl") {
        return format!(
            "this program was built for musl, and the NVIDIA driver needs glibc ({reason}); build \
             it for {}-unknown-linux-gnu",
            std::env::consts::ARCH
        );
    }
    // On Linux, the loader names the file that is missing, which may be the driver itself or a
    // library that it needs. Windows does not say which.
    if cfg!(windows) || reason.starts_with(&format!("{NAME}: cannot open")) {
        return format!(
            "no NVIDIA driver is installed ({reason}); install one, or in a container pass the GPU \
             in, as with `docker run --gpus all`; without a GPU, use `cargo warpsmith emulate`"
        );
    }
    format!(
        "the NVIDIA driver's {NAME} cannot be loaded ({reason}); reinstall the driver, or put what it lacks on LD_LIBRARY_PATH"
    )
}
