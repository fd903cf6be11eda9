//! Threads that arrive at a barrier of their block or of their cluster.

use super::state::{Flow, Result, Step};
use crate::finding::{Finding, Kind};
use crate::machine::block::Arrival;
use crate::machine::lanes::{self, Mask};
use crate::machine::warp::{BARRIERS, State};
use crate::operation::WARP;
use crate::program::instruction::Barrier;

impl Step<'_, '_, '_> {
    pub fn barrier(&mut self, barrier: &Barrier, active: Mask) -> Result<Flow> {
        let (lane, pc) = (lanes::first(active), self.path.pc);
        let number = self.number(barrier.number, lane)? as usize;
        // Lanes that name another barrier or another count come to the instruction again.
        let operands = [barrier.number, barrier.threads.unwrap_or(barrier.number)];
        let [numbers, counts] = operands.map(|source| self.frame().get(source, self.grid.code));
        let others = lanes::select(active, |other| {
            (numbers[other], counts[other]) != (numbers[lane], counts[lane])
        });
        self.park(others, pc, State::Ready);
        let active = active & !others;
        let threads = barrier.threads.map(|threads| self.number(threads, lane)).transpose()?;
        if number >= BARRIERS {
            return Err(self.undefined(
                lane,
                &format!("named barrier {number}, of which a block has {BARRIERS},"),
            ));
        }
        if let Some(count) =
            threads.filter(|count| *count == 0 || !count.is_multiple_of(WARP as u32))
        {
            return Err(self.undefined(
                lane,
                &format!("gave a barrier {count} threads, which are not whole warps,"),
            ));
        }
        let arrival =
            Arrival { thread: self.thread(lane), pc, is_aligned: barrier.is_aligned, threads };
        let state = &mut self.cluster.blocks[self.warp.rank].barriers[number];
        let first = *state.first.get_or_insert(arrival);
        if let Some((_, _, predicate)) = barrier.reduction {
            for lane in lanes::each(active) {
                let vote = self.warp.frames[self.path.frame].value(predicate, lane, self.grid.code);
                state.votes[if vote.unwritten != 0 { 2 } else { vote.bits as usize & 1 }] += 1;
            }
        }
        self.check_agreement(first, arrival)?;
        self.warp.at_barrier[number] |= active;
        self.count_warp_if_arrived(number);
        if barrier.waits {
            return Ok(self.park(active, pc, State::AwaitsBarrier(number)));
        }
        self.cluster.changes += 1;
        Ok(self.park(active, pc + 1, State::Ready))
    }

    fn check_agreement(&self, first: Arrival, next: Arrival) -> Result<()> {
        let count = |threads: Option<u32>| {
            threads.map_or("the whole block".into(), |count| format!("{count} threads"))
        };
        // The compiler may copy one `__syncthreads()` into several places.
        let is_elsewhere = first.is_aligned
            && next.is_aligned
            && first.threads.is_none()
            && !self.grid.kernel.are_on_one_line(first.pc, next.pc);
        let whole_block = self.grid.actors.threads.next_multiple_of(WARP as u32);
        let help = if first.threads.unwrap_or(whole_block) != next.threads.unwrap_or(whole_block) {
            "all threads must give a barrier the same count"
        } else if is_elsewhere && next.threads.is_none() {
            "all threads of a block that have not exited must come to the same __syncthreads()"
        } else {
            return Ok(());
        };
        let mut finding = Finding::new(Kind::Disagreement, "threads disagree on a barrier");
        for Arrival { thread, pc, threads, .. } in [first, next] {
            let (thread, line) = (self.grid.name(thread), self.grid.line(pc));
            finding = finding.detail(format!("{thread} waits for {} at {line}", count(threads)));
        }
        Err(Box::new(finding.help(help)))
    }

    /// A barrier counts warps, and a warp has arrived once all of its live threads have.
    pub fn count_warp_if_arrived(&mut self, number: usize) {
        let arrived = self.warp.at_barrier[number];
        if arrived == 0 || self.warp.live & !arrived != 0 {
            return;
        }
        self.warp.at_barrier[number] = 0;
        // The cluster must see whether the barrier is complete before this warp can come again.
        self.must_pause = true;
        let rank = self.warp.rank;
        if self.cluster.blocks[rank].barriers[number]
            .first
            .is_some_and(|first| first.threads.is_some())
        {
            let knowledge = self.release(self.warp.existing);
            self.cluster.blocks[rank].barriers[number].knowledge.join(&knowledge);
        }
        let state = &mut self.cluster.blocks[rank].barriers[number];
        state.warps |= 1 << self.warp.index;
        state.arrivals += 1;
    }

    pub fn arrive_in_cluster(&mut self, active: Mask) -> Result<Flow> {
        let twice = active & self.warp.owes_cluster_wait;
        if twice != 0 {
            return Err(self.undefined(
                lanes::first(twice),
                "arrived at the cluster's barrier twice without waiting",
            ));
        }
        let knowledge = self.release(active);
        self.cluster.barrier.current.join(&knowledge);
        self.cluster.is_barrier_in_use = true;
        self.cluster.changes += 1;
        self.warp.at_cluster_barrier |= active;
        self.warp.owes_cluster_wait |= active;
        Ok(Flow::Next)
    }

    pub fn wait_for_cluster(&mut self, active: Mask) -> Result<Flow> {
        let absent = active & !self.warp.owes_cluster_wait;
        if absent != 0 {
            return Err(self.undefined(
                lanes::first(absent),
                "waited for the cluster's barrier without arriving",
            ));
        }
        if active & self.warp.at_cluster_barrier != 0 {
            return Ok(self.park(active, self.path.pc, State::AwaitsCluster));
        }
        self.warp.owes_cluster_wait &= !active;
        self.warp.clock.learn(active, &self.cluster.barrier.completed);
        Ok(Flow::Next)
    }
}
