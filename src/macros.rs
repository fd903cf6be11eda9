//! The two public macros.

/// Defines a module with the bindings that `Build::compile("name")` wrote.
///
/// `include_kernels!(name)` defines `mod name`, and `include_kernels!(pub name)` exports it. It has
/// a module for each `.cu` file, and `load_all(&context)`. A file's module has a [`Kernel`]
/// constant for each kernel, a [`Variable`] for each device variable, the list `KERNELS`, the
/// lookup `get(name)`, and the compiled `IMAGE`. It also has the structs and enums that those use,
/// and the constants that the script asked for.
///
/// For a static library, a file's module has its `extern "C"` host functions in place of kernels:
/// as functions that take buffers and streams, and in `raw` as plain declarations.
///
/// ```ignore
/// warpsmith::include_kernels!(kernels);
///
/// let by_name = kernels::blas::get("saxpy")?;
/// assert_eq!(by_name, kernels::blas::saxpy.erase());
/// ```
///
/// # Errors
///
/// It does not compile unless the crate's build script has made a build of this name, and it reports
/// nvcc's errors in that build. `get` returns
/// [`NotFound`](crate::ErrorKind::NotFound) for a name that is unknown or overloaded, and `load_all`
/// the errors of [`Kernel::load`](crate::Kernel::load).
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
            // SAFETY: only the bindings can use it, and the build wrote them from what the compiler
            // said of these very images.
            macro_rules! __ws_trusted {
                ($constructed:expr) => {
                    unsafe { $constructed }
                };
            }
            // SAFETY: likewise. Each such type is `repr(C)`, has its layout asserted, and is made of
            // numbers and `bool`s.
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
                        /// All zeros. `..Self::ZEROED` ends a literal, and fills any hidden fields.
                        pub const ZEROED: Self = __ws::zeroed();
                    }
                };
            }
            // SAFETY: likewise, and the compiler gave these bytes as a value of this type.
            macro_rules! __ws_default {
                ($type:ident, $bytes:literal) => {
                    impl ::core::default::Default for $type {
                        fn default() -> Self {
                            unsafe { __ws::starting_with($bytes) }
                        }
                    }
                };
            }
            // SAFETY: likewise, and this type has no `bool`.
            macro_rules! __ws_any_bits {
                ($type:ident) => {
                    unsafe impl __ws::AnyBits for $type {}
                };
            }
            $crate::__private::define_unsafe! { $ }
            // With a message as `env!`'s second argument, rust-analyzer would not find the bindings.
            ::core::include!(::core::concat!(
                ::core::env!("OUT_DIR"),
                "/warpsmith/",
                ::core::stringify!($name),
                "/bindings.rs"
            ));
            // Written here, so that the error points at the user's line and not into `OUT_DIR`.
            __ws_if_failed! {
                ::core::compile_error!(::core::include_str!(::core::concat!(
                    ::core::env!("OUT_DIR"), "/warpsmith/", ::core::stringify!($name), "/failure.txt"
                )));
            }
        }
    };
}

/// Defines the macro that marks a host function's bindings as `unsafe`. Its repetitions need a `$`
/// that this macro does not take for its own.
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

/// Lets an editor read a piece of an unfinished launch as an expression.
#[doc(hidden)]
#[macro_export]
macro_rules! __as_code {
    ($($piece:tt)*) => {
        let _ = $($piece)*;
    };
}

/// Launches a kernel, and returns `Result<(), warpsmith::Error>`. The two spellings mean the same:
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
/// | Option | Value |
/// |---|---|
/// | `stream` | A cudarc stream |
/// | `block` | Threads in a block: an integer, or a tuple of two or three, of any integer types |
/// | `grid` | Blocks, as such a shape; or else |
/// | `total_threads` | Threads, from which the grid is rounded up. Zero launches nothing |
/// | `shared` | Bytes of dynamic shared memory. The kernel's limit is raised as needed |
/// | `cluster` | Blocks in a cluster, as a shape |
/// | `cooperative` | `true` keeps all blocks resident, for `grid.sync()` |
/// | `pdl` | `true` lets it overlap the stream's previous kernel, on GPUs from 9.0 |
/// | `min_arch` | `90` says that this launch is made only on GPUs from 9.0 |
///
/// Named options may also follow the first spelling. Each expression is evaluated once: the
/// kernel, the options as written, and then the arguments.
///
/// Literals, `UPPER_CASE` constants and arithmetic on these are checked at compile time, for every
/// target that has the kernel; `{ N }` opts out. The kernel's own limits count if it is written as
/// a path with `::` or an `UPPER_CASE` name. All is checked again at run time, before the driver
/// is called.
///
/// | C++ parameter | In `Kernel<(..)>` | Argument |
/// |---|---|---|
/// | `int`, `float`, `bool`, ... | `i32`, `f32`, `bool`, ... | That type, or a literal |
/// | `size_t`, `int64_t` | `u64`, `i64` | Also `usize`, `isize` |
/// | `const T*` | `*const T` | `&` or `&mut` of a cudarc buffer or view of `T` |
/// | `T*` | `*mut T` | `&mut` of one |
/// | `void*` | `*const c_void`, `*mut c_void` | A buffer of any element type |
/// | Any pointer | | Also an `Option` of those, [`Null`](crate::Null) or a [`RawPtr`](crate::RawPtr) |
/// | A struct, enum, vector or handle | Its [generated](crate::include_kernels) or [vector](crate::vector) type | That type or `&` of it, and for a pointer a buffer of it |
/// | A type that the build cannot read | [`Bytes<N>`](crate::Bytes) | A `DeviceRepr` type of that size, or `&` of one |
/// | Anything | | A [`DynArg`](crate::DynArg), checked at run time |
/// | All of them | | `..list`, for a list of [`Arguments`](crate::Arguments) |
///
/// # Errors
///
/// | [`ErrorKind`](crate::ErrorKind) | When |
/// |---|---|
/// | `Refused` | A size breaks a rule on this GPU, the GPU is below `min_arch`, or a launch without `unsafe` has `pdl` or is being captured |
/// | `Arguments` | Arguments that are checked at run time do not fit, or a buffer is out of this context's reach |
/// | `NoImage` | The program has no code of the kernel that this GPU and driver can run |
/// | `Driver` | The driver fails, or an earlier kernel has faulted. With `WARPSMITH_SYNC=1` each launch waits, and reports its own fault |
/// | `Overrun` | That fault was a guard's |
/// | `Environment` | `WARPSMITH_SYNC` is neither on nor off |
///
/// # Safety
///
/// A [`Guarded`](crate::Guarded) kernel needs no `unsafe`. It takes values, `Null`, and cudarc's own
/// slices and views, and [`synchronize`](crate::synchronize) tells if it tried to leave them.
///
/// For any other, nothing checks what it does with its pointers. It must stay within the buffers,
/// write none that it was given as `const`, and have no data race. An argument for `Bytes<N>` must
/// have the C++ type's layout. What a [`RawPtr`](crate::RawPtr), a pointer in a struct
/// or a [`TensorMap`](crate::TensorMap) points to must stay valid until the kernel ends.
#[macro_export]
macro_rules! launch {
    ($($launch:tt)*) => {
        $crate::__private::launch!($crate $($launch)*)
    };
}
