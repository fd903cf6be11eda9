//! The settings that a build script asks for. Nothing here depends on the machine's toolkit or
//! GPUs.

mod file_options;
mod flags;
mod reserved;

pub use file_options::FileOptions;
pub(crate) use file_options::Instance;
pub use file_options::NamedConstant;
pub use flags::{Flags, Preprocessing};

use std::path::PathBuf;

/// The settings of one build. The methods of `Build` document each of them.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub sources: Vec<Source>,
    pub excludes: Vec<String>,
    /// The options that every file starts with.
    pub common: FileOptions,
    pub per_file: Vec<FileRule>,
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

/// The kind of output that a build makes, which [`Build::output`](struct.Build.html#method.output)
/// chooses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Output {
    /// A fat binary for each file, with bindings for its kernels. Nothing is linked into the crate.
    /// This is the default.
    #[default]
    Fatbin,
    /// A PTX text for each file, compiled for the lowest target. The bindings have the kernels, and
    /// also the text itself as `PTX`.
    Ptx,
    /// A static library with both the device code and the host code, which is linked into the
    /// crate. The bindings have its `extern "C"` host functions.
    StaticLib,
}

/// How a [static library](Output::StaticLib) links the CUDA runtime.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CudaRuntime {
    /// The runtime is linked into the program, which then needs only the driver. This is the
    /// default.
    #[default]
    Static,
    /// The program uses the shared library `libcudart`, which must be found when it starts.
    Shared,
}

/// The options that one call of `for_files` gave to the files that match its glob.
#[derive(Clone, Debug)]
pub struct FileRule {
    pub glob: String,
    pub options: FileOptions,
}

/// A path that was given to `file` or `dir`.
#[derive(Clone, Debug)]
pub enum Source {
    File(PathBuf),
    Folder(PathBuf),
}

/// A library of headers whose location comes from the environment.
#[derive(Clone, Debug)]
pub enum HeaderLibrary {
    /// The folders that the environment variable of this name lists.
    Variable(String),
    /// CUTLASS, with the folder that was given to `cutlass_at`.
    Cutlass { default: Option<PathBuf> },
}
