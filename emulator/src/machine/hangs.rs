//! Explains why the threads of a cluster do not finish.

use super::grid::Grid;
use super::lanes;
use super::warp::{Path, State, Warp};
use crate::finding::{Finding, Kind};
use crate::program::instruction::Action;

/// How many different places a finding lists.
const MOST_PLACES: usize = 6;

/// The finding for a cluster in which every thread waits.
pub fn deadlock(grid: &Grid, warps: &[Warp]) -> Finding {
    for warp in warps {
        if let Some(path) = warp.paths.iter().find(|path| path.state == State::AwaitsWarp) {
            let mut finding =
                Finding::new(Kind::Disagreement, "threads of a warp disagree on who takes part")
                    .detail(describe(grid, warp, path));
            for other in
                warp.paths.iter().filter(|other| other.lanes != path.lanes).take(MOST_PLACES)
            {
                finding = finding.detail(describe(grid, warp, other));
            }
            return finding.help(
                "each thread that a mask names must run the same kind of instruction with the same mask, \
                 and a matrix instruction needs the whole warp",
            );
        }
    }
    Finding { details: places(grid, warps), ..Finding::new(Kind::Deadlock, "deadlock") }
        .help("every thread waits for another; check which threads each barrier expects")
}

/// A line for each place at which threads are, starting with those that still run.
pub fn places(grid: &Grid, warps: &[Warp]) -> Vec<String> {
    let mut paths: Vec<_> =
        warps.iter().flat_map(|warp| warp.paths.iter().map(move |path| (warp, path))).collect();
    paths.sort_by_key(|(_, path)| (path.state != State::Ready, path.pc));
    paths.dedup_by(|(_, a), (_, b)| grid.kernel.are_on_one_line(a.pc, b.pc));
    paths.iter().take(MOST_PLACES).map(|(warp, path)| describe(grid, warp, path)).collect()
}

fn describe(grid: &Grid, warp: &Warp, path: &Path) -> String {
    let lane = lanes::first(path.lanes);
    let doing = match (path.state, &grid.code.instructions[path.pc as usize].action) {
        (State::Ready | State::Yielding, _) => "spins".to_owned(),
        (State::AwaitsWarp, Action::Collective(collective)) => {
            let mask = warp.frames[path.frame].get(collective.members, grid.code)[lane] as u32;
            format!("waits for the lanes {mask:#010x}")
        }
        (State::AwaitsWarp, _) => "waits for its whole warp".to_owned(),
        (State::AwaitsWarpgroup, _) => "waits for its whole warpgroup".to_owned(),
        (State::AwaitsRegisters(count), _) => {
            format!("waits for other warps to give up enough registers that it can have {count}")
        }
        (State::AwaitsBarrier(0), _) => "waits for the block's barrier".to_owned(),
        (State::AwaitsBarrier(number), _) => format!("waits for barrier {number}"),
        (State::AwaitsCluster, _) => "waits for the cluster's barrier".to_owned(),
    };
    format!(
        "{} {doing} at {}",
        grid.name(warp.clock.first_thread + lane as u32),
        grid.line(path.pc)
    )
}
