//! Global memory: every allocation that a kernel can reach, by its address.

mod host;
mod pages;

use crate::texture::Object;
use host::{HostBuffer, Quarantine};
use pages::{HostBytes, Storage};
use rustc_hash::FxHashMap;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::ptr::NonNull;
use std::sync::Arc;

/// Device addresses start above those of any host program, so the two cannot be confused.
pub const FIRST_REGION: u64 = 1 << 48;
/// Each device allocation lies in the middle of a region of this size. An index that is wrong by
/// as much as 32 bits can hold therefore cannot reach another allocation.
const REGION: u64 = 1 << 38;
/// The regions are used in turn, so an address is given out again only after this many others.
const REGIONS: u64 = 1 << 21;
/// The largest allocation, which is half a region.
pub const LARGEST_ALLOCATION: u64 = REGION / 2;
/// How many freed allocations are remembered, to explain a use after free.
const REMEMBERED: usize = 1 << 16;

/// A place in the host program, which is put into words only if a finding needs it.
pub type Place = Arc<dyn fmt::Display + Send + Sync>;

#[derive(Default)]
pub struct Memory {
    live: BTreeMap<u64, Allocation>,
    freed: VecDeque<Freed>,
    quarantine: Quarantine,
    regions_used: u64,
    /// The bytes that kernels have from `malloc`.
    pub heap_bytes: u64,
    /// The allocations that are arrays, textures or surfaces, by their address.
    pub objects: FxHashMap<u64, Object>,
}

pub struct Allocation {
    pub address: u64,
    pub bytes: u64,
    /// The name of the variable that it holds, if it is not a buffer.
    pub variable: Option<String>,
    storage: Storage,
    /// The host memory behind `storage`, unless the program owns that.
    owner: Option<HostBuffer>,
}

struct Freed {
    address: u64,
    bytes: u64,
    place: Option<Place>,
}

/// A range of addresses that no single allocation holds. [`Memory::describe`] says where it lies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outside {
    pub address: u64,
    pub bytes: u64,
}

impl Memory {
    /// Makes an allocation whose bytes are unwritten, and returns its address. `None` if it is
    /// larger than [`LARGEST_ALLOCATION`], or if all regions are in use.
    pub fn allocate(&mut self, bytes: u64, variable: Option<String>) -> Option<u64> {
        if bytes > LARGEST_ALLOCATION || self.live.len() as u64 >= REGIONS {
            return None;
        }
        loop {
            let address = FIRST_REGION + self.regions_used % REGIONS * REGION + REGION / 2;
            self.regions_used += 1;
            if let Entry::Vacant(free) = self.live.entry(address) {
                let storage = Storage::unwritten(bytes as usize);
                free.insert(Allocation { address, bytes, variable, storage, owner: None });
                return Some(address);
            }
        }
    }

    /// Makes an allocation of unwritten bytes at an address that [`allocate`](Self::allocate) once
    /// gave, as a graph does at each launch. Returns false if that address is in use.
    pub fn reallocate(&mut self, address: u64, bytes: u64) -> bool {
        let Entry::Vacant(free) = self.live.entry(address) else { return false };
        let storage = Storage::unwritten(bytes as usize);
        free.insert(Allocation { address, bytes, variable: None, storage, owner: None });
        true
    }

    /// Lets kernels reach host memory at its own address, and returns that. `None` if the range
    /// overlaps another allocation.
    ///
    /// # Safety
    ///
    /// The bytes must stay valid for reads and writes until [`free`](Self::free).
    pub unsafe fn register(
        &mut self,
        start: NonNull<u8>,
        bytes: u64,
        variable: Option<String>,
    ) -> Option<u64> {
        let address = start.as_ptr().addr() as u64;
        let before_end = self.live.range(..address.checked_add(bytes.max(1))?).next_back();
        if before_end.is_some_and(|(_, other)| other.address + other.bytes.max(1) > address) {
            return None;
        }
        let storage = Storage::Host(HostBytes(start));
        self.live.insert(address, Allocation { address, bytes, variable, storage, owner: None });
        Some(address)
    }

    /// Makes an allocation of zeros that the host can reach at the same address.
    pub fn allocate_on_host(&mut self, bytes: u64, variable: Option<String>) -> Option<u64> {
        let owner = HostBuffer::zeroed(bytes)?;
        // SAFETY: the allocation keeps `owner`, so the bytes live as long as it does.
        let address = unsafe { self.register(owner.start(), bytes, variable) }?;
        self.live.get_mut(&address)?.owner = Some(owner);
        Some(address)
    }

    /// Ends the allocation that starts at `address`, and tells whether there was one.
    pub fn free(&mut self, address: u64, place: Option<Place>) -> bool {
        let Some(Allocation { bytes, owner, .. }) = self.live.remove(&address) else {
            return false;
        };
        self.objects.remove(&address);
        if let Some(owner) = owner {
            self.quarantine.hold(address..address + bytes, owner);
        }
        if self.freed.len() == REMEMBERED {
            self.freed.pop_front();
        }
        self.freed.push_back(Freed { address, bytes, place });
        true
    }

