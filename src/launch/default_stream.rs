//! This module handles buffers that belong to the default or the per-thread stream. It makes sure
//! that a kernel runs after such a buffer is allocated, and before it is freed.
//!
//! The handles of those streams mean a stream of whichever context is current. cudarc 0.19 frees a
//! buffer without making the buffer's context current, unless that context is in multi-stream mode.
//! With another context current, the free would then not wait for a kernel that uses the buffer.
//! NVIDIA describes these streams at
//! <https://docs.nvidia.com/cuda/cuda-driver-api/stream-sync-behavior.html>.

use crate::driver::streams;
use cudarc::driver::sys::CUevent;
use cudarc::driver::{CudaContext, CudaStream, DriverError, result};
use std::mem::ManuallyDrop;
use std::sync::{Arc, LazyLock, PoisonError, RwLock, Weak};

static HAS_SEVERAL_GPUS: LazyLock<bool> =
    LazyLock::new(|| result::device::get_count().map_or(true, |count| count > 1));

/// A context that [`force_multi_stream_mode`] has handled.
struct Forced {
    context: Weak<CudaContext>,
    /// The handle of the event that the function returns. It lasts as long as the context.
    untracked_work: usize,
}

static FORCED: RwLock<Vec<Forced>> = RwLock::new(Vec::new());

/// Returns whether a buffer of this stream could be dropped while another context is current. That
/// context may be made after the launch, so all the machine's GPUs count, and not only those in
/// use.
#[inline]
pub(super) fn may_be_freed_elsewhere(owner: &CudaStream) -> bool {
    streams::is_implicit(owner.cu_stream()) && (*HAS_SEVERAL_GPUS || !owner.context().is_primary())
}

/// Keeps the context in cudarc's multi-stream mode for as long as the context lives. Returns an
/// event that follows all the work which its default and per-thread streams got before that.
pub(super) fn force_multi_stream_mode(context: &Arc<CudaContext>) -> Result<CUevent, DriverError> {
    for forced in FORCED.read().unwrap_or_else(PoisonError::into_inner).iter() {
        if forced.context.as_ptr() == Arc::as_ptr(context) {
            return Ok(std::ptr::with_exposed_provenance_mut(forced.untracked_work));
        }
    }
    // cudarc is in that mode while its count of streams is above zero, and lowers the count only
    // when a stream is dropped. So this makes a stream, and destroys it without dropping it.
    if let Some(stream) = Arc::into_inner(context.new_stream()?).map(ManuallyDrop::new) {
        // SAFETY: the stream is never used or dropped, so its handle and its reference to the
        // context are each released once, here.
        unsafe {
            drop(std::ptr::read(stream.context()));
            result::stream::destroy(stream.cu_stream())?;
        }
    }
    let event = streams::new_event()?;
    // SAFETY: the event is live, and `new_stream` has made its context current.
    unsafe { result::event::record(event, streams::DEFAULT) }?;
    let mut all = FORCED.write().unwrap_or_else(PoisonError::into_inner);
    all.retain(|forced| forced.context.strong_count() > 0);
    all.push(Forced {
        context: Arc::downgrade(context),
        untracked_work: event.expose_provenance(),
    });
    Ok(event)
}

/// Makes `stream` wait for the work that the default and per-thread streams were given before
/// cudarc entered multi-stream mode.
///
/// cudarc has no event for that work, and `CudaStream::fork` enters the mode without waiting for
/// it. If the mode could end and begin again, each new stream would have to wait for all that the
/// default stream has so far, which includes its waits for other streams' kernels. So the mode is
/// made to last.
pub(super) fn follow_untracked_work(stream: &CudaStream) -> Result<(), DriverError> {
    let event = force_multi_stream_mode(stream.context())?;
    // SAFETY: the stream is live, and keeps the event's context live.
    unsafe { streams::wait(stream.cu_stream(), event) }
}
