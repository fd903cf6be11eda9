//! A *fence* makes a buffer's own stream wait for a kernel that reads the buffer on another stream,
//! and yet lets that stream's safe launches read the buffer at the same time.
//!
//! The owner must wait because its next work could be the buffer's free, of which nothing tells this
//! crate. But if a later safe launch borrows the same allocation, no free can have been queued in
//! between. The wait may then be moved behind that launch. A wait for an event cannot be taken back,
//! so a fence waits for a word of host memory to reach a level:
//!
//! - The reading stream sets the word to its highest level once the kernel has ended.
//! - To move the fence, a launch first queues a wait for the next level. Only then does the host
//!   raise the word to the old level, which lets the old wait pass.
//!
//! So whenever the buffer is not borrowed, the owner has a wait queued that only the kernel's end
//! can satisfy. Forgetting a fence is harmless, since its wait just stays where it is. Each wait is
//! queued after the write that satisfies it, so streams that share a hardware queue cannot deadlock.

use crate::arguments::borrow::Borrow;
use crate::arguments::prepared::{Prepared, borrows_of};
use crate::driver::capture::may_be_captured;
use crate::driver::host_memory;
use crate::driver::streams::{self, current_context_id};
use cudarc::driver::CudaStream;
use cudarc::driver::sys::{self, CUdeviceptr, CUstream};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The most buffers of one owner that a fence stands for.
const MOST_BUFFERS: usize = 8;
/// The most fences that are remembered, which bounds the work of a launch.
const MOST_FENCES: usize = 16;
/// A stream that gets this many fences without making a safe launch is taken to hold only data. It
/// then waits for events, which are cheaper, until it does make one.
const MOST_IN_A_ROW: u32 = 256;
/// The words of a context, which its fences use in turn.
const WORDS: usize = 8192;
/// The levels that each fence has. Those of a word's next fence are all higher, so a wait that is
/// still queued for an earlier fence stays satisfied.
const LEVELS: u64 = 1 << 16;

#[derive(Clone, Copy)]
struct Fence {
    /// The handle of the stream that waits.
    owner: usize,
    /// The key of the stream that runs the kernel.
    reader: u64,
    /// The ids of the allocations that the kernel reads. Unused places are `None`.
    allocations: [Option<u64>; MOST_BUFFERS],
    word: &'static AtomicU64,
    device_address: CUdeviceptr,
    /// The level that the owner's latest wait is for.
    level: u64,
    /// The level that the word gets when the kernel has ended.
    end: u64,
}

/// The struct is aligned to the largest page that a host has, so that no two contexts share a page.
#[repr(C, align(65536))]
struct Words([AtomicU64; WORDS]);

struct Page {
    context: u64,
    words: &'static Words,
    device_address: CUdeviceptr,
    /// How many fences the context has had.
    count: u64,
}

struct Fences {
    movable: Vec<Fence>,
    pages: Vec<Page>,
}

static FENCES: Mutex<Fences> = Mutex::new(Fences { movable: Vec::new(), pages: Vec::new() });

/// Returns the count of the fences that a stream has got since its last safe launch. While that is
/// 0, a launch takes no lock. Some streams share a count, which can cost only time or overlap.
#[inline]
fn count_of(owner: CUstream) -> &'static AtomicU32 {
    static COUNTS: [AtomicU32; 251] = [const { AtomicU32::new(0) }; 251];
    &COUNTS[owner.addr() % COUNTS.len()]
}

fn fences() -> MutexGuard<'static, Fences> {
    FENCES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes `owner` wait for the kernel that was just submitted to `stream`, whose key is `reader`.
/// Returns `false` if no fence can do that, as when the kernel writes one of the owner's buffers.
pub(super) fn place(
    owner: CUstream,
    stream: &CudaStream,
    reader: u64,
    arguments: &[Prepared],
) -> bool {
    if count_of(owner).load(Ordering::Relaxed) >= MOST_IN_A_ROW {
        return false;
    }
    let mut allocations = [None; MOST_BUFFERS];
    let mut places = allocations.iter_mut();
    for borrow in buffers_of(owner, arguments) {
        let Some(place) = places.next() else { return false };
        *place = streams::allocation_at(borrow.address).ok();
        if borrow.is_mutable || place.is_none() || !are_writes_ordered(borrow, stream) {
            return false;
        }
    }
    // The owner's buffers are all empty, so there is nothing to wait for.
    if allocations[0].is_none() {
        return true;
    }
    let Some(fence) = Fence::new(owner, reader, allocations) else { return false };
    let stream = stream.cu_stream();
    // SAFETY: the stream is live, and the word is mapped in its context.
    let status =
        unsafe { sys::cuStreamWriteValue64_v2(stream, fence.device_address, fence.end, 0) };
    if status.result().is_err() {
        fence.word.store(fence.end, Ordering::SeqCst);
        return false;
    }
    // If another thread has begun a capture, the write may never run, and nothing may wait for it.
    if may_be_captured(stream) || !fence.queue_wait() {
        return false;
    }
    let mut fences = fences();
    // This kernel ends after the stream's earlier ones, so its fence can stand in for theirs.
    for earlier in &fences.movable {
        if (earlier.owner, earlier.reader) == (fence.owner, reader)
            && earlier.allocations.iter().flatten().all(|id| allocations.contains(&Some(*id)))
        {
            earlier.word.fetch_max(earlier.level, Ordering::SeqCst);
        }
    }
    fences.remember(fence);
    true
}

