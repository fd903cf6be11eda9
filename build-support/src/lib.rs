//! Compiles CUDA kernels from a build script.
//!
//! ```no_run
//! // In build.rs:
//! warpsmith_build::Build::new().dir("kernels").compile("kernels");
//! ```
//!
//! That line finds nvcc and the installed GPUs, chooses the targets, and compiles every `.cu` file
//! into a fat binary. It also writes the Rust bindings, which the crate includes with
//! `warpsmith::include_kernels!(kernels)`.
//!
//! [`Build`] has the settings for the author of a build script. Whoever builds the crate can set
//! these environment variables:
//!
//! | Variable | Meaning |
//! |---|---|
//! | `WARPSMITH_ARCHS` | The targets, such as `80;90`, `native` or `portable` |
//! | `NVCC`, `CUDA_HOME` | The toolkit |
//! | `NVCC_CCBIN` | The host compiler |
//! | `WARPSMITH_CACHE`, `WARPSMITH_CACHE_SIZE` | The cache's folder (or `off`) and its size |
//! | `WARPSMITH_FAST_COMPILE` | `1` trades the kernels' speed for compile time |
//! | `WARPSMITH_GUARDS` | `1` puts guards under every launch, to find overruns |
//! | `WARPSMITH_INCREMENTAL` | `1` makes an edit assemble only the kernels that it changed |
//! | `WARPSMITH_LAUNCHER` | `sccache`, to share results between machines |
//! | `WARPSMITH_UPDATE_SNAPSHOT`, `WARPSMITH_CHECK_ONLY` | See [`Build::snapshot`] |
#![warn(clippy::missing_errors_doc)]

mod builder;
mod compile;
#[doc(hidden)]
pub mod internal;
mod pipeline;
#[cfg(test)]
mod properties;

pub use builder::Build;
pub use warpsmith_arch as arch;
pub use warpsmith_base::settings::{CudaRuntime, FileOptions, Output};
pub use warpsmith_base::targets::{Origin, Targets};
pub use warpsmith_base::toolkit::Toolkit;
pub use warpsmith_base::util::error::{Error, ErrorKind};
pub use warpsmith_base::world::console::cfg;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}
