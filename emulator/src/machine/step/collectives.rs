//! Shuffles, votes and the other instructions in which the threads that a mask names meet.
//!
//! Those threads may come at different times, and even to different instructions of the same kind.

use super::state::{Flow, Result, Step};
use crate::arithmetic;
use crate::finding::Kind;
use crate::machine::frame::Origin;
use crate::machine::lanes::{self, Mask};
use crate::machine::warp::{Path, State};
use crate::machine::word::{Column, Value};
use crate::operation::WARP;
use crate::program::instruction::{Action, Collective, CollectiveKind, Shuffle};

/// The operands of the lanes that have come.
#[derive(Default)]
struct Meeting {
    members: [Mask; WARP],
    values: Column,
    /// The lane and the clamp of a shuffle.
    controls: [[u32; 2]; WARP],
    origin: Origin,
}

impl Step<'_, '_, '_> {
    pub fn collective(&mut self, collective: &Collective, active: Mask) -> Result<Flow> {
        let masks = self.written(collective.members, active, "decides a warp's mask")?;
        let outsiders = lanes::select(active, |lane| masks[lane] >> lane & 1 == 0);
        if outsiders != 0 {
            let lane = lanes::first(outsiders);
            let action = format!(
                "gave the mask {:#010x}, which lacks its own lane {lane},",
                masks[lane] as u32
            );
            return Err(self.finding(
                Kind::Disagreement,
                "a thread is not in its warp's mask",
                lane,
                &action,
            ));
        }
        if let CollectiveKind::Shuffle(_) = collective.kind {
            self.written(collective.sources[1], active, "decides the lane of a shuffle")?;
            self.written(collective.sources[2], active, "decides the lane of a shuffle")?;
        }
        self.park(active, self.path.pc, State::AwaitsWarp);

        let (code, mut meeting, mut present) = (self.grid.code, Meeting::default(), 0);
        let of_kind = |path: &Path| match &code.instructions[path.pc as usize].action {
            Action::Collective(other)
                if path.state == State::AwaitsWarp && other.kind == collective.kind =>
            {
                Some(other)
            }
            _ => None,
        };
        for path in &self.warp.paths {
            let (Some(other), frame) = (of_kind(path), &self.warp.frames[path.frame]) else {
                continue;
            };
            let [members, lane_of, clamp] = [other.members, other.sources[1], other.sources[2]]
                .map(|each| frame.get(each, code));
            for lane in lanes::each(path.lanes) {
                meeting.members[lane] = members[lane] as Mask;
                meeting.controls[lane] = [lane_of[lane] as u32, clamp[lane] as u32];
            }
            frame.gather(other.sources[0], path.lanes, code, &mut meeting.values);
            meeting.origin = meeting.origin.or(frame.origin(other.sources[0]));
            present |= path.lanes;
        }

        let mut results = <[Column; 2]>::default();
        let mut done = 0;
        for (members, group) in lanes::groups(present, |lane| meeting.members[lane]) {
            // Lanes that have exited are not waited for.
            if members & self.warp.live == group {
                meeting.compute(collective.kind, group, &mut results);
                self.order(collective.kind, group);
                done |= group;
            }
        }
        if !self.grid.options.checks {
            results[0].tainted = 0;
        }
        let has_source = self.frame().unwritten_lanes(collective.sources[0]) & done != 0;
        let origin = if has_source { meeting.origin } else { Some(self.path.pc) };
        for index in 0..self.warp.paths.len() {
            let path = self.warp.paths[index];
            let Some(other) = of_kind(&path).filter(|_| path.lanes & done != 0) else { continue };
            for (result, column) in other.results.into_iter().zip(&results) {
                self.warp.frames[path.frame].set_column(result, path.lanes & done, column, origin);
            }
            self.warp.paths[index] =
                Path { lanes: path.lanes & done, pc: path.pc + 1, state: State::Ready, ..path };
            if path.lanes & !done != 0 {
                self.warp.paths.push(Path { lanes: path.lanes & !done, ..path });
            }
        }
        Ok(Flow::Left)
    }

    fn order(&mut self, kind: CollectiveKind, group: Mask) {
        if !self.grid.options.checks {
            return;
        }
        if kind == CollectiveKind::Sync && group != self.warp.live {
            let knowledge = self.release(group);
            return self.warp.clock.learn(group, &knowledge);
        }
        if kind == CollectiveKind::Sync {
            self.warp.clock.floor = self.cluster.tick();
        }
        // A shuffle or vote does not order its threads' own accesses. But cooperative groups let
        // one lane acquire and tell the others by a shuffle, so what was acquired is passed on.
        self.warp.clock.share(group);
    }
}

