//! NVIDIA's libraries in a toolkit, such as cuBLAS.

use super::installed::Toolkit;
use super::platform::Platform;
use std::fs;
use std::path::{Path, PathBuf};

/// How their headers and files start, which is also what `toolkit install --with` calls them.
const PACKAGES: [&str; 12] = [
    "cublas", "cufft", "cupti", "curand", "cusolver", "cusparse", "npp", "nvjpeg", "nvml", "nvrtc",
    "nvtx", "profiler",
];

/// What the libraries whose names start so load from their own folder.
const NEIGHBOURS: [(&str, &[&str]); 6] = [
    ("cublas", &["cublasLt"]),
    ("cufft", &["cufft", "nvJitLink"]),
    ("cusolver", &["cublas", "cublasLt", "cusparse", "nvJitLink"]),
    ("cusparse", &["nvJitLink"]),
    ("npp", &["nppc"]),
    ("nvrtc", &["nvrtc-builtins"]),
];

pub(crate) struct ToolkitLibrary {
    pub name: String,
    pub form: Form,
}

pub(crate) enum Form {
    /// The file that a program will ask for, then those that this asks for.
    Shared(Vec<PathBuf>),
    /// The folder of an archive, an import library or the driver's stub.
    Plain(PathBuf),
}

impl ToolkitLibrary {
    pub fn find(name: &str, toolkit: &Toolkit, platform: &Platform) -> Option<Self> {
        let archive = platform.family.static_library_file(name);
        let in_folder = |folder: PathBuf| {
            if let Some(own) = versioned(&folder, name) {
                let needs = NEIGHBOURS.iter().filter(|(start, _)| name.starts_with(start));
                let others = needs.flat_map(|(_, others)| *others);
                let others = others.filter_map(|other| versioned(&folder, other));
                Some(Form::Shared([own].into_iter().chain(others).collect()))
            } else if folder.join(format!("stubs/lib{name}.so")).is_file() {
                Some(Form::Plain(folder.join("stubs")))
            } else {
                folder.join(&archive).is_file().then_some(Form::Plain(folder))
            }
        };
        let form = toolkit.library_folders(platform).into_iter().find_map(in_folder)?;
        Some(Self { name: name.to_owned(), form })
    }
}

/// `libcublas.so.13`, rather than `libcublas.so.13.1.0`. pip's wheels have no name without a version.
fn versioned(folder: &Path, name: &str) -> Option<PathBuf> {
    let start = format!("lib{name}.so.");
    let files =
        fs::read_dir(folder).ok()?.flatten().filter_map(|file| file.file_name().into_string().ok());
    let shortest = files.filter(|file| file.starts_with(&start)).min_by_key(String::len)?;
    Some(folder.join(shortest))
}

/// How to get the package that has a header or library of this name, if NVIDIA has one.
pub(crate) fn adding(name: &str, toolkit: &Toolkit) -> Option<String> {
    let name = name.trim_start_matches("cuda_");
    let package = PACKAGES.iter().find(|package| name.starts_with(*package))?;
    Some(format!(
        "that comes with {package}, which this toolkit lacks. `cargo warpsmith toolkit install {} \
         --with {package}` installs both, or adds it to a toolkit from that command. Or set CUDA_HOME \
         to a full toolkit",
        toolkit.version()
    ))
}
