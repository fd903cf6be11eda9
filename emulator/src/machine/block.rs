//! What the warps of a cluster share: each block's memory and barriers, and the cluster's own.

use super::global::{Cache, Global};
use super::grid::Grid;
use super::races::clocks::{BlockClock, Knowledge};
use super::races::shadow::{LINE, Segment, Shadow};
use super::races::view::View;
use super::warp::BARRIERS;
use super::word::Word;
use crate::finding::Finding;
use crate::operation::Lanes;
use crate::program::instruction::Pc;
use rustc_hash::FxHashMap;

pub struct Block {
    /// Its number in the launch, where blocks are counted cluster by cluster.
    pub number: u32,
    /// A bit for each warp that has threads left.
    pub live_warps: u32,
    pub barriers: [BarrierState; BARRIERS],
    /// The registers for each lane that warps have given up with `setmaxnreg`.
    pub spare_registers: u32,
}

pub struct SharedMemory {
    pub words: Vec<Word>,
    pub shadows: Vec<Shadow>,
}

impl SharedMemory {
    pub fn new(grid: &Grid) -> Self {
        let bytes = grid.shared_bytes as usize;
        let mut words = vec![[0; 3]; bytes.div_ceil(8)];
        // Cooperative groups use the driver's bytes without setting them first.
        words[..grid.shared[0].len() / 8].fill([0, u64::MAX, 0]);
        let lines = if grid.options.checks { bytes.div_ceil(LINE) } else { 0 };
        Self { words, shadows: vec![Shadow::default(); lines] }
    }
}

/// The current phase of one of a block's barriers.
#[derive(Default)]
pub struct BarrierState {
    pub first: Option<Arrival>,
    /// A bit for each warp that has arrived as a whole, and the count of such arrivals.
    pub warps: u32,
    pub arrivals: u32,
    /// What the arrivals pass on. A barrier of the whole block moves the block's floor instead.
    pub knowledge: Knowledge,
    /// For `bar.red`, how many threads gave false, true and an unwritten predicate.
    pub votes: [u32; 3],
}

#[derive(Clone, Copy)]
pub struct Arrival {
    pub thread: u32,
    pub pc: Pc,
    pub is_aligned: bool,
    /// How many threads the barrier waits for. `None` for the whole block.
    pub threads: Option<u32>,
}

/// A barrier that threads arrive at and wait for separately: an mbarrier, or that of the cluster.
#[derive(Default)]
pub struct Phases {
    pub current: Knowledge,
    pub completed: Knowledge,
}

impl Phases {
    pub fn complete(&mut self) {
        self.completed.join(&std::mem::take(&mut self.current));
    }
}

#[derive(Default)]
pub struct ClusterState {
    pub number: u32,
    /// These three have an entry for each rank. They are separate so that they can be borrowed so.
    pub blocks: Vec<Block>,
    pub shared: Vec<SharedMemory>,
    pub clocks: Vec<BlockClock>,
    pub barrier: Phases,
    pub is_barrier_in_use: bool,
    /// By the rank and offset of each mbarrier.
    pub mbarriers: FxHashMap<(u32, u32), Phases>,

    /// The cluster's logical time, and the time at which its current segment started.
    pub now: u32,
    pub segment_start: u32,
    pub cache: Cache,
    /// What atomic writes have published to one block, or with `None` to the cluster, by location.
    pub published: FxHashMap<(u64, Option<usize>), View>,
    /// All that any thread has learned from other clusters.
    pub heard: View,
    /// The nodes of views that atomic reads have visited.
    pub join_work: u64,
    pub output: Vec<u8>,

    /// The instructions that its warps have run.
    pub steps: u64,
    /// Counts the changes to anything but a thread's own registers and local memory.
    pub changes: u64,
    /// Counts the iterations of loops that read something which another thread may change, and
    /// those of them that changed nothing themselves, and so seem to be waiting.
    pub polls: u64,
    pub spins: u64,
    pub clock_readings: u64,
    /// Room for the results of an instruction.
    pub scratch: Vec<Lanes>,
}

impl ClusterState {
    /// Returns the current time, and starts the next.
    pub fn tick(&mut self) -> u32 {
        let now = self.now;
        self.now = now.saturating_add(1);
        now
    }

    /// Ends the current segment, and makes its effects visible to the other clusters.
    pub fn commit(&mut self, global: &mut Global, grid: &Grid) -> Result<(), Box<Finding>> {
        global.output.append(&mut self.output);
        let segment = Segment {
            cluster: self.number,
            start: self.segment_start,
            actors: &grid.actors,
            follows: &|record| self.heard.covers(record.actor, record.time),
        };
        let outcome = self.cache.commit(global, &segment, grid);
        self.tick();
        self.segment_start = self.now;
        outcome
    }
}
