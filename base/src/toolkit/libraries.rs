//! Finds NVIDIA's libraries in a toolkit, such as cuBLAS.

use super::installed::Toolkit;
use super::platform::Platform;
use crate::world::files::entries;
use std::path::{Path, PathBuf};

/// The packages that `cargo warpsmith toolkit install --with` can add. The names of a package's
/// headers and libraries start with the package's name.
const PACKAGES: [&str; 12] = [
    "cublas", "cufft", "cupti", "curand", "cusolver", "cusparse", "npp", "nvjpeg", "nvml", "nvrtc",
    "nvtx", "profiler",
];

/// The libraries that a shared library loads from its own folder. Each pair has a prefix of the
/// library's name, and the names of those dependencies.
const DEPENDENCIES: [(&str, &[&str]); 6] = [
    ("cublas", &["cublasLt"]),
    ("cufft", &["cufft", "nvJitLink"]),
    ("cusolver", &["cublas", "cublasLt", "cusparse", "nvJitLink"]),
    ("cusparse", &["nvJitLink"]),
    ("npp", &["nppc"]),
    ("nvrtc", &["nvrtc-builtins"]),
];

/// A library of the toolkit that a static library's host code is linked with.
pub(crate) struct ToolkitLibrary {
    /// The name as `-l` takes it, such as `cublas`.
    pub name: String,
    pub location: LibraryLocation,
}

/// Where a [`ToolkitLibrary`] was found.
pub(crate) enum LibraryLocation {
    /// The file of a shared library, followed by those of the libraries that it loads.
    SharedFiles(Vec<PathBuf>),
    /// The folder of a library that only the linker needs: an archive, a Windows import library or
    /// a stub of the driver.
    Folder(PathBuf),
}

impl ToolkitLibrary {
    pub fn find(name: &str, folders: &[PathBuf], platform: &Platform) -> Option<Self> {
        for folder in folders {
            let location = if let Some(files) = shared_files(folder, name) {
                LibraryLocation::SharedFiles(files)
            } else if folder.join(format!("stubs/lib{name}.so")).is_file() {
                LibraryLocation::Folder(folder.join("stubs"))
            } else if folder.join(platform.family.static_library_file(name)).is_file() {
                LibraryLocation::Folder(folder.clone())
            } else {
                continue;
            };
            return Some(Self { name: name.to_owned(), location });
        }
        None
    }
}

/// Finds the shared library `name` in `folder`, and then the libraries that it loads from there.
fn shared_files(folder: &Path, name: &str) -> Option<Vec<PathBuf>> {
    let mut files = vec![versioned_file(folder, name)?];
    for (start, dependencies) in &DEPENDENCIES {
        if name.starts_with(start) {
            for dependency in *dependencies {
                files.extend(versioned_file(folder, dependency));
            }
        }
    }
    Some(files)
}

/// Finds a shared library's file with the shortest version: `libcublas.so.13` rather than
/// `libcublas.so.13.1.0`. pip's wheels have no file without a version.
fn versioned_file(folder: &Path, name: &str) -> Option<PathBuf> {
    let start = format!("lib{name}.so.");
    let mut shortest: Option<String> = None;
    for entry in entries(folder) {
        if let Ok(file) = entry.file_name().into_string()
            && file.starts_with(&start)
            && shortest.as_ref().is_none_or(|known| file.len() < known.len())
        {
            shortest = Some(file);
        }
    }
    Some(folder.join(shortest?))
}

/// Says how to install the package that has a header or library of this name, if NVIDIA has one.
pub(crate) fn install_advice(name: &str, toolkit: &Toolkit) -> Option<String> {
    let name = name.trim_start_matches("cuda_");
    let package = PACKAGES.iter().find(|package| name.starts_with(*package))?;
    Some(format!(
        "that comes with {package}, which this toolkit lacks. `cargo warpsmith toolkit install {} \
         --with {package}` installs both, or adds it to a toolkit from that command. Or set CUDA_HOME \
         to a full toolkit",
        toolkit.version()
    ))
}
