//! A [`Recording`] collects the safe launches that the closure of `Graph::record` makes. `launch!`
//! finds it through the stream that the closure was given, on whichever thread it runs.

use crate::arguments::borrow::Borrow;
use crate::arguments::prepared::{Prepared, borrows_of};
use crate::error::Result;
use crate::kernel::table::File;
use cudarc::driver::sys::{self, CUdeviceptr};
use cudarc::driver::{CudaStream, DriverError};
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// Puts a kernel on a stream.
pub(crate) type Submit = dyn Fn(&CudaStream) -> Result<()> + Send;

/// A checked launch, with a copy of its arguments.
pub(crate) struct RecordedLaunch {
    pub file: &'static File,
    pub submit: Box<Submit>,
}

pub(crate) struct Recording {
    /// The closure's stream. This keeps its address from being given to another stream.
    stream: Weak<CudaStream>,
    /// The key under which the graph's kernels report overruns.
    pub key: u64,
    readable: Ranges,
    writable: Ranges,
    /// The launches so far, or `None` once the closure has ended.
    launches: Mutex<Option<Vec<RecordedLaunch>>>,
}

/// A recording stays here for as long as its stream exists, even if the closure has kept that. A
/// buffer that was allocated on the stream has no memory, and so must never reach a kernel.
static RECORDINGS: Mutex<Vec<Arc<Recording>>> = Mutex::new(Vec::new());
/// Whether `RECORDINGS` has any. While it has none, a launch takes no lock.
static HAS_RECORDINGS: AtomicBool = AtomicBool::new(false);

/// Locks the list, and drops the recordings whose streams are gone.
fn recordings() -> MutexGuard<'static, Vec<Arc<Recording>>> {
    let mut recordings = RECORDINGS.lock().unwrap_or_else(PoisonError::into_inner);
    recordings.retain(|recording| recording.stream.strong_count() > 0);
    HAS_RECORDINGS.store(!recordings.is_empty(), Ordering::Relaxed);
    recordings
}

/// Returns the recording that a launch's stream belongs to, or else that of one of its buffers.
#[inline]
pub(crate) fn involved_in(stream: &CudaStream, arguments: &[Prepared]) -> Option<Arc<Recording>> {
    if HAS_RECORDINGS.load(Ordering::Relaxed) { find(stream, arguments) } else { None }
}

#[cold]
fn find(stream: &CudaStream, arguments: &[Prepared]) -> Option<Arc<Recording>> {
    let recordings = recordings();
    let owners = borrows_of(arguments).filter_map(|(_, borrow)| borrow.owner());
    for candidate in std::iter::once(stream).chain(owners) {
        if let Some(recording) = recordings.iter().find(|recording| recording.is_on(candidate)) {
            return Some(Arc::clone(recording));
        }
    }
    None
}

impl Recording {
    /// Begins to collect the launches on `stream`, which may use the buffers of `held`.
    pub(super) fn begin(stream: &Arc<CudaStream>, key: u64, held: &[Prepared]) -> Arc<Self> {
        let borrows = || borrows_of(held).map(|(_, borrow)| borrow);
        let recording = Arc::new(Self {
            stream: Arc::downgrade(stream),
            key,
            readable: Ranges::of(&mut borrows()),
            writable: Ranges::of(&mut borrows().filter(|borrow| borrow.is_mutable)),
            launches: Mutex::new(Some(Vec::new())),
        });
        let mut recordings = recordings();
        recordings.push(Arc::clone(&recording));
        HAS_RECORDINGS.store(true, Ordering::Relaxed);
        recording
    }

    /// Returns the launches, and accepts no more.
    pub(super) fn end(&self) -> Vec<RecordedLaunch> {
        self.launches().take().unwrap_or_default()
    }

    fn launches(&self) -> MutexGuard<'_, Option<Vec<RecordedLaunch>>> {
        self.launches.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_on(&self, stream: &CudaStream) -> bool {
        std::ptr::eq(self.stream.as_ptr(), stream)
    }

    pub fn has_ended(&self) -> bool {
        self.launches().is_none()
    }

    /// Returns whether a buffer is one that the closure was given, or a part of one.
    pub fn lends(&self, borrow: &Borrow) -> bool {
        borrow.owner().is_some_and(|owner| self.is_on(owner))
            && self.allows(borrow.address, borrow.bytes, borrow.is_mutable)
    }

    /// Returns whether the graph holds these bytes, and for a write whether it holds them mutably.
    pub(super) fn allows(&self, address: CUdeviceptr, bytes: u64, is_write: bool) -> bool {
        let ranges = if is_write { &self.writable } else { &self.readable };
        bytes == 0 || address.checked_add(bytes).is_some_and(|end| ranges.contain(address, end))
    }

    /// Adds a launch, and marks its place among the copies on the recording's `stream`.
    pub fn add(&self, launch: RecordedLaunch, stream: &CudaStream) -> Result<(), DriverError> {
        if let Some(launches) = &mut *self.launches() {
            add_placeholder(stream)?;
            launches.push(launch);
        }
        Ok(())
    }
}

/// Puts a host function that does nothing on the stream. Only such placeholders are captured while
/// the closure runs, so a closure that ends the capture itself gets a graph without any kernel.
pub(super) fn add_placeholder(stream: &CudaStream) -> Result<(), DriverError> {
    extern "C" fn nothing(_: *mut c_void) {}
    // SAFETY: the stream is live, and the function does not use its argument.
    unsafe { sys::cuLaunchHostFunc(stream.cu_stream(), Some(nothing), std::ptr::null_mut()) }
        .result()
}

/// The address ranges of some buffers, which may overlap. Each entry has a buffer's start, and the
/// highest end of all the buffers that start there or lower.
struct Ranges(Vec<(CUdeviceptr, CUdeviceptr)>);

impl Ranges {
    fn of(borrows: &mut dyn Iterator<Item = &Borrow>) -> Self {
        let mut ranges = Vec::new();
        for borrow in borrows {
            // A buffer whose size has wrapped holds nothing.
            let end = borrow.address.checked_add(borrow.bytes).unwrap_or(0);
            ranges.push((borrow.address, end));
        }
        ranges.sort_unstable();
        let mut highest = 0;
        for (_, end) in &mut ranges {
            highest = highest.max(*end);
            *end = highest;
        }
        Self(ranges)
    }

    /// Returns whether one buffer has all the addresses from `start` up to `end`.
    fn contain(&self, start: CUdeviceptr, end: CUdeviceptr) -> bool {
        let lower = &self.0[..self.0.partition_point(|range| range.0 <= start)];
        lower.last().is_some_and(|(_, highest)| end <= *highest)
    }
}
