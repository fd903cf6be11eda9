//! This module keeps a launch without `unsafe`, or of a `Graph`, from outliving its borrows.
//!
//! The borrows of the buffers end when the launch returns, but the kernel runs later. So the kernel
//! must run after each buffer's allocation and before its free, and no other graph may run it again.
//! cudarc allocates and frees a buffer on the buffer's own stream, its *owner*:
//!
//! | The buffer | Before the kernel | After the kernel |
//! |---|---|---|
//! | Belongs to the launch's stream | Nothing is needed | Nothing is needed |
//! | Belongs to another stream | The launch's stream waits for the buffer's events, or else for the owner | The owner waits for the kernel. cudarc's events do not suffice, since they forget readers |
//! | Belongs to the per-thread stream | Any thread may have allocated it on its own stream. The default stream waits for them all, so it stands in for the owner | Any thread may free it. They all wait for the default stream, which again stands in |
//! | Is unified or pinned memory | The launch's stream waits for the buffer's event | The host waits for the kernel. It could otherwise reach the memory as soon as any other use replaced that event |
//!
//! With cudarc's event tracking off, nothing is done before the kernel. Turning it off is `unsafe`,
//! and whoever did so has promised that no stream uses a buffer before its allocation.

use super::{default_stream, fences};
use crate::arguments::borrow::Borrow;
use crate::arguments::prepared::{Prepared, borrows_of};
use crate::driver::capture::{self, is_capturing, may_be_captured};
use crate::driver::streams::{self, DEFAULT, PER_THREAD};
use crate::error::{Error, ErrorKind, Result};
use crate::kernel::table::Entry;
use cudarc::driver::CudaStream;
use cudarc::driver::sys::CUstream;

const UNSAFE_ALTERNATIVE: &str =
    "or launch `kernel.erase()`, which keeps the guards, in an `unsafe` block";

/// Refuses a launch unless each of its buffers can be kept alive until the kernel ends. There must
/// be one argument for each parameter.
pub(super) fn check_arguments(
    twin: Entry,
    stream: &CudaStream,
    arguments: &[Prepared],
) -> Result<()> {
    for (index, borrow) in borrows_of(arguments) {
        if let Some(why) = objection_to(borrow, stream)? {
            return Err(refused_argument(twin, index, why));
        }
    }
    Ok(())
}

/// Returns why work on this stream cannot use a buffer safely, if it cannot. The reason continues a
/// sentence that starts with the buffer.
#[inline]
pub(crate) fn objection_to(borrow: &Borrow, stream: &CudaStream) -> Result<Option<&'static str>> {
    if borrow.is_foreign {
        return Ok(Some(
            "is a buffer of another GPU or context, which could free it while the kernel runs; copy it here",
        ));
    }
    let Some(owner) = borrow.owner() else { return Ok(None) };
    if let Some(other) = other_owner(borrow, stream) {
        owner.context().bind_to_thread()?;
        if may_be_captured(other) {
            return Ok(Some(if other == DEFAULT {
                "is a buffer of the default or per-thread stream, which cannot wait for the kernel while any thread captures its own stream; end that capture first"
            } else {
                "is a buffer of a stream that is being captured, which could not wait for the kernel before it frees the buffer; end the capture first"
            }));
        }
    }
    if default_stream::may_be_freed_elsewhere(owner) {
        if !borrow.has_event() || !owner.context().is_event_tracking() {
            return Ok(Some(
                "is a buffer of the per-thread or default stream without event tracking, which cudarc could free in another GPU's context while the kernel runs; show the program one GPU with CUDA_VISIBLE_DEVICES, allocate it on a `new_stream()`",
            ));
        }
        default_stream::force_multi_stream_mode(owner.context())?;
    }
    Ok(None)
}

/// Calls `submit`, and orders its work after the allocation of its buffers and before anything that
/// could free them. The stream's context must be current, and `key` is the stream's key in alarms.
///
/// Returns the error `captured` if another thread has begun to capture the stream meanwhile. That capture is
/// then spoiled on purpose, since its graph could run the work after the buffers are gone.
pub(crate) fn within_borrows(
    stream: &CudaStream,
    key: u64,
    arguments: &[Prepared],
    submit: &mut dyn FnMut() -> Result<()>,
    captured: &dyn Fn() -> Error,
) -> Result<()> {
    let mut last_joined = None;
    for (_, borrow) in borrows_of(arguments) {
        let (Some(owner), Some(other)) = (borrow.owner(), other_owner(borrow, stream)) else {
            continue;
        };
        if !owner.context().is_event_tracking() || last_joined == Some(other) {
            continue;
        }
        if !borrow.is_tracked_on(stream) {
            // SAFETY: the borrow keeps its owner live.
            unsafe { streams::join(stream.cu_stream(), other) }?;
            last_joined = Some(other);
        } else if other == DEFAULT {
            default_stream::follow_untracked_work(stream)?;
        }
    }

    submit()?;

    fences::overtake(stream, arguments);
    let mut last_owner = None;
    let mut host_must_wait = false;
    for (_, borrow) in borrows_of(arguments) {
        host_must_wait |= borrow.is_host_memory;
        let (Some(owner), Some(other)) = (borrow.owner(), other_owner(borrow, stream)) else {
            continue;
        };
        if last_owner.replace(owner.cu_stream()) == Some(owner.cu_stream()) {
            continue;
        }
        if owner.cu_stream() == PER_THREAD || !fences::place(other, stream, key, arguments) {
            // SAFETY: the borrow keeps its owner live.
            host_must_wait |= unsafe { streams::join(other, stream.cu_stream()) }.is_err();
        }
    }
    let was_captured = is_capturing(stream);
    if was_captured || host_must_wait {
        capture::wait_despite_captures(stream)?;
    }
    if was_captured { Err(captured()) } else { Ok(()) }
}

/// Returns the stream that must be ordered against the launch's `stream` for this buffer's sake, if
/// there is one.
#[inline]
fn other_owner(borrow: &Borrow, stream: &CudaStream) -> Option<CUstream> {
    match (borrow.owner()?.cu_stream(), stream.cu_stream()) {
        // The driver orders the default stream against every per-thread stream.
        (PER_THREAD, DEFAULT) | (DEFAULT, PER_THREAD) => None,
        (PER_THREAD, _) => Some(DEFAULT),
        (owner, own) if owner == own => None,
        (owner, _) => Some(owner),
    }
}

/// The error for an argument that a launch without `unsafe` cannot take. `why` continues a sentence
/// that starts with the argument.
#[cold]
pub(super) fn refused_argument(twin: Entry, index: usize, why: &str) -> Error {
    let message = format!("argument {} of {} {why}, {UNSAFE_ALTERNATIVE}", index + 1, twin.title());
    Error::new(ErrorKind::Arguments, message)
}

#[cold]
pub(super) fn captured(twin: Entry) -> Error {
    let why = "cannot be captured, since a graph could run it after its buffers are gone; record it with `Graph::record`, on the stream that the closure is given";
    refused(twin, why)
}

#[cold]
pub(super) fn with_pdl(twin: Entry) -> Error {
    let why = "cannot have `pdl`, since it could then start while its buffers are still in other use; leave that out";
    refused(twin, why)
}

#[cold]
fn refused(twin: Entry, why: &str) -> Error {
    let message = format!("a safe launch of {} {why}, {UNSAFE_ALTERNATIVE}", twin.title());
    Error::new(ErrorKind::Refused, message)
}
