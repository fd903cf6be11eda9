//! Device, pinned, registered and managed memory, and what the driver says of a pointer.

use super::error::{Error, Result};
use super::gpu::Gpu;
use super::handles::{ContextId, PoolId};
use super::objects::{Buffer, BufferKind};
use super::place::Trace;
use super::report;
use super::state::Driver;
use crate::finding::{Finding, Kind};
use crate::memory::{FIRST_REGION, Place};
use std::ptr::NonNull;
use std::sync::Arc;

/// `CU_MEMHOSTALLOC_DEVICEMAP`, which is always on.
const MAPPED: u32 = 2;
const PITCH_ALIGNMENT: u64 = 512;

/// The value of a `CUpointer_attribute`, in the size that the attribute has.
#[derive(Clone, Copy)]
pub enum PointerValue {
    Small(u32),
    Large(u64),
}

impl Driver {
    /// The bytes of the GPU's memory that are free.
    pub fn free_memory(&mut self) -> Result<u64> {
        self.current()?;
        Ok(Gpu::MEMORY - self.used)
    }

    /// Checks that the calling thread may allocate or free now, and returns its context.
    fn allocating_context(&mut self) -> Result<ContextId> {
        let context = self.current()?;
        self.forbid_during_captures()?;
        Ok(context)
    }

    pub fn allocate(&mut self, bytes: u64) -> Result<u64> {
        let context = self.allocating_context()?;
        if bytes == 0 {
            return Err(Error::InvalidValue);
        }
        self.allocate_on_device(bytes, BufferKind::Device, context)
    }

    /// Returns the address and the pitch.
    pub fn allocate_rows(&mut self, bytes: u64, rows: u64, element: u32) -> Result<(u64, u64)> {
        if !matches!(element, 4 | 8 | 16) {
            return Err(Error::InvalidValue);
        }
        let pitch = bytes.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or(Error::OutOfMemory)?;
        Ok((self.allocate(pitch.saturating_mul(rows))?, pitch))
    }

    pub(super) fn allocate_on_device(
        &mut self,
        bytes: u64,
        kind: BufferKind,
        context: ContextId,
    ) -> Result<u64> {
        self.check_room(bytes)?;
        let address = self.memory.allocate(bytes, None).ok_or(Error::OutOfMemory)?;
        self.add_buffer(address, bytes, kind, context);
        Ok(address)
    }

    pub(super) fn check_room(&self, bytes: u64) -> Result<()> {
        let free = Gpu::MEMORY - self.used;
        if bytes <= free {
            return Ok(());
        }
        report::refusal("an allocation", &|| {
            format!("it needs {bytes} bytes, and {free} are free")
        });
        Err(Error::OutOfMemory)
    }

    pub fn allocate_pinned(&mut self, bytes: u64, flags: u32) -> Result<u64> {
        let context = self.allocating_context()?;
        match (flags, bytes) {
            (8.., _) => Err(Error::InvalidValue),
            (_, 0) => Ok(0),
            _ => self.allocate_on_host(bytes, BufferKind::Pinned { flags }, context),
        }
    }

    pub fn allocate_managed(&mut self, bytes: u64, flags: u32) -> Result<u64> {
        let context = self.allocating_context()?;
        if bytes == 0 || !matches!(flags, 1 | 2) {
            return Err(Error::InvalidValue);
        }
        self.allocate_on_host(bytes, BufferKind::Managed, context)
    }

    fn allocate_on_host(
        &mut self,
        bytes: u64,
        kind: BufferKind,
        context: ContextId,
    ) -> Result<u64> {
        let address = self.memory.allocate_on_host(bytes, None).ok_or(Error::OutOfMemory)?;
        self.add_buffer(address, bytes, kind, context);
        Ok(address)
    }