impl Meeting {
    /// Sets the result and the predicate of each lane of a group.
    fn compute(&self, kind: CollectiveKind, group: Mask, results: &mut [Column; 2]) {
        let values = &self.values;
        let unwritten = || values.tainted & group;
        // The lanes whose predicate is known to be true, and those where it is known to be false.
        let votes = || {
            let holds = lanes::select(group, |lane| values.bits[lane] & 1 != 0);
            (holds & !unwritten(), group & !holds & !unwritten())
        };
        let vote = |holds: bool, is_settled: bool| {
            Value::computed(holds.into(), !is_settled && unwritten() != 0)
        };
        let matching = |lane: usize, bits: u64| {
            lanes::select(group, |other| (values.bits[other] ^ values.bits[lane]) & bits == 0)
        };
        let mut each_lane = |result: &dyn Fn(usize) -> [Value; 2]| {
            for lane in lanes::each(group) {
                let [value, predicate] = result(lane);
                results[0].put(lane, value);
                results[1].put(lane, predicate);
            }
        };
        let common = match kind {
            CollectiveKind::Sync => return,
            CollectiveKind::Shuffle(mode) => {
                for lane in lanes::each(group) {
                    let source = source_lane(mode, lane as u32, self.controls[lane]);
                    let from = source.map_or(lane, |source| source as usize);
                    // A lane that does not take part has no value to give.
                    let value =
                        if group >> from & 1 != 0 { values.get(from) } else { Value::UNWRITTEN };
                    results[0].put(lane, value);
                    results[1].bits[lane] = source.is_some().into();
                }
                return;
            }
            CollectiveKind::MatchAny(bits) => {
                return each_lane(&|lane| {
                    [Value::computed(matching(lane, bits).into(), unwritten() != 0); 2]
                });
            }
            CollectiveKind::Elect => {
                let leader = lanes::first(group);
                return each_lane(&|lane| {
                    [Value::of(leader as u64), Value::of((lane == leader).into())]
                });
            }
            CollectiveKind::MatchAll(bits) => {
                let are_alike = matching(lanes::first(group), bits) == group;
                [
                    Value::computed(if are_alike { group.into() } else { 0 }, unwritten() != 0),
                    vote(are_alike, false),
                ]
            }
            CollectiveKind::All => [vote(votes().1 == 0, votes().1 != 0); 2],
            CollectiveKind::Any => [vote(votes().0 != 0, votes().0 != 0); 2],
            CollectiveKind::Uniform => [vote(votes().0 == 0 || votes().1 == 0, false); 2],
            CollectiveKind::Ballot => {
                [Value { bits: votes().0.into(), unwritten: unwritten().into(), is_computed: true };
                    2]
            }
            CollectiveKind::Reduce(operation, of) => {
                let combine = arithmetic::atomic(operation, of, false);
                let all = lanes::each(group).map(|lane| values.get(lane).cut(4).bits);
                [Value::computed(
                    combine.and_then(|combine| all.reduce(combine)).unwrap_or(0),
                    unwritten() != 0,
                ); 2]
            }
        };
        each_lane(&|_| common);
    }
}

/// The lane that a shuffle reads. `None` if that is out of range, and the thread keeps its value.
#[inline]
fn source_lane(mode: Shuffle, lane: u32, [operand, clamp]: [u32; 2]) -> Option<u32> {
    let (operand, segment) = (operand % 32, (clamp >> 8) % 32);
    let edge = lane & segment | (clamp % 32) & !segment;
    let source = match mode {
        Shuffle::Up => return lane.checked_sub(operand).filter(|source| *source >= edge),
        Shuffle::Down => lane + operand,
        Shuffle::Butterfly => lane ^ operand,
        Shuffle::Index => lane & segment | operand & !segment,
    };
    (source <= edge).then_some(source)
}
