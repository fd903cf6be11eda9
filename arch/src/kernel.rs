//! [`KernelLimits`] holds what the compiler reports about one kernel. This module also computes the
//! largest block and shared memory that the kernel can have on a GPU.

use crate::limits::Limits;
use crate::violation::Rule;

/// The resources and launch directives of one kernel, as compiled for one target.
///
/// Start from [`NONE`](Self::NONE) and set the fields that apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct KernelLimits {
    /// The number of registers for each thread. It is 0 if unknown, as for PTX that the driver has
    /// yet to compile.
    pub registers: u32,
    /// The static shared memory, in bytes.
    pub static_shared: u32,
    /// The number of named barriers that the kernel uses. `__syncthreads` takes one.
    pub barriers: u32,
    /// The stack of each thread, in bytes. It is 0 if unknown, as for PTX.
    pub stack: u32,
    /// The most threads in a block, from `__launch_bounds__`.
    pub max_threads: Option<u32>,
    /// The only block shape allowed, from `__block_size__`.
    pub required_block: Option<[u32; 3]>,
    /// The only cluster shape allowed, from `__cluster_dims__` or `__block_size__`.
    pub required_cluster: Option<[u32; 3]>,
    /// The most blocks in a cluster, from the third argument of `__launch_bounds__`.
    pub max_cluster_blocks: Option<u32>,
    /// Whether the kernel runs only in clusters.
    pub needs_cluster: bool,
    /// Whether a launch's grid counts clusters, not blocks, as with `__block_size__`.
    pub grid_counts_clusters: bool,
    /// Whether the kernel launches kernels itself, which is called dynamic parallelism.
    pub launches_kernels: bool,
    /// Whether the kernel synchronizes its grid, which faults unless the launch is cooperative.
    pub syncs_grid: bool,
    /// Whether the kernel uses an `extern __shared__` array, whose size the launch gives.
    pub uses_dynamic_shared: bool,
}

impl KernelLimits {
    /// The limits of a kernel that adds none to the GPU's own.
    pub const NONE: Self = Self {
        registers: 0,
        static_shared: 0,
        barriers: 0,
        stack: 0,
        max_threads: None,
        required_block: None,
        required_cluster: None,
        max_cluster_blocks: None,
        needs_cluster: false,
        grid_counts_clusters: false,
        launches_kernels: false,
        syncs_grid: false,
        uses_dynamic_shared: false,
    };

    /// Returns the most threads that a block of this kernel can have on this GPU.
    pub const fn largest_block(&self, gpu: &Limits) -> u32 {
        let (largest, _) = self.thread_limit(gpu);
        match self.required_threads() {
            Some(required) if required <= largest => required,
            Some(_) => 0,
            None => largest,
        }
    }

    /// Returns the most dynamic shared memory, in bytes, that a block of this kernel can have on
    /// this GPU.
    pub const fn largest_dynamic_shared(&self, gpu: &Limits) -> u32 {
        gpu.shared_per_block_opt_in.saturating_sub(self.static_shared)
    }

    /// Returns whether the kernel has *plain bounds*, which means that it restricts a launch
    /// without clusters only by a largest block and a largest shared memory. Such a launch can be
    /// checked by a few comparisons.
    #[doc(hidden)]
    pub const fn has_plain_bounds(&self) -> bool {
        let asks_for_a_shape =
            self.required_block.is_some() || self.required_cluster.is_some() || self.needs_cluster;
        !asks_for_a_shape && self.check_stack().is_ok()
    }

    pub(crate) const fn required_threads(&self) -> Option<u32> {
        match self.required_block {
            Some([x, y, z]) => Some(x.saturating_mul(y).saturating_mul(z)),
            None => None,
        }
    }

    /// Returns the tightest bound on a block's threads, and the rule that the bound comes from.
    pub(crate) const fn thread_limit(&self, gpu: &Limits) -> (u32, Rule) {
        let mut tightest = (gpu.threads_per_block, Rule::ThreadsPerBlock);
        let by_registers = self.threads_by_registers(gpu);
        if by_registers < tightest.0 {
            tightest = (by_registers, Rule::Registers);
        }
        match self.max_threads {
            Some(bound) if bound <= tightest.0 => (bound, Rule::LaunchBounds),
            _ => tightest,
        }
    }

    /// Returns the most threads that a block can have before it runs out of registers. The GPU
    /// gives registers to whole warps, in fixed units, and charges a block for whole groups of
    /// warps. So 96 registers allow 640 threads, and not 65536 / 96.
    const fn threads_by_registers(&self, gpu: &Limits) -> u32 {
        if self.registers == 0 {
            return u32::MAX;
        }
        if self.registers > gpu.registers_per_thread {
            return 0;
        }
        // Capability 6.0 allocates registers for groups of two warps, and the other 6.x GPUs for
        // groups of four. 6.0 still refuses every block that those refuse, so four is used for all.
        let group = if gpu.capability.major == 6 { 4 } else { gpu.warp_granularity };
        let warps = gpu.registers_per_block / self.registers_per_warp(gpu);
        warps / group * group * Limits::WARP_SIZE
    }

    pub(crate) const fn registers_per_warp(&self, gpu: &Limits) -> u32 {
        let used = self.registers * Limits::WARP_SIZE;
        // Capability 1.x rounds the registers of a whole block, and not those of each warp.
        if gpu.capability.major == 1 { used } else { used.next_multiple_of(gpu.register_unit) }
    }
}

impl Default for KernelLimits {
    fn default() -> Self {
        Self::NONE
    }
}
