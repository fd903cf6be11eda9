//! The `wgmma` instructions that a warp has started and has not waited for.

use crate::program::instruction::{Destination, Pc, Slot};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

#[derive(Default)]
pub struct Products {
    /// The time by which all four warps had read the tiles of the latest `wgmma`. It is 0 before
    /// the first one, and without checks.
    pub read_until: u32,
    /// The descriptors of the latest `wgmma`. A GPU takes those of the first warp for all four.
    pub descriptors: Vec<u64>,
    /// The value of `read_until` for each committed group that may be pending, oldest first.
    groups: VecDeque<u32>,
    /// How many groups came before those.
    finished: usize,
    /// The group and the instruction that last wrote each pending accumulator, by frame and slot.
    accumulators: FxHashMap<(usize, Slot), (usize, Pc)>,
}

impl Products {
    pub fn start(&mut self, frame: usize, accumulators: &[Destination], pc: Pc) {
        let group = self.finished + self.groups.len();
        for accumulator in accumulators {
            self.accumulators.insert((frame, accumulator.slot), (group, pc));
        }
    }

    pub fn commit(&mut self) {
        self.groups.push_back(self.read_until);
    }

    /// Finishes all but the newest `pending` groups. Returns the time up to which that finishes
    /// reads of shared memory, if it finishes any.
    pub fn wait(&mut self, pending: u32) -> Option<u32> {
        let count = self.groups.len().saturating_sub(pending as usize);
        self.finished += count;
        self.accumulators.retain(|_, (group, _)| *group >= self.finished);
        self.groups.drain(..count).next_back().filter(|time| *time != 0)
    }

    /// The `wgmma` that may still write a register.
    pub fn writer_of(&self, frame: usize, slot: Slot) -> Option<Pc> {
        self.accumulators.get(&(frame, slot)).map(|(_, pc)| *pc)
    }

    /// Notes that a register of PTX gets a new value, for which ptxas may take another register.
    pub fn forget(&mut self, frame: usize, slot: Slot) {
        self.accumulators.remove(&(frame, slot));
    }
}
