//! What a script asks for, as it says it. Nothing here depends on the machine's toolkit or GPUs.

mod file_options;
mod flags;

pub use file_options::FileOptions;
pub(crate) use file_options::{Instance, NamedConstant};
pub(crate) use flags::{Flags, Preprocessing};

use std::path::PathBuf;

/// The settings of one build. The methods of `Build` say what each means.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub sources: Vec<Source>,
    pub excludes: Vec<String>,
    pub common: FileOptions,
    pub per_file: Vec<(String, FileOptions)>,
    pub header_libraries: Vec<HeaderLibrary>,
    pub archs: Option<String>,
    pub max_jobs: Option<usize>,
    pub output: Output,
    pub cuda_runtime: Option<CudaRuntime>,
    pub libraries: Vec<String>,
    pub device_link: bool,
    pub fast_compile: bool,
    pub incremental: bool,
    pub snapshot: Option<PathBuf>,
}

/// What a build makes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Output {
    /// One fat binary per file, and bindings. Nothing is linked.
    #[default]
    Fatbin,
    /// One PTX text per file, for the lowest target, and bindings that also have it as `PTX`.
    Ptx,
    /// A static library with the host code too, linked into the crate, and bindings for its `extern "C"`
    /// host functions.
    StaticLib,
}

/// How a [static library](Output::StaticLib) links the CUDA runtime.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CudaRuntime {
    /// Into the program, which then needs only the driver.
    #[default]
    Static,
    /// As `libcudart`, which must be found when the program starts.
    Shared,
}

#[derive(Clone, Debug)]
pub(crate) enum Source {
    File(PathBuf),
    Folder(PathBuf),
}

/// Headers whose place the person building decides.
#[derive(Clone, Debug)]
pub(crate) enum HeaderLibrary {
    Variable(String),
    Cutlass { default: Option<PathBuf> },
}
