//! This module manages the host memory in which guarded kernels leave their alarms. Each context
//! has a page of its own.

use super::message::{self, AlarmNames};
use crate::driver::host_memory;
use crate::driver::streams::{self, current_context_id};
use cudarc::driver::sys::CUresult;
use cudarc::driver::{CudaStream, DriverError};
use std::cell::Cell;
use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use warpsmith_arch::guards::{Alarm, Alarms};

type Result<T> = std::result::Result<T, DriverError>;

/// One context's alarms. The memory is never freed, so it can be read after a fault.
#[derive(Clone, Copy)]
pub(crate) struct AlarmPage {
    context: u64,
    alarms: &'static Alarms<AtomicU64>,
    pub device_address: u64,
}

static PAGES: Mutex<Vec<AlarmPage>> = Mutex::new(Vec::new());

thread_local! {
    /// The page that this thread used last. A launch that finds its page here takes no lock.
    static RECENT: Cell<Option<AlarmPage>> = const { Cell::new(None) };
}

fn pages() -> MutexGuard<'static, Vec<AlarmPage>> {
    PAGES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The key that takes the place of a stream's key in a graph that may later run on any stream,
/// such as one that cudarc has captured. For such a graph, no stream's own key would be right.
pub(crate) const KEY_OF_GRAPHS: u64 = u64::MAX;

/// Returns the number that identifies a stream in an alarm. It is never 0, which marks a free slot.
///
/// The key comes from the stream's id, which unlike its handle is never reused. The driver does not
/// give the id while the stream is being captured.
#[inline]
pub(crate) fn stream_key(stream: &CudaStream) -> Result<u64> {
    // SAFETY: the stream is live.
    Ok(unsafe { streams::id_of(stream.cu_stream()) }? + 1)
}

impl AlarmPage {
    /// Returns the current context's page, and makes one if the context has none.
    #[inline]
    pub fn current() -> Result<Self> {
        let context = current_context_id()?;
        if let Some(page) = RECENT.get()
            && page.context == context
        {
            return Ok(page);
        }
        let page = Self::find_or_make(context)?;
        RECENT.set(Some(page));
        Ok(page)
    }

    /// Returns the current context's page, if it has one.
    pub fn existing() -> Option<Self> {
        let pages = pages();
        if pages.is_empty() {
            return None;
        }
        let context = current_context_id().ok()?;
        pages.iter().rfind(|page| page.context == context).copied()
    }

    #[cold]
    fn find_or_make(context: u64) -> Result<Self> {
        let mut pages = pages();
        if let Some(page) = pages.iter().rfind(|page| page.context == context) {
            return Ok(*page);
        }
        // SAFETY: `Alarms` consists of atomic integers here, and is aligned to pages.
        let (alarms, device_address) = unsafe { host_memory::map_zeroed() }?;
        let page = Self { context, alarms, device_address };
        pages.push(page);
        Ok(page)
    }

    /// Returns whether an overrun only ends its thread, and does not make the kernel fault.
    pub fn keeps_running(self) -> bool {
        self.alarms.keeps_running.load(Ordering::Relaxed) != 0
    }

    pub fn set_keeps_running(self, keeps_running: bool) {
        self.alarms.keeps_running.store(keeps_running.into(), Ordering::SeqCst);
    }

    /// Describes the first overrun on the stream with this key, and frees that stream's slots. If
    /// the stream has no overrun, this takes the first overrun of the launches in graphs instead.
    pub fn take(self, key: u64) -> Option<String> {
        // The lock keeps other threads from freeing a slot while this one reads it.
        let _lock = pages();
        self.take_slots(key).or_else(|| self.take_slots(KEY_OF_GRAPHS))
    }

    fn take_slots(self, key: u64) -> Option<String> {
        let mut message = None;
        // A kernel takes the first slot that is free or is already its stream's. So if an earlier
        // slot is freed, a later overrun takes that one, and the stream has several. The stream's
        // first overrun is then in the last of its slots.
        for alarm in self.raised() {
            if alarm.stream.load(Ordering::Relaxed) == key {
                message = Some(describe(alarm));
                alarm.is_complete.store(0, Ordering::SeqCst);
                alarm.stream.store(0, Ordering::SeqCst);
            }
        }
        message
    }

    /// Returns the alarms that a kernel has finished writing.
    fn raised(self) -> impl Iterator<Item = &'static Alarm<AtomicU64>> {
        self.alarms.slots.iter().filter(|alarm| alarm.is_complete.load(Ordering::Acquire) != 0)
    }
}

/// Describes the overrun that made a kernel fault with this error, if an overrun did.
pub(crate) fn overrun_behind(cause: DriverError) -> Option<String> {
    if !matches!(
        cause.0,
        CUresult::CUDA_ERROR_LAUNCH_FAILED | CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION
    ) {
        return None;
    }
    let pages = pages();
    if pages.is_empty() {
        return None;
    }
    // The driver may not give the id of a context that has faulted. Every page is then searched.
    let context = current_context_id().ok();
    for page in pages.iter().rev() {
        if context.is_none_or(|id| page.context == id)
            && !page.keeps_running()
            && let Some(alarm) = page.raised().next()
        {
            return Some(describe(alarm));
        }
    }
    None
}

/// Puts an alarm into words. The kernel must have finished writing it.
fn describe(alarm: &Alarm<AtomicU64>) -> String {
    let pointer = |word: &AtomicU64| word.load(Ordering::Relaxed) as usize;
    // SAFETY: the launch exposed two `'static` references, and the kernel copied their addresses
    // into these fields. The guards keep the kernel's own accesses away from this memory.
    let (names, caller) = unsafe {
        (
            &*std::ptr::with_exposed_provenance::<AlarmNames>(pointer(&alarm.kernel)),
            &*std::ptr::with_exposed_provenance::<Location>(pointer(&alarm.caller)),
        )
    };
    message::of(alarm, names, caller)
}
