//! Unpacks the emulator's library under the names of the driver, and has programs load it.

use cargo_warpsmith::error::{Error, Result};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use warpsmith_build::internal::Environment;
use warpsmith_util::digest::Key;

/// The shared library, from `build.rs`. It is empty without the feature `emulator`.
static LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/emulator"));

const FILE: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

/// The library's other names. It also stands in for NVIDIA's libraries whose handles a program may
/// create without using them. Each name is a link, so that a process has only one emulator.
const OTHER_NAMES: &[&str] = if cfg!(windows) {
    &[
        "cublas64_12.dll",
        "cublas64_13.dll",
        "cublasLt64_12.dll",
        "cublasLt64_13.dll",
        "curand64_10.dll",
    ]
} else {
    &[
        "libcuda.so",
        "libcublas.so",
        "libcublas.so.12",
        "libcublas.so.13",
        "libcublasLt.so",
        "libcublasLt.so.12",
        "libcublasLt.so.13",
        "libcurand.so",
        "libcurand.so.10",
    ]
};

/// The names under which the library stands in for NVRTC, if the toolkit has none.
const NVRTC_NAMES: &[&str] =
    if cfg!(windows) { &[] } else { &["libnvrtc.so", "libnvrtc.so.12", "libnvrtc.so.13"] };

/// Returns a folder that has the library under each of its names, and links to the libraries
/// `of_toolkit`. It lies in the user's cache, or in `scratch` if that cannot be written.
pub fn unpack(env: &Environment, of_toolkit: &[PathBuf], scratch: &Path) -> Result<PathBuf> {
    if LIBRARY.is_empty() {
        return Err(Error::new("this cargo-warpsmith was built without the emulator")
            .help("install it again, with its default features"));
    }
    let links = links(of_toolkit);
    if let Some(cache) = env.cache_home() {
        // The name covers all the contents, so no run changes a folder that another one is using.
        let targets = of_toolkit.iter().map(|path| path.as_os_str().as_encoded_bytes());
        let digest = Key::new("emulator").with(LIBRARY).with_all(targets).finish().to_string();
        let folder = cache.join("emulator").join(&digest[..16]);
        if fill(&folder, &links).is_ok() {
            return Ok(folder);
        }
    }
    fill(scratch, &links).map_err(Error::io("write the emulator to", scratch))?;
    Ok(scratch.to_owned())
}

/// Each link's name, and the file that it leads to.
fn links(of_toolkit: &[PathBuf]) -> BTreeMap<String, PathBuf> {
    let mut links = BTreeMap::new();
    for path in of_toolkit {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        // The linker looks for a name without a version, which NVIDIA's wheels do not have.
        if let Some((stem, _)) = name.split_once(".so.") {
            links.insert(format!("{stem}.so"), path.clone());
        }
        links.insert(name.into_owned(), path.clone());
    }
    let for_nvrtc = if links.contains_key("libnvrtc.so") { &[] } else { NVRTC_NAMES };
    for name in OTHER_NAMES.iter().chain(for_nvrtc) {
        links.insert((*name).to_owned(), FILE.into());
    }
    links
}

/// Writes whatever `folder` lacks. Each file appears at once, so several runs may do this together.
fn fill(folder: &Path, links: &BTreeMap<String, PathBuf>) -> io::Result<()> {
    let is_complete = || fs::read(folder.join(FILE)).is_ok_and(|bytes| bytes == LIBRARY);
    if !is_complete() {
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(LIBRARY)?;
        // Replacing a file that another run has just written would give its programs two copies of
        // the library, so only a damaged file is replaced.
        if let Err(refused) = file.persist_noclobber(folder.join(FILE))
            && !is_complete()
        {
            refused.file.persist(folder.join(FILE))?;
        }
    }
    for (name, target) in links {
        #[cfg(unix)]
        let linked = std::os::unix::fs::symlink(target, folder.join(name));
        #[cfg(not(unix))]
        let linked = fs::hard_link(folder.join(target), folder.join(name));
        match linked {
            Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => return Err(cause),
            _ => {}
        }
    }
    Ok(())
}

/// Puts `folder` first among the places where the command's programs find shared libraries.
pub fn put_first(command: &mut Command, folder: &Path) -> Result<()> {
    if !cfg!(windows) {
        // Cargo puts only its own folders before these when it runs a program or a doctest.
        prepend(command, "LD_LIBRARY_PATH", folder)?;
        // The linker needs the libraries too if a crate links them, as candle does.
        return prepend(command, "LIBRARY_PATH", folder);
    }
    // Windows searches its own folder before PATH, so the run would silently use the real GPU.
    let system = Path::new(&env::var_os("SystemRoot").unwrap_or_default()).join("System32");
    if system.join(FILE).exists() {
        return Err(Error::new("on Windows, the emulator cannot take an installed driver's place")
            .help("run this under WSL, or on a machine without an NVIDIA driver"));
    }
    prepend(command, "PATH", folder)
}

fn prepend(command: &mut Command, variable: &str, folder: &Path) -> Result<()> {
    let list = match command.get_envs().find(|(name, _)| *name == variable) {
        Some((_, value)) => value.map(OsString::from),
        None => env::var_os(variable),
    };
    let mut folders = vec![folder.to_owned()];
    // An empty entry would stand for the working folder.
    if let Some(list) = list.filter(|list| !list.is_empty()) {
        folders.extend(env::split_paths(&list));
    }
    let list = env::join_paths(folders).map_err(|cause| {
        Error::new(format!("{} cannot be put in {variable}: {cause}", folder.display()))
            .help("set XDG_CACHE_HOME to another folder")
    })?;
    command.env(variable, list);
    Ok(())
}
