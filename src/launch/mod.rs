//! This module makes a launch at run time. It has the methods that the expansion of `launch!`
//! calls.
//!
//! `options` checks a launch and `submit` hands it to the driver. A launch of a twin goes through
//! `guarded`, which adds the bounds of the buffers.

mod borrows;
mod bounds;
mod default_stream;
mod demands;
pub(crate) mod foreign;
mod guarded;
mod options;
pub(crate) mod shape;
pub(crate) mod signature;
mod submit;

pub use options::{Launch, stream, switch};

use crate::arguments::prepared::Prepared;
use crate::error::Result;
use crate::guards::safety::{Guarded, Unsafe};
use crate::kernel::Kernel;
use crate::kernel::table::Entry;
use cudarc::driver::CudaStream;
use guarded::LaunchSafety;
use std::ffi::c_void;
use std::panic::Location;
use std::ptr::null_mut;

#[doc(hidden)]
impl<Params> Kernel<Params, Unsafe> {
    /// Launches a kernel that needs `unsafe`.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`launch!`](crate::launch!).
    ///
    /// # Safety
    ///
    /// See [`launch!`](crate::launch!).
    #[track_caller]
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn __warpsmith_run<const N: usize>(
        self,
        options: &Launch,
        stream: &CudaStream,
        mut arguments: [Prepared<'_>; N],
    ) -> Result<()> {
        // SAFETY: the caller upholds the contract of `launch!`.
        unsafe { options.run(self.entry, stream, &mut arguments, &mut [null_mut(); N]) }
    }
}

#[doc(hidden)]
impl<Params> Kernel<Params, Guarded> {
    /// Launches a guarded kernel. This method takes `&self`, so that rustc prefers the `unsafe`
    /// method of the same name where a kernel's type is not yet inferred.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`launch!`](crate::launch!).
    #[track_caller]
    #[inline]
    pub fn __warpsmith_run<const N: usize>(
        &self,
        options: &Launch,
        stream: &CudaStream,
        mut arguments: [Prepared<'_>; N],
    ) -> Result<()> {
        // SAFETY: a kernel of this type is a twin, and `launch!` prepared each argument by its
        // parameter's type or marked it to be checked at run time.
        unsafe {
            options.run_guarded(
                self.entry,
                stream,
                &mut arguments,
                LaunchSafety::Safe,
                Location::caller(),
            )
        }
    }
}

impl Launch {
    /// Launches a kernel with the arguments of `..list`.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`launch!`](crate::launch!).
    ///
    /// # Safety
    ///
    /// See [`launch!`](crate::launch!).
    #[track_caller]
    pub unsafe fn run_list(
        &self,
        kernel: Kernel,
        stream: &CudaStream,
        mut arguments: Vec<Prepared<'_>>,
    ) -> Result<()> {
        let mut pointers = vec![null_mut(); arguments.len()];
        // SAFETY: the caller upholds the contract of `launch!`.
        unsafe { self.run(kernel.entry, stream, &mut arguments, &mut pointers) }
    }

    /// Launches a kernel, or its twin if it has one to run. `pointers` is scratch space for a
    /// pointer to each argument, which lets the caller keep it on the stack.
    #[track_caller]
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run(
        &self,
        entry: Entry,
        stream: &CudaStream,
        arguments: &mut [Prepared<'_>],
        pointers: &mut [*mut c_void],
    ) -> Result<()> {
        if let Some(twin) = entry.launched_twin() {
            // SAFETY: the caller upholds the contract of `launch!`.
            return unsafe {
                self.run_guarded(twin, stream, arguments, LaunchSafety::Unsafe, Location::caller())
            };
        }
        let Some(checked) = self.checked(entry, stream, arguments)? else { return Ok(()) };
        for (pointer, argument) in pointers.iter_mut().zip(&*arguments) {
            *pointer = argument.pointer();
        }
        let caller = Location::caller();
        // SAFETY: each pointer is to a live value that fits its parameter, by its type or by the
        // check above. The caller is responsible for what the kernel does.
        let submit = |function| unsafe { checked.submit(function, stream, pointers, caller) };
        let outcome = checked.enter(stream).and_then(submit);
        checked.record_uses(stream, arguments, outcome)
    }
}

/// Stands in for a launch that did not parse. It has the type of a launch, so that no second error
/// follows.
///
/// # Safety
///
/// This function has no requirements. It is `unsafe` so that the user's `unsafe` block is not
/// reported as unused.
#[doc(hidden)]
pub unsafe fn malformed() -> Result<()> {
    Ok(())
}
