//! This module defines the two public macros, `include_kernels!` and `launch!`.

/// Defines a module with the bindings that `Build::compile("name")` wrote.
///
/// `include_kernels!(name)` defines `mod name`, and `include_kernels!(pub name)` also exports it.
/// The module has a function `load_all(&context)`, and a submodule for each `.cu` file. A file's
/// module contains:
///
/// - a [`Kernel`] constant for each kernel, and a [`Variable`] for each device variable;
/// - the structs and enums that those use, and the constants that the build script asked for;
/// - `KERNELS`, which lists the kernels, and `get(name)`, which finds one at run time;
/// - `IMAGE`, which is the compiled code.
///
// The example needs real bindings, so `tests/manual` compiles it in place of this crate's doctests.
#[cfg_attr(not(doctest), doc = include_str!("include_kernels.md"))]
///
/// If the build is a static library, a file's module has its `extern "C"` host functions in place
/// of kernels. Each appears twice: as a function that takes cudarc's buffers and streams, and as a
/// plain declaration in the submodule `raw`.
///
/// # Errors
///
/// The macro does not compile unless the crate's build script has made a build of this name. If
/// nvcc failed in that build, the macro reports nvcc's errors.
///
/// At run time, `get` returns [`NotFound`](crate::ErrorKind::NotFound) for a name that is unknown
/// or overloaded, and `load_all` returns the errors of [`Kernel::load`](crate::Kernel::load).
///
/// [`Kernel`]: crate::Kernel
/// [`Variable`]: crate::Variable
#[macro_export]
macro_rules! include_kernels {
    ($(#[$attribute:meta])* $visibility:vis $name:ident) => {
        $(#[$attribute])*
        #[doc = "CUDA kernels, compiled by the build script."]
        #[allow(nonstandard_style, unused, unused_qualifications, unreachable_pub, improper_ctypes, clashing_extern_declarations, rustdoc::all, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
        $visibility mod $name {
            use $crate::__private as __ws;
            // The bindings get their `unsafe` from the macros below, so that a crate with
            // `#![forbid(unsafe_code)]` still compiles.
            //
            // SAFETY: only the bindings can use this macro, and the build wrote them from what the
            // compiler reported about the very images that they describe.
            macro_rules! __ws_trusted {
                ($constructed:expr) => {
                    unsafe { $constructed }
                };
            }
            // SAFETY: the bindings use this only for a type that is `repr(C)`, has its layout
            // asserted, and is made of numbers and `bool`s.
            macro_rules! __ws_plain {
                ($type:ident) => {
                    unsafe impl __ws::DeviceRepr for $type {}
                    unsafe impl __ws::ValidAsZeroBits for $type {}
                    impl __ws::Plain for $type {}
                };
            }
            macro_rules! __ws_zeroed {
                ($type:ident) => {
                    impl $type {
                        /// The value whose bytes are all zero. End a struct literal with
                        /// `..Self::ZEROED` to fill its other fields, including any hidden ones.
                        pub const ZEROED: Self = __ws::zeroed();
                    }
                };
            }
            // SAFETY: the bindings pass the bytes that the C++ compiler gave for a value of this
            // type.
            macro_rules! __ws_default {
                ($type:ident, $bytes:literal) => {
                    impl ::core::default::Default for $type {
                        fn default() -> Self {
                            unsafe { __ws::starting_with($bytes) }
                        }
                    }
                };
            }
            // SAFETY: the bindings use this only for a type that is made of numbers, with no
            // `bool`.
            macro_rules! __ws_any_bits {
                ($type:ident) => {
                    unsafe impl __ws::AnyBits for $type {}
                };
            }
            $crate::__private::define_unsafe! { $ }
            const __WS_FIRST_REASON: ::core::primitive::u64 = __ws::first_reason(
                ::core::concat!(::core::module_path!(), ":", ::core::line!(), ":", ::core::column!()),
                ::core::option_env!("CARGO_BIN_NAME"),
                ::core::cfg!(test),
                ::core::env!("OUT_DIR"),
            );
            // `env!` gets no message as its second argument, because rust-analyzer would then not
            // find the bindings.
            ::core::include!(::core::concat!(
                ::core::env!("OUT_DIR"),
                "/warpsmith/",
                ::core::stringify!($name),
                "/bindings.rs"
            ));
            // The `compile_error!` stands here and not in the bindings, so that the error points at
            // the user's line and not into `OUT_DIR`.
            __ws_if_failed! {
                ::core::compile_error!(::core::include_str!(::core::concat!(
                    ::core::env!("OUT_DIR"), "/warpsmith/", ::core::stringify!($name), "/failure.txt"
                )));
            }
        }
    };
}

/// Defines `__ws_unsafe!`, which marks a host function's bindings as `unsafe`. The argument must be
/// a `$`. The inner macro needs one for its repetitions, and a literal `$` there would be read as
/// part of the outer macro.
#[doc(hidden)]
#[macro_export]
macro_rules! __define_unsafe {
    ($d:tt) => {
        macro_rules! __ws_unsafe {
            (extern $d($d block:tt)*) => { unsafe extern $d($d block)* };
            (#[$d doc:meta] pub $d($d function:tt)*) => { #[$d doc] #[track_caller] pub unsafe $d($d function)* };
        }
    };
}

/// Lets an editor read some tokens of an unfinished launch as an expression.
#[doc(hidden)]
#[macro_export]
macro_rules! __as_code {
    ($($tokens:tt)*) => {
        let _ = $($tokens)*;
    };
}

/// Launches a kernel on a stream, and returns `Result<(), warpsmith::Error>`.
///
/// A launch can be written with CUDA's `<<<grid, block, shared, stream>>>`, or with named options.
/// These two launches do the same:
///
/// ```no_run
/// # use warpsmith::{Kernel, cudarc::driver::{CudaSlice, CudaStream}, launch};
/// # unsafe fn run(scale: Kernel<(f32, *mut f32, u64)>, y: &mut CudaSlice<f32>, stream: &CudaStream)
/// # -> Result<(), warpsmith::Error> { unsafe {
/// let n = y.len();
/// launch!(scale<<<n.div_ceil(256), 256, 0, stream>>>(2.0, y, n))?;
/// launch!(scale(2.0, y, n), stream = stream, total_threads = n, block = 256)?;
/// # } Ok(()) }
/// ```
///
/// # Options
///
/// Every launch needs `stream`, `block`, and one of `grid` and `total_threads`. A *shape* is an
/// integer, or a tuple of two or three, of any integer types.
///
/// | Option | Value |
/// |---|---|
/// | `stream` | The cudarc stream on which the kernel runs |
/// | `block` | The threads in a block, as a shape |
/// | `grid` | The blocks in the grid, as a shape |
/// | `total_threads` | The threads in the grid, as a shape. The grid is rounded up to cover them. Zero threads launch nothing |
/// | `shared` | The bytes of dynamic shared memory. The kernel's limit is raised as needed |
/// | `cluster` | The blocks in a cluster, as a shape |
/// | `cooperative` | `true` keeps all blocks resident at once, as `grid.sync()` needs |
/// | `pdl` | `true` lets the kernel overlap the stream's previous kernel, on GPUs from 9.0 on (programmatic dependent launch) |
/// | `min_arch` | A capability, such as `90`, which says that this launch is made only on GPUs from 9.0 on |
///
/// Named options may also follow the arguments of a launch with `<<< >>>`. Each expression is
/// evaluated once: first the kernel, then the options in the order written, and then the arguments.
///
/// # Arguments
///
/// | C++ parameter | In `Kernel<(..)>` | Argument |
/// |---|---|---|
/// | `int`, `float`, `bool`, ... | `i32`, `f32`, `bool`, ... | A value of that type, or a literal |
/// | `size_t`, `int64_t` | `u64`, `i64` | A value of that type, or a `usize` or `isize` respectively |
/// | `const T*` | `*const T` | `&` or `&mut` of a cudarc buffer or view of `T` |
/// | `T*` | `*mut T` | `&mut` of a cudarc buffer or view of `T`, or [`read_only`](crate::read_only) of one |
/// | `void*`, `char*`, `unsigned char*` | `*const c_void`, `*mut i8`, ... | A buffer of any element type |
/// | `bool*` | `*mut bool` | A buffer of `bool` or `u8` |
/// | Any pointer | | Also an `Option` of a buffer, [`Null`](crate::Null), [`SameAs`](crate::SameAs) or a [`RawPtr`](crate::RawPtr) |
/// | A struct, enum, vector or handle | Its [generated](crate::include_kernels) or [vector](crate::vector) type | A value of that type, or `&` of one. A pointer to the type takes a buffer of it |
/// | A struct with pointers, a tensor map, a texture or a surface | | Also the struct's `NameRef` by value or as `&mut`, a [`TensorMapRef`](crate::TensorMapRef), `&texture` or `&surface` |
/// | A type that the build cannot read | [`Bytes<N>`](crate::Bytes) | A `DeviceRepr` value of that size, or `&` of one |
/// | Any parameter | | Also a [`DynArg`](crate::DynArg), which is checked at run time |
///
/// To pass a list of [`Arguments`](crate::Arguments), write `..list` in place of all the arguments.
///
/// Any argument may have a label, as in `window(rows = h, columns = w, &x, &mut y)`. A label must
/// be the C++ name of the parameter in that place, even if that is a keyword in Rust.
///
/// # When a launch is checked
///
/// An option is checked at compile time if it is a literal, an `UPPER_CASE` constant, or arithmetic
/// on those. It must then suit every target that has the kernel. To have a constant `N` checked
/// only at run time, write `{ N }`.
///
/// The kernel's own limits, such as its `__launch_bounds__`, and the labels are checked at compile
/// time only if the kernel is written as a path with `::` or as an `UPPER_CASE` name.
///
/// The launch checks the options again, and any labels that rustc could not, before it calls the
/// driver.
///
/// # Errors
///
/// | [`ErrorKind`](crate::ErrorKind) | When |
/// |---|---|
/// | `Refused` | A size breaks a rule on this GPU, or the GPU is below `min_arch`, or a launch without `unsafe` has `pdl` or is being captured by anything but [`Graph::record`](crate::Graph::record) |
/// | `Arguments` | An argument or label that is checked at run time does not fit its parameter, or the stream's context cannot reach a buffer |
/// | `NoImage` | The program has no code of the kernel that this GPU and driver can run, or the kernel is [`Guarded`](crate::Guarded) and that code lacks its guards |
/// | `Driver` | The driver fails, or an earlier kernel has faulted. With `WARPSMITH_SYNC=1`, each launch waits for its kernel and reports that kernel's own fault |
/// | `Overrun` | A guard caused that fault, by stopping an access that was out of bounds |
/// | `Environment` | `WARPSMITH_SYNC` has a value that means neither on nor off |
///
/// # Safety
///
/// Launching a [`Guarded`](crate::Guarded) kernel needs no `unsafe`. Such a launch takes values,
/// `Null`, `CudaSlice`, `UnifiedSlice`, their views and `PinnedHostSlice`, and the forms that borrow
/// those. [`synchronize`](crate::synchronize) tells whether the kernel tried to access memory
/// outside them. With unified or pinned memory, the launch waits for its kernel.
///
/// With any other argument, or with `pdl`, the launch is `unsafe` and runs the kernel without its
/// guards. Launching any other kernel is `unsafe` too, because nothing checks what it does with its
/// pointers. Outside an `unsafe` block, rustc's error names a function whose path gives the reason.
///
/// The caller of an `unsafe` launch must ensure that:
///
/// - the kernel stays within its buffers, writes none that it was given as `const` or `read_only`,
///   and has no data race;
/// - an argument for `Bytes<N>` has the layout of the C++ type;
/// - the memory behind a [`RawPtr`](crate::RawPtr), a pointer in a struct or a
///   [`TensorMap`](crate::TensorMap) stays valid until the kernel ends.
#[macro_export]
macro_rules! launch {
    ($($launch:tt)*) => {
        $crate::__private::launch!($crate $($launch)*)
    };
}