    /// Lets kernels reach the program's own memory.
    ///
    /// # Safety
    ///
    /// The bytes must stay valid until they are unregistered, or the context ends.
    pub unsafe fn register(&mut self, start: *mut u8, bytes: u64, flags: u32) -> Result<()> {
        let context = self.allocating_context()?;
        let address = start.addr() as u64;
        let is_valid = bytes > 0 && flags < 16 && address.saturating_add(bytes) < FIRST_REGION;
        let is_drivers = self
            .buffer_at(address)
            .is_some_and(|(_, buffer)| !matches!(buffer.kind, BufferKind::Registered { .. }));
        let (Some(start), true, false) = (NonNull::new(start), is_valid, is_drivers) else {
            return Err(Error::InvalidValue);
        };
        // SAFETY: the caller vouches for the bytes.
        unsafe { self.memory.register(start, bytes, None) }
            .ok_or(Error::HostMemoryAlreadyRegistered)?;
        self.add_buffer(address, bytes, BufferKind::Registered { flags }, context);
        Ok(())
    }

    pub(super) fn add_buffer(
        &mut self,
        address: u64,
        bytes: u64,
        kind: BufferKind,
        context: ContextId,
    ) {
        if address >= FIRST_REGION {
            self.used += bytes;
        }
        if let BufferKind::Pooled(pool) = kind
            && let Ok(pool) = self.pools.get_mut(pool)
        {
            pool.used += bytes;
            pool.most_used = pool.most_used.max(pool.used);
        }
        let id = self.new_id();
        self.buffers.insert(address, Buffer { id, bytes, kind, context });
    }

    pub(super) fn remove_buffer(&mut self, address: u64, place: Option<Place>) {
        self.memory.free(address, place);
        let Some(Buffer { bytes, kind, .. }) = self.buffers.remove(&address) else { return };
        self.history.erase(&(address..address + bytes));
        if address >= FIRST_REGION {
            self.used -= bytes;
        }
        if let BufferKind::Pooled(pool) = kind
            && let Ok(pool) = self.pools.get_mut(pool)
        {
            pool.used -= bytes;
        }
    }

    pub(super) fn free_buffers_of(&mut self, context: ContextId) {
        let owned = self.buffers.iter().filter(|(_, buffer)| buffer.context == context);
        for address in owned.map(|(address, _)| *address).collect::<Vec<_>>() {
            self.remove_buffer(address, None);
        }
    }

    pub fn free(&mut self, address: u64) -> Result<()> {
        self.allocating_context()?;
        match self.buffers.get(&address).map(|buffer| buffer.kind) {
            None if address == 0 => Ok(()),
            Some(BufferKind::Device | BufferKind::Managed) => self.free_after_waiting(address),
            Some(BufferKind::Pooled(_) | BufferKind::OfGraph) => self.free_at_once(address),
            _ => Err(self.refuse_free(address)),
        }
    }

    pub fn free_pinned(&mut self, address: u64) -> Result<()> {
        self.allocating_context()?;
        match self.buffers.get(&address).map(|buffer| buffer.kind) {
            None if address == 0 => Ok(()),
            Some(BufferKind::Pinned { .. }) => self.free_after_waiting(address),
            _ => Err(self.refuse_free(address)),
        }
    }

    pub fn unregister(&mut self, address: u64) -> Result<()> {
        self.allocating_context()?;
        match self.buffer_at(address) {
            None => Err(Error::HostMemoryNotRegistered),
            Some((start, Buffer { kind: BufferKind::Registered { .. }, .. }))
                if start == address =>
            {
                self.free_after_waiting(address)
            }
            Some(_) => Err(Error::InvalidValue),
        }
    }

    /// Frees memory that is not a pool's, for which the driver first waits for the GPU.
    pub(super) fn free_after_waiting(&mut self, address: u64) -> Result<()> {
        for context in self.contexts.select(&|_| true) {
            self.drain(context)?;
        }
        self.remove_buffer(address, Some(Arc::new(Trace::here())));
        Ok(())
    }

