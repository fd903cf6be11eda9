//! Instructions that only set registers.

use super::state::Step;
use crate::machine::grid::coordinates;
use crate::machine::lanes::{self, Mask};
use crate::machine::word::Value;
use crate::operation::{Lanes, WARP};
use crate::program::addresses::RESERVED_SHARED;
use crate::program::instruction::{Compute, Destination, Special};

/// Nearly every instruction has no more sources than this, and then needs no allocation.
const FEW_SOURCES: usize = 4;
/// The ticks that each reading adds to a clock, so that a loop which waits for some time is short.
const TICKS_PER_READING: u64 = 1000;

impl Step<'_, '_, '_> {
    #[inline]
    pub fn compute(&mut self, compute: &Compute, active: Mask) {
        let Compute { operation, sources, results } = compute;
        let (frame, code) = (&mut self.warp.frames[self.path.frame], self.grid.code);
        let scratch = &mut self.cluster.scratch;
        if scratch.len() < results.len() {
            scratch.resize(results.len(), [0; WARP]);
        }
        let outputs = &mut scratch[..results.len()];
        let mut unwritten = 0;
        if sources.len() <= FEW_SOURCES {
            let mut inputs: [&Lanes; FEW_SOURCES] = [&[0; WARP]; FEW_SOURCES];
            for (input, source) in inputs.iter_mut().zip(sources) {
                *input = frame.get(*source, code);
                unwritten |= frame.unwritten_lanes(*source);
            }
            (operation.compute)(&inputs[..sources.len()], outputs);
        } else {
            let inputs: Vec<_> = sources.iter().map(|source| frame.get(*source, code)).collect();
            unwritten = sources.iter().fold(0, |all, source| all | frame.unwritten_lanes(*source));
            (operation.compute)(&inputs, outputs);
        }
        if unwritten & active != 0 {
            return self.spread(compute, active);
        }
        for (result, output) in results.iter().zip(outputs) {
            frame.set(*result, active, output);
        }
    }

    /// Sets the results from the scratch space, where some source has unwritten bits.
    #[cold]
    fn spread(&mut self, Compute { operation, sources, results }: &Compute, active: Mask) {
        let (frame, code) = (&mut self.warp.frames[self.path.frame], self.grid.code);
        let mut computed = if operation.only_moves_bits { 0 } else { lanes::ALL };
        let mut origin = None;
        let mut unwritten = vec![[0; WARP]; sources.len()];
        for (source, bits) in sources.iter().zip(&mut unwritten) {
            for lane in lanes::each(frame.unwritten_lanes(*source) & active) {
                let value = frame.value(*source, lane, code);
                bits[lane] = value.unwritten;
                computed |= Mask::from(value.is_computed) << lane;
                origin = origin.or(frame.origin(*source));
            }
        }
        let values: Vec<_> = sources.iter().map(|source| frame.get(*source, code)).collect();
        let mut spread = vec![[0; WARP]; results.len()];
        (operation.spread)(&values, &unwritten.iter().collect::<Vec<_>>(), &mut spread);
        for (index, result) in results.iter().enumerate() {
            for lane in lanes::each(active) {
                let (bits, unwritten) = (self.cluster.scratch[index][lane], spread[index][lane]);
                let value = Value { bits, unwritten, is_computed: computed >> lane & 1 != 0 };
                frame.set_lane(*result, lane, value, origin);
            }
        }
    }

    pub fn special(&mut self, result: Destination, which: Special, active: Mask) {
        let (grid, launch) = (self.grid, self.grid.launch);
        let block = self.cluster.blocks[self.warp.rank].number;
        let rank = self.warp.rank as u32;
        let value = match which {
            Special::Thread(axis) => {
                let mut position = coordinates(self.warp.index * WARP as u32, launch.block);
                // Counting on from the first lane saves a division for each of the others.
                let positions = std::array::from_fn(|_| {
                    let own = position[axis].into();
                    for (coordinate, size) in position.iter_mut().zip(launch.block) {
                        *coordinate = if *coordinate + 1 < size { *coordinate + 1 } else { 0 };
                        if *coordinate != 0 {
                            break;
                        }
                    }
                    own
                });
                return self.frame_mut().set(result, active, &positions);
            }
            Special::Clock(shift) => {
                self.cluster.clock_readings += 1;
                let ticks = self.cluster.steps + self.cluster.clock_readings * TICKS_PER_READING;
                return self.set_all(result, active, ticks >> shift);
            }
            Special::GridWorkspace(shift) => {
                return self.set_all(result, active, grid.workspace >> shift);
            }
            Special::BlockSize(axis) => launch.block[axis],
            Special::Block(axis) => grid.block_index(block)[axis],
            Special::GridSize(axis) => launch.grid[axis],
            Special::Cluster(axis) => coordinates(self.cluster.number, grid.cluster_grid())[axis],
            Special::Clusters(axis) => grid.cluster_grid()[axis],
            Special::BlockInCluster(axis) => coordinates(rank, grid.cluster)[axis],
            Special::ClusterSize(axis) => grid.cluster[axis],
            Special::RankInCluster => rank,
            Special::BlocksInCluster => grid.cluster_blocks,
            Special::IsExplicitCluster => launch.cluster.is_some().into(),
            Special::Warp => self.warp.index,
            Special::Multiprocessor => block % launch.multiprocessors.max(1),
            Special::Multiprocessors => launch.multiprocessors,
            Special::DynamicShared => launch.dynamic_shared,
            Special::TotalShared => (grid.shared_bytes - RESERVED_SHARED).next_multiple_of(128),
        };
        self.set_all(result, active, value.into());
    }
}