/// Returns whether something else than the fence keeps the owner's later writes of a buffer behind
/// the kernel. Moving a fence releases all the work that was queued after it, and this crate sees
/// only the writes of safe launches. Others wait for cudarc's event, or with tracking off are the
/// program's to order.
fn are_writes_ordered(borrow: &Borrow, stream: &CudaStream) -> bool {
    borrow.is_tracked_on(stream)
        || borrow.owner().is_some_and(|owner| !owner.context().is_event_tracking())
}

/// Moves fences behind the kernel that was just submitted to `stream`, if that kernel only reads
/// all of their buffers.
#[inline]
pub(super) fn overtake(stream: &CudaStream, arguments: &[Prepared]) {
    if count_of(stream.cu_stream()).load(Ordering::Relaxed) > 0 {
        move_behind(stream.cu_stream(), arguments);
    }
}

#[inline(never)]
fn move_behind(owner: CUstream, arguments: &[Prepared]) {
    // The fences are taken out of the list, since a driver call may block and must not hold the lock.
    let mut taken = [None; MOST_FENCES];
    {
        let mut fences = fences();
        let mut places = taken.iter_mut();
        fences.movable.retain(|fence| {
            if fence.is_waiting()
                && fence.owner == owner.addr()
                && let Some(place) = places.next()
            {
                *place = Some(*fence);
                return false;
            }
            fence.is_waiting()
        });
        let count = count_of(owner);
        let is_shared =
            fences.movable.iter().any(|fence| std::ptr::eq(count_of(fence.owner()), count));
        count.store(is_shared.into(), Ordering::Relaxed);
    }
    'fences: for mut fence in taken.into_iter().flatten() {
        let mut borrows_all = true;
        for allocation in fence.allocations.iter().flatten() {
            let mut is_borrowed = false;
            for borrow in buffers_of(owner, arguments) {
                if streams::allocation_at(borrow.address) == Ok(*allocation) {
                    // This write must stay behind the fence, so the fence is never moved again.
                    if borrow.is_mutable {
                        continue 'fences;
                    }
                    is_borrowed = true;
                }
            }
            borrows_all &= is_borrowed;
        }
        if borrows_all {
            fence.level += 1;
            if fence.level > fence.end || !fence.queue_wait() {
                continue;
            }
            fence.word.fetch_max(fence.level - 1, Ordering::SeqCst);
        }
        fences().remember(fence);
    }
}

/// Returns the launch's buffers that belong to `owner`. An empty one is left out: the kernel cannot
/// use it, and its address may lie in the next allocation.
fn buffers_of<'s, 'a>(
    owner: CUstream,
    arguments: &'s [Prepared<'a>],
) -> impl Iterator<Item = &'s Borrow<'a>> {
    borrows_of(arguments).map(|(_, borrow)| borrow).filter(move |borrow| {
        borrow.bytes > 0 && borrow.owner().is_some_and(|stream| stream.cu_stream() == owner)
    })
}

impl Fence {
    /// Takes the current context's next word, unless the kernel of its last fence still runs.
    fn new(owner: CUstream, reader: u64, allocations: [Option<u64>; MOST_BUFFERS]) -> Option<Self> {
        let context = current_context_id().ok()?;
        let mut fences = fences();
        if !fences.pages.iter().any(|page| page.context == context) {
            // SAFETY: `Words` consists of atomic integers, and is aligned to pages.
            let (words, device_address) = unsafe { host_memory::map_zeroed() }.ok()?;
            fences.pages.push(Page { context, words, device_address, count: 0 });
            fences.movable.reserve(MOST_FENCES);
        }
        let page = fences.pages.iter_mut().rfind(|page| page.context == context)?;
        let (round, index) = (page.count / WORDS as u64, page.count as usize % WORDS);
        let word = &page.words.0[index];
        let start = round * LEVELS;
        if word.load(Ordering::SeqCst) != start {
            return None;
        }
        page.count += 1;
        Some(Self {
            owner: owner.expose_provenance(),
            reader,
            allocations,
            word,
            device_address: page.device_address + (index * size_of::<u64>()) as u64,
            level: start + 1,
            end: start + LEVELS,
        })
    }

    fn owner(&self) -> CUstream {
        std::ptr::with_exposed_provenance_mut(self.owner)
    }

    fn is_waiting(&self) -> bool {
        self.word.load(Ordering::SeqCst) < self.level
    }

    /// Makes the owner wait for `level`, and returns whether it now does. The launch must borrow a
    /// buffer of the owner.
    fn queue_wait(&self) -> bool {
        let owner = self.owner();
        let at_least = sys::CUstreamWaitValue_flags::CU_STREAM_WAIT_VALUE_GEQ as u32;
        // SAFETY: the borrowed buffer keeps its stream live, and the word is mapped in its context.
        let status = unsafe {
            sys::cuStreamWaitValue64_v2(owner, self.device_address, self.level, at_least)
        };
        // A wait that another thread has captured into a graph holds nothing up.
        status.result().is_ok() && !may_be_captured(owner)
    }
}

impl Fences {
    fn remember(&mut self, fence: Fence) {
        self.movable.retain(Fence::is_waiting);
        if self.movable.len() == MOST_FENCES {
            self.movable.remove(0);
        }
        self.movable.push(fence);
        count_of(fence.owner()).fetch_add(1, Ordering::Relaxed);
    }
}