    pub(super) fn refuse_free(&self, address: u64) -> Error {
        let given = || format!("it is given {}", self.memory.describe(address));
        if self.memory.is_dangling(address) {
            report::of_call(&Finding::new(Kind::OutOfBounds, "double free").detail(given()));
        } else {
            report::refusal("a free", &given);
        }
        Error::InvalidValue
    }

    /// The buffer that an address lies in, and its start.
    pub(super) fn buffer_at(&self, address: u64) -> Option<(u64, &Buffer)> {
        let (start, buffer) = self.buffers.range(..=address).next_back()?;
        (address - start < buffer.bytes).then_some((*start, buffer))
    }

    /// The start and the size of the buffer or variable that an address lies in.
    pub fn range_of(&mut self, address: u64) -> Result<(u64, u64)> {
        self.current()?;
        let allocation = self.memory.find(address, 1).map_err(|_| Error::NotFound)?;
        Ok((allocation.address, allocation.bytes))
    }

    /// The flags of pinned or registered memory.
    pub fn host_flags(&mut self, address: u64) -> Result<u32> {
        self.current()?;
        match self.buffer_at(address).map(|(_, buffer)| buffer.kind) {
            Some(BufferKind::Pinned { flags } | BufferKind::Registered { flags }) => {
                Ok(flags | MAPPED)
            }
            _ => Err(Error::InvalidValue),
        }
    }

    /// Checks the range of a hint on where managed memory should lie. All memory is the host's, so
    /// the hint has nothing else to do.
    pub fn check_managed(&self, address: u64, bytes: u64) -> Result<()> {
        self.memory.find(address, bytes.max(1)).map_err(|_| Error::InvalidValue)?;
        if self.is_managed(address) { Ok(()) } else { Err(Error::InvalidValue) }
    }

    /// A variable has no buffer, and lies in host memory only if it is managed.
    fn is_managed(&self, address: u64) -> bool {
        match self.buffer_at(address) {
            Some((_, buffer)) => buffer.kind == BufferKind::Managed,
            None => address < FIRST_REGION,
        }
    }

    /// The value of a `CUpointer_attribute`, and whether the pointer has it. The value of one that
    /// it lacks is 0.
    pub fn pointer_attribute(
        &mut self,
        attribute: u32,
        address: u64,
    ) -> Result<(PointerValue, bool)> {
        use PointerValue::{Large, Small};
        let current = self.top_context();
        let allocation = self.memory.find(address, 1).ok();
        let (start, bytes) = allocation.map_or((0, 0), |it| (it.address, it.bytes));
        let (id, kind, context) = match self.buffer_at(address) {
            Some((_, buffer)) => (buffer.id, buffer.kind, buffer.context),
            None => (start, BufferKind::Device, current),
        };
        let is_managed = self.is_managed(address);
        let is_on_host = address < FIRST_REGION;
        let pool = if let BufferKind::Pooled(pool) = kind { pool } else { PoolId::NULL };
        let value = match attribute {
            1 => Large(context.0 as u64),
            2 => Small(if is_on_host && !is_managed { 1 } else { 2 }),
            3 | 4 => Large(address),
            6 | 8 => Small(is_managed.into()),
            7 | 20 => Large(id),
            // The device's ordinal, and the ways of sharing memory, which the emulator lacks.
            9 | 10 | 15 | 21 => Small(0),
            14 => Large(0),
            11 | 19 => Large(start),
            12 | 18 => Large(bytes),
            13 => Small(1),
            // Kernels may read and write it.
            16 => Small(3),
            17 => Large(pool.0 as u64),
            5 | 22 => {
                let what = format!("attribute {attribute} of pointers");
                return Err(report::lacks(&what, report::USE_A_GPU));
            }
            _ => return Err(Error::InvalidValue),
        };
        Ok(match value {
            _ if allocation.is_some() && (attribute != 4 || is_on_host) => (value, true),
            Small(_) => (Small(0), false),
            Large(_) => (Large(0), false),
        })
    }
}
