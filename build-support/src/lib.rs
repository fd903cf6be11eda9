//! Compiles CUDA kernels from a build script.
//!
//! ```no_run
//! // In build.rs:
//! warpsmith_build::Build::new().dir("kernels").compile("kernels");
//! ```
//!
//! That finds nvcc and the GPUs, picks the targets, compiles every `.cu` file into a fat binary,
//! and writes the bindings that `warpsmith::include_kernels!(kernels)` brings in. [`Build`] has
//! the settings. The person who builds has these variables:
//!
//! | Variable | Meaning |
//! |---|---|
//! | `WARPSMITH_ARCHS` | The targets, such as `80;90`, `native` or `portable` |
//! | `NVCC`, `CUDA_HOME` | The toolkit |
//! | `NVCC_CCBIN` | The host compiler |
//! | `WARPSMITH_CACHE`, `WARPSMITH_CACHE_SIZE` | The cache's folder (or `off`) and its size |
//! | `WARPSMITH_FAST_COMPILE` | `1` trades the kernels' speed for compile time |
//! | `WARPSMITH_LAUNCHER` | `sccache`, to share results between machines |
//! | `WARPSMITH_UPDATE_SNAPSHOT`, `WARPSMITH_CHECK_ONLY` | See [`Build::snapshot`] |

// The modules behind `internal` are hidden, so that `missing_docs` leaves their items alone.
mod bindings;
mod builder;
mod bytes;
#[doc(hidden)]
mod cache;
mod compile;
mod console;
#[doc(hidden)]
mod context;
#[doc(hidden)]
mod digest;
#[doc(hidden)]
mod environment;
mod error;
mod file_options;
#[doc(hidden)]
mod gpus;
#[doc(hidden)]
mod host;
mod inspect;
mod memo;
#[doc(hidden)]
mod metadata;
mod out_dir;
#[doc(hidden)]
mod pipeline;
mod plan;
mod process;
#[cfg(test)]
mod properties;
mod record;
mod roots;
mod snapshot;
mod static_lib;
mod targets;
mod toolkit;
mod watch;

pub use builder::{Build, CudaRuntime, Output};
pub use console::cfg;
pub use error::{Error, ErrorKind};
pub use file_options::FileOptions;
pub use targets::{Origin, Targets};
pub use toolkit::Toolkit;
pub use warpsmith_arch as arch;

/// What `cargo-warpsmith` and the tests share with the build. It changes without notice.
#[doc(hidden)]
pub mod internal {
    pub use crate::bindings::image_file;
    pub use crate::cache::{Cache, Usage};
    pub use crate::console::Line;
    pub use crate::context::Context;
    pub use crate::environment::Environment;
    pub use crate::gpus::{Gpu, Survey};
    pub use crate::host::Host;
    pub use crate::metadata::{
        Kernel, Metadata, Module, Parameter, Stage, Step, Variable, Variant,
    };
    pub use crate::out_dir::{BINDINGS_FILE, REPORT_FILE, folder as output_folder};
    pub use crate::pipeline::{announcement, choose_targets, run};
    pub use crate::toolkit::{
        Candidate, candidates, find as find_toolkit, managed_folder, nvcc_under,
    };
}
