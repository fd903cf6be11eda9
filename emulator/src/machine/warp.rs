//! A warp, whose threads may have diverged into several paths.

use super::frame::Frame;
use super::lanes::Mask;
use super::products::Products;
use super::races::clocks::WarpClock;
use crate::program::instruction::{Code, Groups, Pc};
use std::cmp::Reverse;

/// The barriers of a block.
pub const BARRIERS: usize = 16;
/// The warps of a warpgroup.
pub const GROUP_WARPS: u32 = 4;

/// Threads of one warp that are at the same instruction of the same call.
#[derive(Clone, Copy, Hash)]
pub struct Path {
    pub lanes: Mask,
    pub frame: usize,
    pub pc: Pc,
    pub state: State,
}

#[derive(Clone, Copy, PartialEq, Hash)]
pub enum State {
    Ready,
    /// It seems to wait for another thread in a loop, so the warp's other paths run first.
    Yielding,
    /// Its instruction needs other threads of the warp.
    AwaitsWarp,
    /// It has done its part of a `wgmma`, which the other three warps have yet to do.
    AwaitsWarpgroup,
    /// Its `setmaxnreg` asks for this many registers, which the block cannot spare yet.
    AwaitsRegisters(u32),
    AwaitsBarrier(usize),
    AwaitsCluster,
}

#[derive(Default)]
pub struct Warp {
    /// The rank of its block in the cluster, and its own index in that block.
    pub rank: usize,
    pub index: u32,
    /// The lanes that the block has, and those of them that have not exited.
    pub existing: Mask,
    pub live: Mask,
    pub paths: Vec<Path>,
    /// A frame whose `lanes` are empty is free. There are none until the warp first runs.
    pub frames: Vec<Frame>,
    pub clock: WarpClock,
    /// The lanes that have come to each barrier, while the rest of the warp has not.
    pub at_barrier: [Mask; BARRIERS],
    /// The lanes that have arrived in the current phase of the cluster's barrier, and those that
    /// have arrived in any phase but not waited since.
    pub at_cluster_barrier: Mask,
    pub owes_cluster_wait: Mask,
    /// The groups of copies that are not known to be complete, oldest first.
    pub commits: Vec<Commit>,
    pub products: Products,
    /// The registers of each thread, once `setmaxnreg` has changed their number.
    pub registers: Option<u32>,
    /// Whether its next instruction can run only in the cluster's turn.
    pub needs_turn: bool,
    /// How often it has been paused in the middle of a loop.
    pub pauses: u32,
    pub iteration: Iteration,
}

/// What a warp has done since it last jumped back, which tells whether its loop only waits.
#[derive(Default)]
pub struct Iteration {
    /// Whether it has read a value that another thread may change, and may have read it before.
    pub has_polled: bool,
    /// Whether it changed anything before it last paused, as it does at a barrier.
    pub has_changed: bool,
    last_polled: u64,
}

impl Iteration {
    /// A loop that works its way up through an array is not waiting. One that waits must come back
    /// to an address sooner or later.
    pub fn poll(&mut self, address: u64) {
        self.has_polled |= address <= self.last_polled;
        self.last_polled = address;
    }
}

pub struct Commit {
    pub groups: Groups,
    pub lanes: Mask,
    pub time: u32,
}

impl Warp {
    pub fn can_run(&self) -> bool {
        self.paths.iter().any(|path| path.state == State::Ready)
    }

    /// Takes the path that should run next, joined with every other that is at the same place.
    #[inline]
    pub fn take_path(&mut self, code: &Code) -> Option<Path> {
        if let [Path { state: State::Ready, .. }] = self.paths[..] {
            return self.paths.pop();
        }
        let ready = self.paths.iter().filter(|path| path.state == State::Ready);
        let mut next = *ready.min_by_key(|path| {
            (Reverse(self.frames[path.frame].depth), code.instructions[path.pc as usize].rank)
        })?;
        next.lanes = self.take_lanes(|other| {
            matches!(other.state, State::Ready | State::Yielding)
                && (other.frame, other.pc) == (next.frame, next.pc)
        });
        Some(next)
    }

    /// Removes the paths for which `is_taken` holds, and returns their lanes.
    pub fn take_lanes(&mut self, is_taken: impl Fn(&Path) -> bool) -> Mask {
        let mut lanes = 0;
        self.paths.retain(|path| {
            lanes |= if is_taken(path) { path.lanes } else { 0 };
            !is_taken(path)
        });
        lanes
    }

    /// Has each path in this state try its instruction again.
    pub fn wake(&mut self, state: State) {
        for path in self.paths.iter_mut().filter(|path| path.state == state) {
            path.state = State::Ready;
        }
    }

    /// Takes lanes out of a frame, and frees its memory if they were the last.
    pub fn leave(&mut self, frame: usize, lanes: Mask) {
        let frame = &mut self.frames[frame];
        frame.lanes &= !lanes;
        if frame.lanes == 0 {
            frame.values = Vec::new();
            frame.locals = Vec::new();
        }
    }
}
