//! Runs the warps of one cluster in turn. Without clusters, a cluster is one block.

use super::block::{Block, ClusterState, SharedMemory};
use super::global::Reach;
use super::grid::Grid;
use super::lanes::ALL;
use super::races::clocks::{BlockClock, WarpClock};
use super::warp::{Path, State, Warp};
use super::{barriers, hangs, step};
use crate::finding::Finding;
use crate::operation::{Lanes, WARP};
use std::hash::{Hash, Hasher};

/// The instructions that a cluster runs before the others get their chance.
const QUANTUM: u64 = 100_000;
/// A cluster pauses after this many passes over its warps in which they only waited in loops.
const IDLE_PASSES: u32 = 4;

pub struct Cluster {
    pub state: ClusterState,
    pub warps: Vec<Warp>,
    /// The indices of the warps, in the order in which they run.
    order: Vec<usize>,
    pub status: Status,
    /// Whether its last turn ended with its threads spinning.
    pub is_waiting: bool,
}

pub enum Status {
    Paused,
    /// Its threads wait in loops, perhaps for another cluster.
    Spinning,
    /// A warp has come to an instruction that needs global memory to itself.
    NeedsTurn,
    Finished,
    Failed(Box<Finding>),
}

impl Cluster {
    /// The cluster gets its memory when it first runs, which happens in parallel.
    pub fn new(number: u32) -> Self {
        let state = ClusterState { number, now: 1, segment_start: 1, ..ClusterState::default() };
        Self {
            state,
            warps: Vec::new(),
            order: Vec::new(),
            status: Status::Paused,
            is_waiting: false,
        }
    }

    fn start(&mut self, grid: &Grid) {
        let threads = grid.actors.threads;
        let warps = threads.div_ceil(WARP as u32);
        for rank in 0..grid.cluster_blocks {
            let number = self.state.number * grid.cluster_blocks + rank;
            let first_thread = grid.actors.first_of(number);
            self.state.blocks.push(Block {
                number,
                live_warps: ALL >> (32 - warps),
                barriers: Default::default(),
                spare_registers: 0,
            });
            self.state.shared.push(SharedMemory::new(grid));
            self.state.clocks.push(BlockClock { first_thread, ..BlockClock::default() });
            for index in 0..warps {
                let before = index * WARP as u32;
                let lanes = ALL >> (WARP as u32).saturating_sub(threads - before);
                self.warps.push(Warp {
                    rank: rank as usize,
                    index,
                    existing: lanes,
                    live: lanes,
                    paths: vec![Path { lanes, frame: 0, pc: 0, state: State::Ready }],
                    clock: WarpClock {
                        first_thread: first_thread + before,
                        ..WarpClock::default()
                    },
                    ..Warp::default()
                });
            }
        }
        self.order = (0..self.warps.len()).collect();
        let seed = grid.options.seed ^ u64::from(self.state.number).rotate_right(32);
        fastrand::Rng::with_seed(seed).shuffle(&mut self.order);
    }

    pub fn run(&mut self, grid: &Grid, mut reach: Reach) {
        if self.order.is_empty() {
            self.start(grid);
        }
        self.status = self.run_warps(grid, &mut reach).unwrap_or_else(Status::Failed);
        if reach.exclusive().is_some() {
            self.is_waiting = matches!(self.status, Status::Spinning);
        }
        if matches!(self.status, Status::Finished | Status::Failed(_)) {
            self.warps = Vec::new();
            self.state.shared = Vec::new();
        }
    }

    fn run_warps(&mut self, grid: &Grid, reach: &mut Reach) -> Result<Status, Box<Finding>> {
        let has_turn = reach.exclusive().is_some();
        let warps_per_block = self.warps.len() / self.state.blocks.len();
        let last_step = self.state.steps + QUANTUM.min(grid.options.steps);
        let mut idle_passes = 0;
        while idle_passes < IDLE_PASSES {
            let (steps, changes, spins) = (self.state.steps, self.state.changes, self.state.spins);
            for place in 0..self.order.len() {
                let warp = &mut self.warps[self.order[place]];
                if !warp.can_run() || warp.needs_turn && !has_turn {
                    continue;
                }
                let (rank, index) = (warp.rank, warp.index);
                step::run(grid, reach, &mut self.state, warp)?;
                let of_block = &mut self.warps[rank * warps_per_block..][..warps_per_block];
                barriers::settle_block(grid, &mut self.state, rank, of_block);
                barriers::settle_warpgroup(grid, &mut self.state, index, of_block)?;
                barriers::settle_registers(grid, &self.state, rank, of_block);
                barriers::settle_cluster(&mut self.state, &mut self.warps);
                if self.state.steps >= last_step || self.state.cache.is_full() {
                    self.order.rotate_left(place + 1);
                    return Ok(self.unless_turn_is_needed(Status::Paused));
                }
            }
            if self.state.blocks.iter().all(|block| block.live_warps == 0) {
                return Ok(Status::Finished);
            }
            if self.state.steps == steps {
                if self.warps.iter().any(|warp| warp.needs_turn) {
                    return Ok(Status::NeedsTurn);
                }
                return Err(Box::new(hangs::deadlock(grid, &self.warps)));
            }
            // An iteration that has barriers takes several passes, of which only one has a spin.
            if self.state.changes != changes {
                idle_passes = 0;
            } else if self.state.spins != spins {
                idle_passes += 1;
            }
        }
        Ok(self.unless_turn_is_needed(Status::Spinning))
    }

    fn unless_turn_is_needed(&self, status: Status) -> Status {
        if self.warps.iter().any(|warp| warp.needs_turn) { Status::NeedsTurn } else { status }
    }

    /// Feeds a hasher with where every thread is, and with their registers and local memory.
    /// Returns about how many steps take as long as that did.
    pub fn hash_threads(&self, hasher: &mut impl Hasher) -> u64 {
        let mut cost = 0;
        for warp in &self.warps {
            warp.paths.hash(hasher);
            for frame in &warp.frames {
                cost += frame.hash_content(hasher) / size_of::<Lanes>();
            }
        }
        cost as u64
    }
}
