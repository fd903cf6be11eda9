//! The driver's occupancy calculator, on top of that of `warpsmith-arch`.

use super::error::{Error, Result};
use super::functions::Configured;
use super::handles::FunctionId;
use super::launches::{Shapes, error_of};
use super::state::Driver;
use warpsmith_arch::{Limits, Shape};

/// An H100's multiprocessor holds no more blocks of a launch with clusters than this.
const CLUSTERED_BLOCKS_PER_SM: u32 = 8;
/// Shared memory is given out in multiples of this size.
const SHARED_UNIT: u32 = 128;

impl Configured {
    fn blocks_per_sm(&self, threads: u32, dynamic_shared: usize) -> u32 {
        if dynamic_shared > self.most_dynamic_shared as usize {
            return 0;
        }
        self.code.limits.occupancy(&self.gpu, threads, dynamic_shared as u32).blocks
    }
}

impl Driver {
    /// How many blocks the GPU holds at once.
    ///
    /// A real GPU holds up to a tenth fewer in clusters of over two, since each cluster must lie in
    /// one group of multiprocessors. Those groups differ from chip to chip, so they are left out.
    pub(super) fn resident_blocks(
        &self,
        kernel: &Configured,
        threads: u32,
        dynamic_shared: u32,
        blocks_per_cluster: Option<u32>,
    ) -> u32 {
        let per_sm = kernel.blocks_per_sm(threads, dynamic_shared as usize);
        let Some(size) = blocks_per_cluster else { return per_sm * self.gpu.multiprocessors };
        per_sm.min(CLUSTERED_BLOCKS_PER_SM) * self.gpu.multiprocessors / size * size
    }

    pub fn active_blocks(
        &mut self,
        function: FunctionId,
        threads: i32,
        dynamic_shared: usize,
    ) -> Result<u32> {
        self.current()?;
        let kernel = self.configured(function)?;
        if threads < 1 {
            return Err(Error::InvalidValue);
        }
        Ok(kernel.blocks_per_sm(threads.unsigned_abs(), dynamic_shared))
    }

    /// The smallest grid that fills the GPU, and the largest of the blocks that keep the most
    /// threads resident. A `limit` of 0 means none.
    pub fn suggested_launch(
        &mut self,
        function: FunctionId,
        shared_for: &dyn Fn(u32) -> usize,
        limit: i32,
    ) -> Result<(u32, u32)> {
        self.current()?;
        let kernel = self.configured(function)?;
        let mut threads = kernel.code.limits.largest_block(&kernel.gpu);
        match limit {
            ..0 => return Err(Error::InvalidValue),
            0 => {}
            _ => threads = threads.min(limit.unsigned_abs()),
        }
        let (mut best_blocks, mut best_threads) = (0, 0);
        while threads > 0 {
            let blocks = kernel.blocks_per_sm(threads, shared_for(threads));
            if blocks * threads > best_blocks * best_threads {
                (best_blocks, best_threads) = (blocks, threads);
            }
            threads = threads.next_multiple_of(Limits::WARP_SIZE) - Limits::WARP_SIZE;
        }
        Ok((best_blocks * self.gpu.multiprocessors, best_threads))
    }

    /// The dynamic shared memory that each of so many blocks can have. Like the driver's answer,
    /// this does not count what the system reserves for a block.
    pub fn available_shared(
        &mut self,
        function: FunctionId,
        blocks: i32,
        threads: i32,
    ) -> Result<u32> {
        let most_blocks = self.active_blocks(function, threads, 0)?;
        if blocks < 1 || blocks.unsigned_abs() > most_blocks {
            return Err(Error::InvalidValue);
        }
        let Configured { code, gpu, most_dynamic_shared } = self.configured(function)?;
        let share = gpu.shared_per_sm / blocks.unsigned_abs() / SHARED_UNIT * SHARED_UNIT;
        Ok(share.saturating_sub(code.limits.static_shared).min(most_dynamic_shared))
    }

    /// How many of a launch's clusters the GPU holds at once, and the most blocks in one.
    pub fn cluster_occupancy(
        &mut self,
        function: FunctionId,
        shapes: Shapes,
    ) -> Result<(u32, u32)> {
        self.current()?;
        let kernel = self.configured(function)?;
        let limits = kernel.code.limits;
        let largest = kernel.gpu.blocks_per_cluster;
        let largest = largest.min(limits.max_cluster_blocks.unwrap_or(u32::MAX));
        let Some(cluster) = shapes.cluster.or(limits.required_cluster) else {
            return Ok((0, largest));
        };
        limits.check_cluster(&kernel.gpu, Some(&Shape::of(cluster))).map_err(error_of)?;
        let size = cluster.iter().product();
        let threads = shapes.block.into_iter().fold(1, u32::saturating_mul);
        let blocks = self.resident_blocks(&kernel, threads, shapes.dynamic_shared, Some(size));
        Ok((blocks / size, if limits.required_cluster.is_some() { size } else { largest }))
    }
}
