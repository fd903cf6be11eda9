//! Releases the warps that wait at a barrier or for their warpgroup, once all have arrived.

use super::block::{BarrierState, ClusterState};
use super::grid::Grid;
use super::lanes;
use super::warp::{BARRIERS, GROUP_WARPS, Path, State, Warp};
use super::word::Value;
use crate::finding::{Finding, Kind};
use crate::operation::WARP;
use crate::program::instruction::{Action, Reduction};

/// Completes the barriers of one block, whose warps are given.
pub fn settle_block(grid: &Grid, cluster: &mut ClusterState, rank: usize, warps: &mut [Warp]) {
    for number in 0..BARRIERS {
        let block = &mut cluster.blocks[rank];
        let barrier = &mut block.barriers[number];
        let Some(first) = barrier.first else { continue };
        // Threads that have exited do not hold a barrier of the whole block up.
        let is_complete = match first.threads {
            None => block.live_warps & !barrier.warps == 0,
            Some(threads) => barrier.arrivals * WARP as u32 >= threads,
        };
        if !is_complete {
            continue;
        }
        let barrier = std::mem::take(barrier);
        if first.threads.is_none() && grid.options.checks {
            cluster.clocks[rank].floor = cluster.tick();
            for warp in warps.iter_mut() {
                cluster.clocks[rank].knowledge.join(&warp.clock.gather(warp.existing));
                warp.clock.lanes = None;
            }
        }
        for index in lanes::each(barrier.warps) {
            release(grid, &mut warps[index], number, &barrier);
        }
    }
}

fn release(grid: &Grid, warp: &mut Warp, number: usize, barrier: &BarrierState) {
    for path in warp.paths.iter_mut().filter(|path| path.state == State::AwaitsBarrier(number)) {
        if let Action::Barrier(instruction) = &grid.code.instructions[path.pc as usize].action
            && let Some((reduction, result, _)) = instruction.reduction
        {
            let [against, in_favour, unwritten] = barrier.votes;
            let value = match reduction {
                Reduction::Count => Value::computed(in_favour.into(), unwritten > 0),
                Reduction::And => {
                    Value::computed((against == 0).into(), unwritten > 0 && against == 0)
                }
                Reduction::Or => {
                    Value::computed((in_favour > 0).into(), unwritten > 0 && in_favour == 0)
                }
            };
            for lane in lanes::each(path.lanes) {
                warp.frames[path.frame].set_lane(result, lane, value, Some(path.pc));
            }
        }
        if !barrier.knowledge.seen.is_empty() {
            warp.clock.learn(path.lanes, &barrier.knowledge);
        }
        path.pc += 1;
        path.state = State::Ready;
    }
}

/// Lets the warpgroup of the warp `index` go on, if all four warps have done their part of a
/// `wgmma`. That orders none of their own accesses. `warps` are those of the block.
pub fn settle_warpgroup(
    grid: &Grid,
    cluster: &mut ClusterState,
    index: u32,
    warps: &mut [Warp],
) -> Result<(), Box<Finding>> {
    let first = (index - index % GROUP_WARPS) as usize;
    let Some(group) = warps.get_mut(first..first + GROUP_WARPS as usize) else { return Ok(()) };
    let is_waiting =
        |warp: &Warp| matches!(warp.paths[..], [Path { state: State::AwaitsWarpgroup, .. }]);
    if !group.iter().all(is_waiting) {
        return Ok(());
    }
    let agree = |a: &Warp, b: &Warp| {
        grid.kernel.are_on_one_line(a.paths[0].pc, b.paths[0].pc)
            && a.products.descriptors == b.products.descriptors
    };
    if let Some(other) = group.iter().find(|warp| !agree(warp, &group[0])) {
        let mut finding = Finding::new(Kind::Disagreement, "warps disagree on a `wgmma`");
        for warp in [&group[0], other] {
            let (thread, line) = (grid.name(warp.clock.first_thread), grid.line(warp.paths[0].pc));
            let descriptors = &warp.products.descriptors;
            finding =
                finding.detail(format!("{thread} gave {descriptors:x?} to the one at {line}"));
        }
        let help = "all four warps must run the same instruction, with the same descriptors";
        return Err(Box::new(finding.help(help)));
    }
    let time = if grid.options.checks { cluster.tick() } else { 0 };
    for warp in group {
        warp.products.read_until = time;
        warp.paths[0].pc += 1;
        warp.paths[0].state = State::Ready;
    }
    Ok(())
}

/// Wakes the warps of a block whose `setmaxnreg` can now have its registers.
pub fn settle_registers(grid: &Grid, cluster: &ClusterState, rank: usize, warps: &mut [Warp]) {
    let spare = cluster.blocks[rank].spare_registers;
    let (Some(at_entry), 1..) = (grid.kernel.registers_at_entry, spare) else { return };
    for warp in warps {
        if let [path] = &mut warp.paths[..]
            && let State::AwaitsRegisters(count) = path.state
            && warp.registers.unwrap_or(at_entry) + spare >= count
        {
            path.state = State::Ready;
        }
    }
}

/// Completes the phase of the cluster's barrier, if every thread has arrived or exited.
pub fn settle_cluster(cluster: &mut ClusterState, warps: &mut [Warp]) {
    if cluster.is_barrier_in_use
        && warps.iter().all(|warp| warp.live & !warp.at_cluster_barrier == 0)
    {
        cluster.is_barrier_in_use = false;
        cluster.barrier.complete();
        for warp in warps {
            warp.at_cluster_barrier = 0;
            warp.wake(State::AwaitsCluster);
        }
    }
}
