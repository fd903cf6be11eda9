//! This module keeps a launch without `unsafe` from outliving its borrows.
//!
//! The borrows of the buffers end when `launch!` returns, but the kernel runs later. So nothing may
//! free a buffer before the kernel ends, and no graph may run the kernel again afterwards.

use super::default_stream;
use crate::arguments::borrow::Borrow;
use crate::arguments::prepared::{Prepared, borrows_of};
use crate::driver::capture::{self, is_capturing};
use crate::error::{Error, ErrorKind, Result};
use crate::kernel::table::Entry;
use cudarc::driver::CudaStream;
use std::sync::Arc;

/// The value of `CU_STREAM_PER_THREAD`, a handle that means a different stream on each thread.
const PER_THREAD_STREAM: usize = 2;
const UNSAFE_ALTERNATIVE: &str = "or launch `kernel.unguarded()` in an `unsafe` block";

/// Refuses a launch unless each of its buffers can be kept alive until
/// the kernel ends. There must be one argument for each parameter.
pub(super) fn check_arguments(
    twin: Entry,
    stream: &CudaStream,
    arguments: &[Prepared],
    has_pdl: bool,
) -> Result<()> {
    if has_pdl {
        let why = "cannot have `pdl`, since it could then start while its buffers are still in other use; leave that out";
        return Err(refused(twin, why));
    }
    for (index, borrow) in borrows_of(arguments) {
        let Some(owner) = borrow.owner() else { continue };
        let why = if owner.context().cu_ctx() != stream.context().cu_ctx() {
            "is a buffer of another GPU or context, which could free it while the kernel runs; copy it here"
        } else if owner.cu_stream().addr() == PER_THREAD_STREAM {
            "is a buffer of the per-thread stream, which another thread could free while the kernel runs; allocate it on any other"
        } else if owner.cu_stream() != stream.cu_stream() && is_capturing(owner) {
            "is a buffer of a stream that is being captured, which could not wait for the kernel before it frees the buffer; end the capture first"
        } else if !default_stream::may_be_freed_elsewhere(owner) {
            continue;
        } else if borrow.has_event() && owner.context().is_event_tracking() {
            default_stream::force_multi_stream_mode(owner.context())?;
            continue;
        } else {
            "is a buffer of the default stream without event tracking, which cudarc could free in another context while the kernel runs; allocate it on a `new_stream()`"
        };
        return Err(refused_argument(twin, index, why));
    }
    Ok(())
}

/// The error for an argument that a launch without `unsafe` cannot take. `why` continues a sentence
/// that starts with the argument.
#[cold]
pub(super) fn refused_argument(twin: Entry, index: usize, why: &str) -> Error {
    let message = format!("argument {} of {} {why}, {UNSAFE_ALTERNATIVE}", index + 1, twin.name());
    Error::new(ErrorKind::Arguments, message)
}

/// Calls `submit`, and orders the kernel before anything that could free its buffers or change its
/// variables. `key` is the stream's key in alarms.
pub(super) fn within_borrows(
    twin: Entry,
    stream: &CudaStream,
    key: u64,
    arguments: &[Prepared],
    submit: &mut dyn FnMut() -> Result<()>,
) -> Result<()> {
    // The kernel must wait for earlier work on the buffers of other streams.
    for (_, borrow) in borrows_of(arguments) {
        let Some(owner) = other_owner(borrow, stream) else { continue };
        let is_ordered_by_cudarc = Arc::ptr_eq(owner.context(), stream.context())
            && owner.context().is_managing_stream_synchronization()
            && borrow.has_event();
        if !is_ordered_by_cudarc {
            stream.join(owner)?;
        } else if owner.cu_stream().is_null() {
            default_stream::join_once(stream, key, owner)?;
        }
    }
    {
        let _variables = twin.file().lock_variables();
        submit()?;
    }
    // cudarc frees a buffer on the buffer's own stream, and waits at most for its last reader. So
    // each such stream is made to wait for this kernel.
    let mut last_owner = None;
    let mut is_ordered = true;
    for (_, borrow) in borrows_of(arguments) {
        if let Some(owner) = other_owner(borrow, stream)
            && last_owner != Some(owner.cu_stream())
        {
            last_owner = Some(owner.cu_stream());
            is_ordered &= owner.join(stream).is_ok();
        }
    }
    // If some stream could not be made to wait, the host waits instead. The host also waits if
    // another thread has begun to capture the stream meanwhile. That wait invalidates the capture
    // on purpose, since the graph could otherwise run the kernel after its buffers are gone.
    let was_captured = is_capturing(stream);
    if was_captured || !is_ordered {
        let waited = capture::wait_for(stream);
        return if was_captured { Err(captured(twin)) } else { Ok(waited?) };
    }
    Ok(())
}

/// Returns the stream that a trusted buffer belongs to, unless that is the launch's `stream`.
#[inline]
fn other_owner<'a>(borrow: &Borrow<'a>, stream: &CudaStream) -> Option<&'a CudaStream> {
    borrow.owner().filter(|owner| owner.cu_stream() != stream.cu_stream())
}

#[cold]
pub(super) fn captured(twin: Entry) -> Error {
    let why = "cannot be captured, since a graph could run it after its buffers are gone; end the capture first";
    refused(twin, why)
}

#[cold]
fn refused(twin: Entry, why: &str) -> Error {
    let message =
        format!("a launch of {} without `unsafe` {why}, {UNSAFE_ALTERNATIVE}", twin.name());
    Error::new(ErrorKind::Refused, message)
}
