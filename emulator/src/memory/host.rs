//! Host memory that the emulator owns, and that both the program and its kernels use.

use std::alloc::{self, Layout};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::ptr::NonNull;

/// What the driver promises for every allocation.
const ALIGNMENT: usize = 256;

/// How much freed memory is kept from the allocator.
const QUARANTINED_BYTES: usize = 256 << 20;

pub(super) struct HostBuffer {
    block: NonNull<u8>,
    layout: Layout,
}

// SAFETY: this only owns the bytes. It never reads or writes them.
unsafe impl Send for HostBuffer {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostBuffer {}

impl HostBuffer {
    /// `None` if the host has no room.
    pub fn zeroed(bytes: u64) -> Option<Self> {
        // The allocator leaves zeroed pages untouched only for a small alignment, so the block is
        // made larger and the buffer is aligned within it.
        let layout =
            Layout::array::<u8>(usize::try_from(bytes).ok()?.checked_add(ALIGNMENT)?).ok()?;
        // SAFETY: the layout is not empty.
        Some(Self { block: NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?, layout })
    }

    pub fn start(&self) -> NonNull<u8> {
        // SAFETY: the offset is less than `ALIGNMENT`, and the block has that much to spare.
        unsafe { self.block.add(self.block.addr().get().wrapping_neg() % ALIGNMENT) }
    }
}

impl Drop for HostBuffer {
    fn drop(&mut self) {
        // SAFETY: the block was allocated with this layout.
        unsafe { alloc::dealloc(self.block.as_ptr(), self.layout) };
    }
}

/// The buffers that were freed last. While they are kept, nothing else gets their addresses, so a
/// use of one is known to be a mistake.
#[derive(Default)]
pub(super) struct Quarantine {
    /// Each buffer with its first address, oldest first.
    buffers: VecDeque<(u64, HostBuffer)>,
    ends: BTreeMap<u64, u64>,
    bytes: usize,
}

impl Quarantine {
    pub fn hold(&mut self, addresses: Range<u64>, buffer: HostBuffer) {
        while self.bytes > QUARANTINED_BYTES
            && let Some((start, oldest)) = self.buffers.pop_front()
        {
            self.bytes -= oldest.layout.size();
            self.ends.remove(&start);
        }
        self.bytes += buffer.layout.size();
        self.ends.insert(addresses.start, addresses.end);
        self.buffers.push_back((addresses.start, buffer));
    }

    pub fn holds(&self, address: u64) -> bool {
        self.ends.range(..=address).next_back().is_some_and(|(_, end)| address < *end)
    }
}
