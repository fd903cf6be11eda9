//! Runs the instructions of one warp, until it waits or has had its share of time.

mod accesses;
mod atomics;
mod calls;
mod collectives;
mod compute;
mod copies;
mod images;
mod locations;
mod mbarriers;
mod ports;
mod printf;
mod state;
mod synchronization;
mod system;
mod warpgroups;

use super::block::ClusterState;
use super::frame::Frame;
use super::global::Reach;
use super::grid::Grid;
use super::lanes::{self, Mask};
use super::warp::{Path, State, Warp};
use crate::finding::Kind;
use crate::program::instruction::{Action, Pc, Source};
use state::{Flow, Result, Step};

/// The instructions that a warp runs before the next one does.
const SLICE: u64 = 1024;
/// A path that has been paused this often lets the other paths of its warp go first.
const PAUSES_BEFORE_YIELDING: u32 = 64;

pub fn run(
    grid: &Grid,
    reach: &mut Reach,
    cluster: &mut ClusterState,
    warp: &mut Warp,
) -> Result<()> {
    if warp.frames.is_empty() {
        warp.frames.push(Frame::new(grid.code, 0, warp.live, grid.options.checks));
    }
    warp.needs_turn = false;
    let (last_step, changes_at_jump) = (cluster.steps + SLICE, cluster.changes);
    let path = Path { lanes: 0, frame: 0, pc: 0, state: State::Ready };
    let mut step =
        Step { grid, reach, cluster, warp, path, last_step, must_pause: false, changes_at_jump };
    while !step.must_pause
        && let Some(path) = step.warp.take_path(grid.code)
    {
        step.path = path;
        step.run_path()?;
    }
    step.warp.iteration.has_changed |= step.cluster.changes != step.changes_at_jump;
    // A path that yields stays behind until the others have had their chance.
    if !step.warp.can_run() {
        step.warp.wake(State::Yielding);
    }
    Ok(())
}

impl Step<'_, '_, '_> {
    /// Runs until the lanes branch or wait, or until they may meet other lanes of the warp.
    #[inline]
    fn run_path(&mut self) -> Result<()> {
        let instructions = &self.grid.code.instructions;
        loop {
            let Path { lanes, pc, .. } = self.path;
            let instruction = &instructions[pc as usize];
            self.cluster.steps += 1;
            let mut active = lanes;
            if let Some((predicate, is_negated)) = instruction.condition {
                self.written(Source::Register(predicate), lanes, "decides a branch")?;
                let holds = self.frame().holds(predicate);
                active &= if is_negated { !holds } else { holds };
            }
            if active != 0 && matches!(self.execute(&instruction.action, active)?, Flow::Left) {
                self.park(lanes & !active, pc + 1, State::Ready);
                return Ok(());
            }
            self.path.pc += 1;
            if !self.warp.paths.is_empty() && instructions[pc as usize + 1].is_join {
                self.warp.paths.push(self.path);
                return Ok(());
            }
        }
    }

    #[inline]
    fn execute(&mut self, action: &Action, active: Mask) -> Result<Flow> {
        match action {
            Action::Nothing => {}
            Action::Lacking(name) => {
                let title = format!("the emulator lacks `{name}`");
                let finding =
                    self.finding(Kind::Unsupported, &title, lanes::first(active), "came to it");
                return Err(Box::new(finding.help("run this kernel on a GPU")));
            }
            Action::Compute(compute) => self.compute(compute, active),
            Action::ComputeInWarp(compute) => match self.converge(active)? {
                true => self.compute(compute, lanes::ALL),
                false => return Ok(Flow::Left),
            },
            Action::Special(result, which) => self.special(*result, *which, active),
            Action::LocalAddress(result, variable, offset) => {
                self.local_address(*result, *variable, *offset, active);
            }
            Action::Allocate(result, bytes) => self.allocate(*result, *bytes, active)?,
            Action::SaveStack(result) => {
                self.set_all(*result, active, self.frame().locals.len() as u64)
            }
            Action::RestoreStack(saved) => self.restore_stack(*saved, active)?,

            Action::Load(access, results) => return self.load_vector(access, results, active),
            Action::LateRecord(record) => return self.record_late(record, active),
            Action::Store(access, values) => return self.store_vector(access, values, active),
            Action::Atomic(atomic) => return self.atomic(atomic, active),
            Action::Matrix(access) => return self.matrix(access, active),
            Action::Image(access) => self.image(access, active)?,
            Action::Warpgroup(action) => return self.warpgroup(action, active),
            Action::Fence(scope) => self.fence(*scope, active),

            Action::Branch(target) => return Ok(self.jump(active, *target)),
            Action::BranchIndexed(index, targets) => {
                return self.jump_indexed(*index, targets, active);
            }
            Action::Call(call) => return self.call(call, active),
            Action::Return => return Ok(self.return_from_call(active)),
            Action::Exit => return Ok(self.exit(active)),
            Action::Trap => {
                return Err(self.finding(Kind::Trap, "a trap", lanes::first(active), "ran `trap`"));
            }

            Action::ActiveMask(result) => self.set_all(*result, active, active.into()),
            Action::Collective(collective) => return self.collective(collective, active),
            Action::Barrier(barrier) => return self.barrier(barrier, active),
            Action::ClusterArrive => return self.arrive_in_cluster(active),
            Action::ClusterWait => return self.wait_for_cluster(active),
            Action::Mbarrier(address, action) => self.mbarrier(*address, *action, active)?,

            Action::Copy(copy) => self.copy(copy, active)?,
            Action::BulkCopy(copy) => return self.bulk_copy(copy, active),
            Action::RemoteStore(store, mbarrier) => self.remote_store(store, *mbarrier, active)?,
            Action::Commit(groups) => self.commit_copies(*groups, active),
            Action::AwaitCopies(groups, pending) => self.await_copies(*groups, *pending, active),
        }
        Ok(Flow::Next)
    }

    /// Every loop passes here, so this is where a warp gives way to others.
    #[inline]
    fn jump(&mut self, lanes: Mask, target: Pc) -> Flow {
        let rank = |pc: Pc| self.grid.code.instructions[pc as usize].rank;
        let mut state = State::Ready;
        if rank(target) <= rank(self.path.pc) {
            let has_polled = std::mem::take(&mut self.warp.iteration.has_polled);
            let has_changed = std::mem::take(&mut self.warp.iteration.has_changed)
                || self.cluster.changes != self.changes_at_jump;
            self.cluster.polls += u64::from(has_polled);
            if has_polled && !has_changed {
                self.cluster.spins += 1;
                state = State::Yielding;
            } else if self.cluster.steps >= self.last_step {
                self.must_pause = true;
                self.warp.pauses += 1;
                if self.warp.pauses.is_multiple_of(PAUSES_BEFORE_YIELDING) {
                    state = State::Yielding;
                }
            }
            self.changes_at_jump = self.cluster.changes;
        }
        self.park(lanes, target, state)
    }

    fn jump_indexed(&mut self, index: Source, targets: &[Pc], active: Mask) -> Result<Flow> {
        let indices = *self.written(index, active, "decides a branch")?;
        for (index, lanes) in lanes::groups(active, |lane| indices[lane] as u32) {
            let Some(target) = targets.get(index as usize) else {
                let action = format!("chose target {index} of {}", targets.len());
                return Err(self.undefined(lanes::first(lanes), &action));
            };
            self.jump(lanes, *target);
        }
        Ok(Flow::Left)
    }
}
