//! What an instruction can reach while it runs, and the helpers that all kinds of them use.

use crate::finding::{Finding, Kind};
use crate::machine::block::ClusterState;
use crate::machine::frame::{Frame, Origin};
use crate::machine::global::Reach;
use crate::machine::grid::Grid;
use crate::machine::lanes::{self, Mask};
use crate::machine::races::clocks::Knowledge;
use crate::machine::warp::{Path, State, Warp};
use crate::machine::word::Value;
use crate::operation::{Lanes, WARP};
use crate::program::instruction::{Destination, Pc, Source};

pub type Result<T> = std::result::Result<T, Box<Finding>>;

/// One warp, for as long as it runs without a pause.
pub struct Step<'a, 'r, 'm> {
    pub grid: &'a Grid<'a>,
    pub reach: &'a mut Reach<'r, 'm>,
    pub cluster: &'a mut ClusterState,
    pub warp: &'a mut Warp,
    /// The path that runs, which is not among the warp's paths meanwhile.
    pub path: Path,
    /// The count of the cluster's steps at which the warp should let the next one run.
    pub last_step: u64,
    /// Whether it should do so as soon as its lanes have left the current instruction.
    pub must_pause: bool,
    /// The count of the cluster's changes when the warp last jumped back or went on after a pause.
    pub changes_at_jump: u64,
}

/// What became of the lanes that ran an instruction.
pub enum Flow {
    /// They go on with the next one.
    Next,
    /// They have exited, or are among the warp's paths again.
    Left,
}

impl Step<'_, '_, '_> {
    #[inline]
    pub fn frame(&self) -> &Frame {
        &self.warp.frames[self.path.frame]
    }

    #[inline]
    pub fn frame_mut(&mut self) -> &mut Frame {
        &mut self.warp.frames[self.path.frame]
    }

    #[inline]
    pub fn value(&self, source: Source, lane: usize) -> Value {
        self.frame().value(source, lane, self.grid.code)
    }

    /// A source on which the run depends. `role` says how, as in "decides a branch".
    #[inline]
    pub fn written(&self, source: Source, active: Mask, role: &str) -> Result<&Lanes> {
        match self.frame().unwritten_lanes(source) & active {
            0 => Ok(self.frame().get(source, self.grid.code)),
            unwritten => {
                Err(self.unwritten(lanes::first(unwritten), self.frame().origin(source), role))
            }
        }
    }

    /// A 32-bit source of one lane that counts or selects something.
    pub fn number(&self, source: Source, lane: usize) -> Result<u32> {
        Ok(self.written(source, 1 << lane, "steers a synchronization or a copy")?[lane] as u32)
    }

    pub fn set_all(&mut self, result: Destination, active: Mask, value: u64) {
        self.frame_mut().set(result, active, &[value; WARP]);
    }

    /// Gives one lane a value that this instruction has read.
    #[inline]
    pub fn set_lane(&mut self, result: Destination, lane: usize, value: Value) {
        let origin = Some(self.path.pc);
        self.frame_mut().set_lane(result, lane, value, origin);
    }

    #[inline]
    pub fn thread(&self, lane: usize) -> u32 {
        self.warp.clock.first_thread + lane as u32
    }

    /// Puts lanes among the warp's paths.
    #[inline]
    pub fn park(&mut self, lanes: Mask, pc: Pc, state: State) -> Flow {
        if lanes != 0 {
            self.warp.paths.push(Path { lanes, frame: self.path.frame, pc, state });
        }
        Flow::Left
    }

    /// Leaves the instruction for the cluster's turn, unless this is the turn.
    pub fn await_turn(&mut self, active: Mask) -> Option<Flow> {
        if self.reach.exclusive().is_some() {
            return None;
        }
        self.warp.needs_turn = true;
        self.must_pause = true;
        Some(self.park(active, self.path.pc, State::Ready))
    }

    /// Gathers the whole warp at this instruction. `false` if the lanes must wait for the rest.
    pub fn converge(&mut self, mut active: Mask) -> Result<bool> {
        let Path { frame, pc, .. } = self.path;
        let waiting = self
            .warp
            .take_lanes(|path| (path.state, path.frame, path.pc) == (State::AwaitsWarp, frame, pc));
        self.path.lanes |= waiting;
        active |= waiting;
        if active == lanes::ALL {
            return Ok(true);
        }
        if self.warp.live != lanes::ALL {
            let missing = lanes::first(!self.warp.live);
            let title = "a matrix instruction without its whole warp";
            let action =
                format!("ran it, but lane {missing} of its warp has exited or does not exist,");
            return Err(self.finding(Kind::Disagreement, title, lanes::first(active), &action));
        }
        self.path.lanes &= !waiting;
        self.park(active, pc, State::AwaitsWarp);
        Ok(false)
    }

    /// All that these lanes know and have done, to be passed on by a barrier or an atomic.
    pub fn release(&mut self, mask: Mask) -> Knowledge {
        if !self.grid.options.checks {
            return Knowledge::default();
        }
        let (now, warp) = (self.cluster.tick(), &self.warp);
        warp.clock.release(
            mask,
            warp.existing,
            &self.cluster.clocks[warp.rank],
            now,
            self.grid.actors,
        )
    }

    /// A finding whose first line says that a thread did `action` at the current instruction.
    #[cold]
    pub fn finding(&self, kind: Kind, title: &str, lane: usize, action: &str) -> Box<Finding> {
        let (thread, line) = (self.grid.name(self.thread(lane)), self.grid.line(self.path.pc));
        Box::new(Finding::new(kind, title).detail(format!("{thread} {action} at {line}")))
    }

    /// The finding for operands that PTX gives no meaning.
    #[cold]
    pub fn undefined(&self, lane: usize, action: &str) -> Box<Finding> {
        self.finding(Kind::Undefined, "undefined behaviour", lane, action)
    }

    #[cold]
    pub fn unwritten(&self, lane: usize, origin: Origin, role: &str) -> Box<Finding> {
        let title = format!("a value that was never written {role}");
        let source = match origin {
            Some(pc) if pc == self.path.pc => "that instruction read it from memory".to_owned(),
            Some(pc) => format!("it was read at {}", self.grid.line(pc)),
            None => "it comes from a variable that was never set".to_owned(),
        };
        let finding = self.finding(Kind::Unwritten, &title, lane, "used it").detail(source);
        Box::new(
            finding.help("new buffers, shared memory and local variables do not start as zeros"),
        )
    }
}
