//! CUDA kernels in a Cargo project, where a launch that the GPU would refuse does not compile.
//!
//! The crate `warpsmith-build` compiles `.cu` files in a build script. This crate brings the result
//! in with [`include_kernels!`], and launches it with [`launch!`], through [`cudarc`].
//!
//! ```no_run
//! use warpsmith::{Kernel, launch};
//!
//! // What `include_kernels!` defines for `saxpy(int n, float a, const float* x, float* y)`.
//! fn run(saxpy: Kernel<(i32, f32, *const f32, *mut f32)>) -> Result<Vec<f32>, warpsmith::Error> {
//!     let stream = warpsmith::context(0)?.default_stream();
//!     let x = stream.clone_htod(&[1.0_f32; 1000])?;
//!     let mut y = stream.alloc_zeros::<f32>(1000)?;
//!     // SAFETY: the kernel touches the first 1000 elements of each buffer.
//!     unsafe { launch!(saxpy<<<4, 256, 0, &stream>>>(1000, 2.0, &x, &mut y)) }?;
//!     Ok(stream.clone_dtoh(&y)?)
//! }
//! ```
//!
//! cudarc's types are part of this interface, so its minor version, 0.19, is too.
//!
//! # Features
//!
//! | Feature | Effect |
//! |---|---|
//! | `cuda-12` | Selects cudarc's 12.0 API, and CUDA 12's libraries for its `runtime`, `cublas` and the like. Leave it out if another crate picks cudarc's version |
//! | `detect-cuda` (default) | If nobody picks, cudarc asks the `nvcc` on `PATH`, or takes its newest |
//! | `f16`, `f8` | Make the types in [`float`] those that cudarc uses |

// Two levels for each of the 64 parameters that a kernel's type can list.
#![recursion_limit = "160"]
#![warn(clippy::missing_errors_doc)]

mod alarms;
mod argument;
mod arguments;
mod capture;
mod check;
mod driver;
mod dynamic;
mod error;
mod exact;
mod faults;
pub mod float;
mod given;
mod handle;
mod host;
mod identity;
mod image;
mod kernel;
mod launch;
mod loaded;
mod loading;
mod lookup;
mod machine;
mod macros;
mod min_arch;
mod overrun;
mod passing;
mod plain;
mod pointer;
mod prepared;
mod safety;
mod shape;
mod signature;
mod table;
mod tensor_map;
mod tensor_rules;
mod texture;
mod tuning;
mod variable;
pub mod vector;

pub use argument::{Bytes, Null, RawPtr};
pub use arguments::Arguments;
pub use cudarc;
pub use driver::{capability, context};
pub use dynamic::{DynArg, Dynamic};
pub use error::{Error, ErrorKind};
pub use handle::{SurfaceHandle, TextureHandle};
pub use kernel::Kernel;
pub use loaded::LoadedKernel;
pub use overrun::{Overrun, on_overrun, synchronize};
pub use pointer::{ConstPtr, MutPtr};
pub use safety::{AnyBits, Guarded, Unsafe};
pub use tensor_map::{TensorElement, TensorMap, TensorMapBuilder};
pub use tensor_rules::Swizzle;
pub use texture::{Edge, Sampling, Surface, Texel, Texture};
pub use tuning::{Tuning, tune};
pub use variable::Variable;
pub use warpsmith_arch as arch;

/// What generated code and macros use. It changes without notice.
#[doc(hidden)]
pub mod __private {
    pub use crate::argument::{Bytes, Null};
    pub use crate::check::*;
    pub use crate::dynamic::Dynamic;
    pub use crate::exact::Exact;
    pub use crate::float::*;
    pub use crate::handle::{SurfaceHandle, TextureHandle};
    pub use crate::host::{
        HostBody, HostCall, HostPointer, HostStream, Library, Refusal, no_pointer,
    };
    pub use crate::image::{Aligned, Image};
    pub use crate::kernel::{Kernel, all_kernels, kernel, kernel_of, known, load_all, safety_of};
    pub use crate::launch::{Launch, malformed, stream, switch};
    pub use crate::loaded::Slot;
    pub use crate::lookup::find;
    pub use crate::passing::{PassOther, PassRaw, PassValue, Reborrow, Settle};
    pub use crate::plain::{Padding, Plain, assert_layout, starting_with, zeroed};
    pub use crate::pointer::{ConstPtr, MutPtr};
    pub use crate::safety::{AnyBits, Guarded, may_overlap};
    pub use crate::shape::{integer, shape};
    pub use crate::signature::{hint, many_slots, prepare, slots};
    pub use crate::table::{File, gpus, unpack_all};
    pub use crate::tensor_map::TensorMap;
    pub use crate::variable::{Variable, variable};
    pub use crate::{__as_code as as_code, __define_unsafe as define_unsafe, vector};
    pub use core::option::Option::{None, Some};
    pub use core::primitive::i128;
    pub use cudarc::driver::{CudaContext, DeviceRepr, ValidAsZeroBits, sys::CUstream};
    pub use warpsmith_arch::{Code, CudaVersion, Limits, Shape, Suffix, Target};
    pub use warpsmith_macros::launch;

    pub type Result<T> = core::result::Result<T, crate::Error>;
}
