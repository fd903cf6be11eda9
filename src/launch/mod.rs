//! This module makes a launch at run time. It has the methods that the expansion of `launch!`
//! calls.
//!
//! `permit` and `offer` decide whether the kernel and its arguments need `unsafe`.
//! `options` checks a launch and `submit` hands it to the driver. A launch of a twin goes through
//! `guarded`, which adds the bounds of the buffers.

pub(crate) mod borrows;
mod bounds;
mod default_stream;
mod demands;
mod fences;
pub(crate) mod foreign;
mod guarded;
pub(crate) mod offer;
mod options;
pub(crate) mod permit;
mod recorded;
pub(crate) mod shape;
pub(crate) mod signature;
mod submit;

pub use options::{Launch, stream, switch};

use crate::arguments::prepared::Prepared;
use crate::error::Result;
use crate::guards::safety::{Guarded, Unsafe};
use crate::kernel::Kernel;
use crate::kernel::table::Entry;
use crate::loading;
use cudarc::driver::CudaStream;
use guarded::LaunchSafety;
use permit::Permit;
use std::ffi::c_void;
use std::panic::Location;
use std::ptr::null_mut;

/// Tells the two kinds of kernel apart in generic code.
#[doc(hidden)]
pub trait Safety {
    const IS_GUARDED: bool;
}

impl Safety for Guarded {
    const IS_GUARDED: bool = true;
}

impl Safety for Unsafe {
    const IS_GUARDED: bool = false;
}

/// Launches a kernel.
///
/// # Errors
///
/// Returns the errors of [`launch!`](crate::launch!).
#[doc(hidden)]
#[track_caller]
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn run<Params, S: Safety, const N: usize>(
    kernel: Kernel<Params, S>,
    permit: &Permit<S>,
    options: &Launch,
    stream: &CudaStream,
    mut arguments: [Prepared<'_>; N],
) -> Result<()> {
    let mut entry = kernel.entry;
    if S::IS_GUARDED {
        // An argument that was skipped has no value, so the launch must go where it is refused.
        let is_incomplete = || arguments.iter().any(|argument| argument.is_skipped_for_capture);
        if !permit.waives_guards.get() || is_incomplete() {
            let caller = Location::caller();
            // SAFETY: a kernel of this type is a twin, and `launch!` prepared each argument by its
            // parameter's type or marked it to be checked at run time.
            return unsafe {
                options.run_guarded(entry, stream, &mut arguments, LaunchSafety::Safe, caller)
            };
        }
        entry = entry.original();
    }
    // SAFETY: only an `unsafe` function makes a `Permit<Unsafe>` or waives the guards, and its
    // caller upholds the contract of `launch!`.
    unsafe { options.run(entry, stream, &mut arguments, &mut [null_mut(); N]) }
}

impl Launch {
    /// Launches a kernel with the arguments of `..list`.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`launch!`](crate::launch!).
    #[track_caller]
    pub fn run_list(
        &self,
        kernel: Kernel,
        _: &Permit<Unsafe>,
        stream: &CudaStream,
        mut arguments: Vec<Prepared<'_>>,
    ) -> Result<()> {
        let mut pointers = vec![null_mut(); arguments.len()];
        // SAFETY: whoever made the permit upholds the contract of `launch!`.
        unsafe { self.run(kernel.entry, stream, &mut arguments, &mut pointers) }
    }

    /// Launches a kernel, or its twin if it has one to run on this GPU. `pointers` is scratch space for a
    /// pointer to each argument, which lets the caller keep it on the stack.
    #[track_caller]
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run(
        &self,
        mut entry: Entry,
        stream: &CudaStream,
        arguments: &mut [Prepared<'_>],
        pointers: &mut [*mut c_void],
    ) -> Result<()> {
        if let Some(twin) = entry.launched_twin() {
            if !loading::lacks_twin(twin, stream.context()) {
                let caller = Location::caller();
                // SAFETY: the caller upholds the contract of `launch!`.
                return unsafe {
                    self.run_guarded(twin, stream, arguments, LaunchSafety::Unsafe, caller)
                };
            }
            entry = entry.original();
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
