//! What the machine is given, and what it gives back.

use crate::finding::Finding;
use crate::program::Kernel;
use std::ops::Range;

/// The most threads that one launch may have.
pub const MOST_THREADS: u64 = 1 << 30;
/// The default of [`Options::steps`].
pub const DEFAULT_STEPS: u64 = 500_000_000;

#[derive(Clone, Copy)]
pub struct Options {
    /// Picks the order of blocks and warps.
    pub seed: u64,
    /// Whether to look for data races and unwritten values. Bounds are always checked.
    pub checks: bool,
    /// How many instructions the warps may run without any block finishing.
    pub steps: u64,
}

/// A launch that has passed the GPU's rules.
pub struct Launch<'a> {
    pub kernel: &'a Kernel,
    /// Counted in blocks.
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub cluster: Option<[u32; 3]>,
    pub dynamic_shared: u32,
    pub is_cooperative: bool,
    pub arguments: &'a [u8],
    /// How many blocks the GPU holds at once, and over how many multiprocessors.
    pub resident_blocks: u32,
    pub multiprocessors: u32,
}

#[derive(Default)]
pub struct Outcome {
    /// Why the launch stopped, unless it ran to its end.
    pub finding: Option<Finding>,
    /// What `printf` wrote.
    pub output: Vec<u8>,
    /// The global memory that the launch used, in order of address. It is empty without checks.
    pub footprint: Vec<Touch>,
    /// The instructions that the warps ran.
    pub steps: u64,
}

/// Adjacent bytes of one allocation that one line of CUDA used in one way.
#[derive(Clone)]
pub struct Touch {
    pub range: Range<u64>,
    /// Whether the bytes got new values.
    pub is_write: bool,
    /// Whether they were stored to, which may have left them as they were.
    pub is_store: bool,
    /// Whether the accesses were atomic or volatile. Two such accesses do not race.
    pub is_atomic: bool,
    /// The instruction, for [`Kernel::line_of`].
    pub instruction: u32,
}