    /// The allocation that holds the whole range.
    pub fn find(&self, address: u64, bytes: u64) -> Result<&Allocation, Outside> {
        match self.live.range(..=address).next_back() {
            Some((_, allocation)) if allocation.holds(address, bytes) => Ok(allocation),
            _ => Err(Outside { address, bytes }),
        }
    }

    /// The storage that holds the whole range, and the range's offset in it.
    fn find_mut(&mut self, address: u64, bytes: u64) -> Result<(&mut Storage, usize), Outside> {
        match self.live.range_mut(..=address).next_back() {
            Some((start, allocation)) if allocation.holds(address, bytes) => {
                Ok((&mut allocation.storage, (address - start) as usize))
            }
            _ => Err(Outside { address, bytes }),
        }
    }

    /// Copies bytes out. If `is_written` is given, it gets a flag for each of them.
    pub fn read(
        &self,
        address: u64,
        to: &mut [u8],
        is_written: Option<&mut [bool]>,
    ) -> Result<(), Outside> {
        let allocation = self.find(address, to.len() as u64)?;
        // SAFETY: `find` has checked the range.
        unsafe { allocation.storage.read((address - allocation.address) as usize, to, is_written) };
        Ok(())
    }

    /// Copies bytes in. They count as written, unless `is_written` has a flag for each of them.
    pub fn write(
        &mut self,
        address: u64,
        from: &[u8],
        is_written: Option<&[bool]>,
    ) -> Result<(), Outside> {
        let (storage, offset) = self.find_mut(address, from.len() as u64)?;
        // SAFETY: `find_mut` has checked the range.
        unsafe { storage.write(offset, from, is_written) };
        Ok(())
    }

    /// Sets a range to one byte. On the device, whole pages of it take no memory.
    pub fn fill(&mut self, address: u64, bytes: u64, byte: u8) -> Result<(), Outside> {
        let (storage, offset) = self.find_mut(address, bytes)?;
        // SAFETY: `find_mut` has checked the range.
        unsafe { storage.fill(offset, bytes as usize, byte) };
        Ok(())
    }

    /// Whether the address lay in an allocation that has been freed.
    pub fn was_freed(&self, address: u64) -> bool {
        self.find(address, 1).is_err() && self.freed_at(address).is_some()
    }

    /// Whether the address lies in freed memory that the program's own allocator cannot have given
    /// out again. No correct program uses such an address.
    pub fn is_dangling(&self, address: u64) -> bool {
        if address >= FIRST_REGION {
            self.was_freed(address)
        } else {
            self.quarantine.holds(address)
        }
    }

    /// Where the program freed the allocation that an address lay in.
    pub fn place_of_free(&self, address: u64) -> Option<&Place> {
        self.freed_at(address)?.place.as_ref()
    }

    fn freed_at(&self, address: u64) -> Option<&Freed> {
        self.freed.iter().rfind(|freed| address.wrapping_sub(freed.address) < freed.bytes)
    }

    /// The allocation that an address lies in, or else the one that it has probably left.
    pub fn nearest(&self, address: u64) -> Option<&Allocation> {
        /// How far from host memory an address may lie and still be blamed on it.
        const NEAR_HOST_MEMORY: u64 = 1 << 12;
        let below = self.live.range(..=address).next_back().map(|(_, below)| below);
        let above = self.live.range(address..).next().map(|(_, above)| above);
        let nearest = below.into_iter().chain(above).min_by_key(|each| each.distance(address))?;
        let is_near = match nearest.storage {
            Storage::Device { .. } => nearest.address / REGION == address / REGION,
            Storage::Host(_) => nearest.distance(address) < NEAR_HOST_MEMORY,
        };
        is_near.then_some(nearest)
    }

    /// Says where an address lies, such as "byte 4096 of a buffer of 4096 bytes".
    pub fn describe(&self, address: u64) -> String {
        if let (Err(_), Some(freed)) = (self.find(address, 1), self.freed_at(address)) {
            let place = freed.place.as_ref().map_or(String::new(), |place| format!(" at {place}"));
            let (offset, bytes) = (address - freed.address, freed.bytes);
            return format!("byte {offset} of a buffer of {bytes} bytes that was freed{place}");
        }
        let Some(Allocation { address: start, bytes, variable, .. }) = self.nearest(address) else {
            return format!("address {address:#x}, which is in no allocation");
        };
        let offset = address.wrapping_sub(*start) as i64;
        match variable {
            Some(name) => format!("byte {offset} of `{name}`, which has {bytes} bytes"),
            None => format!("byte {offset} of a buffer of {bytes} bytes"),
        }
    }
}

impl Allocation {
    fn holds(&self, address: u64, bytes: u64) -> bool {
        (address - self.address).checked_add(bytes).is_some_and(|end| end <= self.bytes)
    }

    /// How many bytes outside the allocation an address lies.
    fn distance(&self, address: u64) -> u64 {
        let past_end = address.saturating_add(1).saturating_sub(self.address + self.bytes);
        self.address.saturating_sub(address).max(past_end)
    }
}
