//! This module launches a kernel's twin, and passes it the bounds of each buffer.

use super::bounds::{self, AllBounds};
use super::options::Launch;
use super::{borrows, recorded};
use crate::arguments::prepared::Prepared;
use crate::driver::capture::{in_relaxed_capture_mode, is_capturing};
use crate::error::{Error, Result};
use crate::graph::recording;
use crate::guards::alarms::{self, AlarmPage};
use crate::kernel::table::Entry;
use cudarc::driver::CudaStream;
use cudarc::driver::sys::{self, CUresult};
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::panic::Location;
use std::time::{Duration, Instant};
use warpsmith_arch::guards::{Bounds, Head, MOST_PARAMETERS};

/// The longest that a launch under `WARPSMITH_GUARDS` waits for its kernel. The wait has a limit
/// because the kernel may itself be waiting for the program.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// Whether the launch needs `unsafe`. That decides what happens to anything that the guards cannot
/// check.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LaunchSafety {
    /// Whatever the guards cannot check is refused.
    Safe,
    /// The caller is responsible for whatever the guards cannot check, such as a pointer without a
    /// length.
    Unsafe,
}

impl Launch {
    /// Checks the launch, and submits the twin with the bounds of its buffers.
    ///
    /// # Safety
    ///
    /// `twin` must be a twin, and the arguments must have been prepared for its parameters. With
    /// [`LaunchSafety::Unsafe`], the contract of [`launch!`](crate::launch!) applies too.
    #[inline(never)]
    pub(super) unsafe fn run_guarded(
        &self,
        twin: Entry,
        stream: &CudaStream,
        arguments: &mut [Prepared<'_>],
        safety: LaunchSafety,
        caller: &'static Location<'static>,
    ) -> Result<()> {
        let is_captured = arguments.iter().any(|argument| argument.is_skipped_for_capture)
            || is_capturing(stream);
        let mut recording = None;
        if safety == LaunchSafety::Safe {
            recording = recording::involved_in(stream, arguments);
            match &recording {
                Some(recording) => recorded::check(recording, twin, stream, arguments)?,
                None if is_captured => return Err(borrows::captured(twin)),
                None => {}
            }
        }
        let checked = self.checked(twin, stream, arguments)?;
        if safety == LaunchSafety::Safe {
            bounds::check_are_known(twin, arguments)?;
            if self.pdl {
                return Err(borrows::with_pdl(twin));
            }
            borrows::check_arguments(twin, stream, arguments)?;
        }
        let Some(checked) = checked else { return Ok(()) };
        let function = checked.enter(stream)?;
        let page = AlarmPage::current().map_err(|cause| checked.failure(cause))?;
        let key = if let Some(recording) = &recording {
            recording.key
        } else if is_captured {
            alarms::KEY_OF_GRAPHS
        } else {
            alarms::stream_key(stream).map_err(|cause| checked.failure(cause))?
        };
        let head = Head {
            alarms: page.device_address,
            stream: key,
            kernel: std::ptr::from_ref(&checked.loaded.names).expose_provenance() as u64,
            caller: std::ptr::from_ref(caller).expose_provenance() as u64,
            is_cooperative: checked.cooperative.into(),
            untraced: if safety == LaunchSafety::Safe {
                Bounds::NOTHING
            } else {
                Bounds::EVERYTHING
            },
        };
        let mut all = AllBounds::new(head);
        all.fill(twin, arguments);
        let mut pointers = [MaybeUninit::<*mut c_void>::uninit(); MOST_PARAMETERS + 1];
        for (index, argument) in arguments.iter().enumerate() {
            pointers[index].write(argument.pointer());
        }
        pointers[arguments.len()].write((&raw mut all).cast());
        // SAFETY: the first `arguments.len() + 1` pointers were just written.
        let pointers = unsafe {
            std::slice::from_raw_parts_mut(pointers.as_mut_ptr().cast(), arguments.len() + 1)
        };
        if let Some(recording) = recording {
            let values = (&*pointers, size_of::<AllBounds>());
            // SAFETY: the pointers are to the arguments, and then to their bounds.
            return unsafe { recorded::add(&recording, (twin, checked), stream, values, caller) };
        }
        // SAFETY: each pointer is to a live value that fits its parameter. The twin stays within
        // these bounds. Bounds that are not a buffer's occur only in an `unsafe` launch, whose
        // caller is responsible for them.
        let mut submit = || unsafe { checked.submit(function, stream, pointers, caller) };
        let outcome = match safety {
            LaunchSafety::Safe => {
                let submit = &mut || {
                    let _variables = twin.file().lock_variables();
                    submit()
                };
                borrows::within_borrows(stream, key, arguments, submit, &|| borrows::captured(twin))
            }
            LaunchSafety::Unsafe => submit(),
        };
        checked.record_uses(stream, arguments, outcome)?;
        // This wait is only for builds with `WARPSMITH_GUARDS`. Only in those does the original
        // kernel's row name a twin to launch.
        if safety == LaunchSafety::Unsafe
            && !is_captured
            && twin.original().launched_twin().is_some()
            && !page.keeps_running()
        {
            return wait_for_a_fault(stream);
        }
        Ok(())
    }
}

/// Waits briefly for the kernel, so that the launch itself reports an overrun. A program that was
/// not written for guards would otherwise see only the driver's error, at some later call.
fn wait_for_a_fault(stream: &CudaStream) -> Result<()> {
    let started = Instant::now();
    let waited = in_relaxed_capture_mode(&mut || {
        loop {
            // SAFETY: the stream is live, and its context is current.
            match unsafe { sys::cuStreamQuery(stream.cu_stream()) } {
                CUresult::CUDA_ERROR_NOT_READY if started.elapsed() < LONGEST_WAIT => {
                    std::thread::yield_now()
                }
                CUresult::CUDA_ERROR_NOT_READY => return Ok(()),
                status => return status.result(),
            }
        }
    });
    match waited {
        Err(cause) if alarms::overrun_behind(cause).is_some() => Err(Error::from(cause)),
        // Any other fault is left to the call that would report it without guards.
        _ => Ok(()),
    }
}
