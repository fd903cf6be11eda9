//! These helpers order streams by their raw handles, and identify contexts, streams and
//! allocations.
//!
//! They need the streams' context to be current. Unlike cudarc's methods, they never give up
//! because the context holds an error of some earlier call.

use cudarc::driver::sys::{
    self, CUdeviceptr, CUevent, CUevent_flags, CUevent_wait_flags, CUstream,
};
use cudarc::driver::{DriverError, result};
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

type Result<T> = std::result::Result<T, DriverError>;

/// The handle of the legacy default stream. That stream waits for the earlier work of every
/// thread's per-thread stream, and holds up their later work. See
/// <https://docs.nvidia.com/cuda/cuda-driver-api/stream-sync-behavior.html>.
pub(crate) const DEFAULT: CUstream = std::ptr::null_mut();
/// The handle `CU_STREAM_PER_THREAD`, which means a different stream on each thread.
pub(crate) const PER_THREAD: CUstream = std::ptr::without_provenance_mut(2);

/// Returns whether the handle is that of the default or the per-thread stream. Such a handle means
/// a stream of whichever context is current.
#[inline]
pub(crate) fn is_implicit(stream: CUstream) -> bool {
    stream == DEFAULT || stream == PER_THREAD
}

/// Returns the id of the current context. Unlike a context's address, its id is never reused.
#[inline]
pub(crate) fn current_context_id() -> Result<u64> {
    let mut id = 0;
    // SAFETY: null asks about the current context, and the pointer is to a live integer.
    unsafe { sys::cuCtxGetId(std::ptr::null_mut(), &raw mut id) }.result()?;
    Ok(id)
}

/// Keeps one handle for each context, which lasts as long as the context.
pub(crate) struct PerContext(Mutex<BTreeMap<u64, usize>>);

impl PerContext {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    /// Returns the current context's handle, and calls `make` if it has none yet.
    pub fn get<T>(&self, make: fn() -> Result<*mut T>) -> Result<*mut T> {
        let context = current_context_id()?;
        let mut handles = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(handle) = handles.get(&context) {
            return Ok(std::ptr::with_exposed_provenance_mut(*handle));
        }
        let handle = make()?;
        handles.insert(context, handle.expose_provenance());
        Ok(handle)
    }
}

pub(crate) fn new_event() -> Result<CUevent> {
    result::event::create(CUevent_flags::CU_EVENT_DISABLE_TIMING)
}

/// Returns a stream's id, which unlike its handle is never reused. Asking for it while the stream
/// is being captured spoils the capture.
///
/// # Safety
///
/// The stream must be live.
#[inline]
pub(crate) unsafe fn id_of(stream: CUstream) -> Result<u64> {
    let mut id = 0;
    // SAFETY: the stream is live, and the pointer is to a live integer.
    unsafe { sys::cuStreamGetId(stream, &raw mut id) }.result()?;
    Ok(id)
}

/// Returns the id of the allocation that contains an address. No other allocation of the process
/// ever gets that id, even at the same address.
pub(crate) fn allocation_at(address: CUdeviceptr) -> Result<u64> {
    let mut id = 0_u64;
    let attribute = sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_BUFFER_ID;
    // SAFETY: this attribute has 64 bits, for which `id` has room.
    unsafe { sys::cuPointerGetAttribute((&raw mut id).cast(), attribute, address) }.result()?;
    Ok(id)
}

/// Makes a stream's later work wait for the work that an event was last recorded after.
///
/// # Safety
///
/// The stream and the event must be live.
#[inline]
pub(crate) unsafe fn wait(stream: CUstream, event: CUevent) -> Result<()> {
    // SAFETY: the caller promises that both handles are live.
    unsafe { result::stream::wait_event(stream, event, CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT) }
}

/// Makes the later work of `stream` wait for the work that `other` has so far.
///
/// # Safety
///
/// Both streams must be live.
pub(crate) unsafe fn join(stream: CUstream, other: CUstream) -> Result<()> {
    // Any work on the default stream orders it both ways against the per-thread streams. Recording
    // an event that nothing waits for is the cheapest such work.
    if is_implicit(stream) && is_implicit(other) {
        static EVENTS: PerContext = PerContext::new();
        // SAFETY: the event belongs to the current context.
        return unsafe { result::event::record(EVENTS.get(new_event)?, DEFAULT) };
    }
    let event = new_event()?;
    // SAFETY: the handles are live, and a wait stays in force after its event is destroyed.
    unsafe {
        let joined = result::event::record(event, other).and_then(|()| wait(stream, event));
        result::event::destroy(event).and(joined)
    }
}
