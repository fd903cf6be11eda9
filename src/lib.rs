//! warpsmith puts CUDA kernels in a Cargo project, where a launch that the GPU would refuse does
//! not compile.
//!
//! The crate [`warpsmith-build`] compiles `.cu` files in a build script. This crate includes the
//! result with [`include_kernels!`], and starts the kernels with [`launch!`]. Contexts, streams and
//! buffers are those of [`cudarc`]. The command line, [`cargo-warpsmith`], runs the same program
//! with no GPU. The README has a whole crate to start from.
//!
//! [`warpsmith-build`]: https://docs.rs/warpsmith-build
//! [`cargo-warpsmith`]: https://docs.rs/cargo-warpsmith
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
//! If the build script asks for *guards*, which are bounds checks in the kernel, the kernel is
//! [`Guarded`] and its launch needs no `unsafe`.
//!
//! # Where to look
//!
//! | To | Use |
//! |---|---|
//! | Open a GPU | [`context`] and [`capability`] |
//! | Launch a kernel | [`launch!`] and [`Kernel`] |
//! | Pass a buffer twice, or to a `T*` that is only read | [`SameAs`] and [`read_only`] |
//! | Pass arguments that are known only at run time | [`DynArg`] and [`Arguments`] |
//! | Learn whether a guarded kernel went out of bounds | [`synchronize`] and [`on_overrun`] |
//! | Record safe launches once, and replay them | [`Graph`] |
//! | Read or write a `__device__` or `__constant__` variable | [`Variable`] |
//! | Make a texture, a surface or a tensor map | [`Texture`], [`Surface`] and [`TensorMapRef`] |
//! | Choose a block size | [`LoadedKernel::suggested_block`] or [`tune`] |
//!
//! cudarc's types appear in this crate's interface, so a program that uses both must use the same
//! minor version of cudarc, 0.19.
//!
//! # Features
//!
//! | Feature | Effect |
//! |---|---|
//! | `cuda-12` | Selects cudarc's CUDA 12.0 API. cudarc's `runtime`, `cublas` and similar modules then use CUDA 12's libraries. Leave it out if another crate chooses cudarc's CUDA version |
//! | `detect-cuda` (default) | If no crate chooses a CUDA version, cudarc takes that of the `nvcc` on `PATH`, or else the newest that it supports |
//! | `f16`, `f8` | Make the types in [`float`] those of the crates `half` and `float8`, which cudarc uses |

// The macro `signatures!` recurses twice for each of the 64 parameters that a kernel's type can
// list.
#![recursion_limit = "160"]
#![warn(clippy::missing_errors_doc)]

mod arguments;
mod check;
mod driver;
mod error;
pub mod float;
mod graph;
mod guards;
mod host;
mod kernel;
mod launch;
mod loading;
mod macros;
mod resources;
mod tuning;
mod types;
pub mod vector;

pub use arguments::alias::{ReadOnly, SameAs, read_only};
pub use arguments::dynamic::{DynArg, Dynamic};
pub use arguments::list::Arguments;
pub use arguments::typed::{Bytes, Null, RawPtr};
pub use cudarc;
pub use driver::{capability, context};
pub use error::{Error, ErrorKind};
pub use graph::{Graph, GraphBuffers};
pub use guards::overrun::{Overrun, on_overrun, synchronize};
pub use guards::safety::{AnyBits, Guarded, Unsafe};
pub use host::with_plain;
pub use kernel::Kernel;
pub use kernel::variable::Variable;
pub use loading::loaded::LoadedKernel;
pub use resources::{
    Edge, Sampling, Surface, SurfaceRef, Swizzle, TensorElement, TensorMap, TensorMapBuilder,
    TensorMapRef, Texel, Texture, TextureRef,
};
pub use tuning::{Tuning, tune};
pub use types::handle::{SurfaceHandle, TextureHandle};
pub use types::pointer::{ConstPtr, MutPtr};
pub use types::pointer_ref::{ConstRef, MutRef};
pub use warpsmith_arch as arch;

/// The generated bindings and the macros reach the runtime through this module. It is not a public
/// interface, and changes without notice.
#[doc(hidden)]
pub mod __private {
    pub use crate::arguments::dynamic::Dynamic;
    pub use crate::arguments::element::AlsoTakes;
    pub use crate::arguments::exact::Exact;
    pub use crate::arguments::fields::{Lowering, RefForm};
    pub use crate::arguments::passing::PassOther;
    pub use crate::arguments::typed::{Bytes, Null};
    pub use crate::check::*;
    pub use crate::float::*;
    pub use crate::guards::safety::{AnyBits, Guarded};
    pub use crate::host::{
        HostBody, HostCall, HostPointer, HostStream, Library, Refusal, no_pointer,
    };
    pub use crate::kernel::lookup::find;
    pub use crate::kernel::table::{File, gpus, unpack_all};
    pub use crate::kernel::variable::{Variable, variable};
    pub use crate::kernel::{Kernel, all_kernels, kernel, kernel_of, known, load_all};
    pub use crate::launch::offer::{
        HoldsReferences, Recipient, offer, this_argument_needs_unsafe_since,
    };
    pub use crate::launch::permit::{
        Explains, Permit, Reason, explain, first_reason, reason_of, this_launch_needs_unsafe_since,
    };
    pub use crate::launch::shape::{integer, shape};
    pub use crate::launch::signature::{hint, many_slots, slots};
    pub use crate::launch::{Launch, malformed, run, stream, switch};
    pub use crate::loading::image::{Aligned, Image};
    pub use crate::loading::loaded::Slot;
    pub use crate::resources::{SurfaceRef, TensorMap, TensorMapRef, TextureRef};
    pub use crate::types::handle::{SurfaceHandle, TextureHandle};
    pub use crate::types::plain::{Padding, Plain, assert_layout, starting_with, zeroed};
    pub use crate::types::pointer::{ConstPtr, MutPtr};
    pub use crate::types::pointer_ref::{ConstRef, MutRef};
    pub use crate::{
        __as_code as as_code, __define_unsafe as define_unsafe, __explanation as explanation,
        vector,
    };
    pub use core::option::Option::{None, Some};
    pub use core::primitive::i128;
    pub use core::result::Result::Ok;
    pub use cudarc::driver::sys::CUstream;
    pub use cudarc::driver::{CudaContext, DeviceRepr, ValidAsZeroBits};
    pub use warpsmith_arch::{Code, CudaVersion, Limits, Shape, Suffix, Target};
    pub use warpsmith_macros::launch;

    pub type Result<T> = core::result::Result<T, crate::Error>;

    /// The traits whose methods the expansion of `launch!` calls.
    pub mod methods {
        pub use super::this_argument_needs_unsafe_since::{
            it_does_not_borrow_what_it_points_to__pass_the_Ref_form as _,
            its_length_or_type_is_not_certain__pass_a_CudaSlice_or_a_view_of_one as _,
            the_kernel_could_leave_any_bits_in_it__use_u8_for_bool_or_implement_AnyBits as _,
            the_kernel_only_reads_it__pass_a_shared_reference as _,
        };
        pub use super::this_launch_needs_unsafe_since::{
            pdl_could_start_the_kernel_while_its_buffers_are_still_in_other_use as _,
            the_kernel_is_not_Guarded__call_guarded_if_it_is_erased__else_its_docs_say_why as _,
        };
        pub use crate::arguments::passing::{
            PassOther as _, PassRaw as _, PassValue as _, Reborrow as _, Settle as _,
        };
        pub use crate::launch::offer::PreferBytes as _;
    }
}
