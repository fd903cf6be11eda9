//! Memory whose life is ordered by streams: that of pools, and that of graphs.
//!
//! A pool never reuses an address, so that a use after free is found.

use super::clock::Clock;
use super::error::{Error, Result};
use super::handles::{ContextId, PoolId, StreamId};
use super::history::{Access, Usage};
use super::objects::{BufferKind, Doer, Pool};
use super::report;
use super::state::Driver;
use super::work::{Task, Work};

/// The values of `CUmemPool_attribute`. Those before the first are switches for reusing memory.
const RELEASE_THRESHOLD: u32 = 4;
const RESERVED: u32 = 5;
const MOST_RESERVED: u32 = 6;
const USED: u32 = 7;
const MOST_USED: u32 = 8;

impl Driver {
    /// Allocates from a pool, or else from the device's current one.
    pub fn allocate_async(
        &mut self,
        bytes: u64,
        pool: Option<PoolId>,
        stream: StreamId,
    ) -> Result<u64> {
        let stream = self.resolve(stream)?;
        let pool = pool.unwrap_or(self.current_pool);
        let Pool { used, limit, .. } = *self.pools.get(pool)?;
        if bytes == 0 {
            return Ok(0);
        }
        if self.is_capturing(stream)? {
            let address = self.reserve_for_graph(bytes)?;
            return self.submit(stream, Work::Allocate { address, bytes }).map(|()| address);
        }
        self.forbid_during_captures()?;
        if limit.is_some_and(|limit| used.saturating_add(bytes) > limit) {
            return Err(Error::OutOfMemory);
        }
        let (queue, mut clock) = self.begin_work(stream)?;
        let address = self.allocate_on_device(bytes, BufferKind::Pooled(pool), ContextId::NULL)?;
        let accesses = vec![Access::plain(address..address + bytes, Usage::Allocate)];
        let task = Task::here(Work::Nothing);
        self.account(Doer::Driver("an allocation"), &task, queue, &mut clock, accesses);
        self.end_work(stream, clock).map(|()| address)
    }

    pub fn free_async(&mut self, address: u64, stream: StreamId) -> Result<()> {
        let stream = self.resolve(stream)?;
        if address == 0 {
            return Ok(());
        }
        if !self.is_capturing(stream)? {
            self.forbid_during_captures()?;
            match self.buffers.get(&address).map(|buffer| buffer.kind) {
                Some(BufferKind::Device | BufferKind::Pooled(_) | BufferKind::OfGraph) => {}
                Some(BufferKind::Managed) => return Err(Error::NotSupported),
                _ => return Err(self.refuse_free(address)),
            }
        }
        self.submit(stream, Work::Free(address))
    }

    /// Does `cuMemFree` of a pool's memory, which waits for nothing. So all the work that uses the
    /// memory must have been waited for.
    pub(super) fn free_at_once(&mut self, address: u64) -> Result<()> {
        let stream = self.resolve(StreamId::NULL)?;
        let (queue, mut clock) = (self.queue_of(stream)?, Clock::default());
        self.perform(&Task::here(Work::Free(address)), queue, &mut clock)?;
        // The stream's next wait then reports a finding on the free.
        self.timeline.finish(&clock);
        clock.join(&self.streams.get(stream)?.clock);
        self.end_work(stream, clock)
    }

    /// Picks the address at which a node of a graph will allocate each time that it runs.
    pub fn reserve_for_graph(&mut self, bytes: u64) -> Result<u64> {
        if bytes == 0 {
            return Err(Error::InvalidValue);
        }
        self.check_room(bytes)?;
        let address = self.memory.allocate(0, None).ok_or(Error::OutOfMemory)?;
        self.memory.free(address, None);
        Ok(address)
    }

    pub(super) fn allocate_for_graph(&mut self, address: u64, bytes: u64) -> Result<()> {
        self.check_room(bytes)?;
        if !self.memory.reallocate(address, bytes) {
            return Err(Error::OutOfMemory);
        }
        self.add_buffer(address, bytes, BufferKind::OfGraph, ContextId::NULL);
        Ok(())
    }

    pub(super) fn is_graphs_buffer(&self, address: u64) -> bool {
        self.buffers.get(&address).is_some_and(|buffer| buffer.kind == BufferKind::OfGraph)
    }

    pub fn default_pool(&self) -> PoolId {
        self.default_pool
    }

    pub fn current_pool(&self) -> PoolId {
        self.current_pool
    }

    pub fn set_current_pool(&mut self, pool: PoolId) -> Result<()> {
        self.check_pool(pool)?;
        self.current_pool = pool;
        Ok(())
    }

    pub fn check_pool(&self, pool: PoolId) -> Result<()> {
        self.pools.get(pool).map(drop)
    }

    /// A `limit` of 0 means none.
    pub fn create_pool(&mut self, limit: u64) -> PoolId {
        self.pools.add(Pool { limit: (limit > 0).then_some(limit), ..Pool::default() })
    }

    /// The pool's buffers live on until they are freed.
    pub fn destroy_pool(&mut self, pool: PoolId) -> Result<()> {
        if pool == self.default_pool {
            return Err(Error::InvalidValue);
        }
        if pool == self.current_pool {
            self.current_pool = self.default_pool;
        }
        self.pools.remove(pool).map(drop)
    }

    /// Whether a `CUmemPool_attribute` is an `int`. The others have 64 bits.
    pub fn is_pool_switch(attribute: u32) -> bool {
        attribute < RELEASE_THRESHOLD
    }

    /// A pool reserves just what is in use.
    pub fn pool_attribute(&self, pool: PoolId, attribute: u32) -> Result<u64> {
        let pool = self.pools.get(pool)?;
        match attribute {
            1..=RELEASE_THRESHOLD => {
                let default = Self::is_pool_switch(attribute).into();
                Ok(pool.settings.get(&attribute).copied().unwrap_or(default))
            }
            RESERVED | USED => Ok(pool.used),
            MOST_RESERVED | MOST_USED => Ok(pool.most_used),
            9..=15 => {
                Err(report::lacks(&format!("attribute {attribute} of pools"), report::USE_A_GPU))
            }
            _ => Err(Error::InvalidValue),
        }
    }

    pub fn set_pool_attribute(&mut self, pool: PoolId, attribute: u32, value: u64) -> Result<()> {
        let pool = self.pools.get_mut(pool)?;
        match attribute {
            1..=RELEASE_THRESHOLD => drop(pool.settings.insert(attribute, value)),
            MOST_RESERVED | MOST_USED if value == 0 => pool.most_used = pool.used,
            _ => return Err(Error::InvalidValue),
        }
        Ok(())
    }
}
