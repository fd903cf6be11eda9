//! Calls, returns and exits, and the local variables of a call.

use super::state::{Flow, Result, Step};
use crate::finding::{Finding, Kind};
use crate::machine::frame::{Frame, Local};
use crate::machine::lanes::{self, Mask};
use crate::machine::warp::{BARRIERS, Path, State};
use crate::program::addresses::{self, LOCAL_TAGS};
use crate::program::instruction::{Action, Call, Callee, Destination, Parameter, Source};
use warpsmith_arch::Limits;

/// The most calls that a thread may be in at once.
const MOST_DEPTH: u32 = 1000;

impl Step<'_, '_, '_> {
    pub fn call(&mut self, call: &Call, active: Mask) -> Result<Flow> {
        match call.callee {
            Callee::System(which) => return self.system_call(which, call, active),
            Callee::Function(function) => self.enter(function, call, active)?,
            Callee::Pointer(pointer) => {
                let pointers = *self.written(pointer, active, "decides a call")?;
                for (pointer, lanes) in lanes::groups(active, |lane| pointers[lane]) {
                    let functions = &self.grid.code.functions;
                    let Some(function @ 1..) =
                        functions.iter().position(|each| each.address == pointer)
                    else {
                        let action = format!(
                            "called address {pointer:#x}, which is no function of its module,"
                        );
                        return Err(self.undefined(lanes::first(lanes), &action));
                    };
                    self.enter(function, call, lanes)?;
                }
            }
        }
        Ok(Flow::Left)
    }

    fn enter(&mut self, function: usize, call: &Call, lanes: Mask) -> Result<()> {
        let (code, lane) = (self.grid.code, lanes::first(lanes));
        let callee = &code.functions[function];
        let (results, parameters) =
            callee.locals[..callee.results + callee.parameters].split_at(callee.results);
        let fits = |given: &[Parameter],
                    declared: &[crate::program::instruction::LocalVariable]| {
            given.iter().map(|each| each.bytes).eq(declared.iter().map(|each| each.bytes))
        };
        if !fits(&call.arguments, parameters)
            || !call.results.is_empty() && !fits(&call.results, results)
        {
            return Err(self
                .undefined(lane, "called a function that has other parameters or another result"));
        }

        let mut frame = Frame::new(code, function, lanes, self.grid.options.checks);
        frame.caller = Some((self.path.frame, self.path.pc));
        frame.depth = self.frame().depth + 1;
        frame.first_local = self.frame().first_local + self.frame().locals.len() as u32;
        self.check_stack(lane, frame.depth, &frame.locals)?;
        for (argument, local) in call.arguments.iter().zip(&mut frame.locals[callee.results..]) {
            for lane in lanes::each(lanes) {
                let words = local.words(lane);
                let given = self.frame_mut().locals[argument.variable as usize].words(lane);
                words.copy_from_slice(&given[argument.offset as usize / 8..][..words.len()]);
            }
        }
        let frames = &mut self.warp.frames;
        let index = frames.iter().position(|frame| frame.lanes == 0).unwrap_or(frames.len());
        frames.splice(index..frames.len().min(index + 1), [frame]);
        self.warp.paths.push(Path { lanes, frame: index, pc: callee.start, state: State::Ready });
        Ok(())
    }

    /// Checks that a thread has room for more local variables, at this depth of calls.
    fn check_stack(&self, lane: usize, depth: u32, added: &[Local]) -> Result<()> {
        let frames = &self.warp.frames;
        let chain =
            std::iter::successors(Some(self.frame()), |frame| Some(&frames[frame.caller?.0]));
        let (mut count, mut bytes) = (0, 0);
        for local in chain.flat_map(|frame| &frame.locals).chain(added) {
            count += 1;
            bytes += u64::from(local.bytes[lane]);
        }
        if depth <= MOST_DEPTH && count <= LOCAL_TAGS && bytes <= Limits::STACK_PER_THREAD.into() {
            return Ok(());
        }
        let action = format!("was {depth} calls deep with {bytes} bytes of local memory");
        let limits =
            format!("the limits are {MOST_DEPTH} calls and {} bytes", Limits::STACK_PER_THREAD);
        let finding: Finding = *self.finding(Kind::OutOfBounds, "stack overflow", lane, &action);
        Err(Box::new(finding.detail(limits)))
    }

    pub fn return_from_call(&mut self, active: Mask) -> Flow {
        let Some((caller, pc)) = self.frame().caller else { return self.exit(active) };
        if let Action::Call(call) = &self.grid.code.instructions[pc as usize].action
            && let Ok([own, outer]) = self.warp.frames.get_disjoint_mut([self.path.frame, caller])
        {
            for (result, local) in call.results.iter().zip(&mut own.locals) {
                for lane in lanes::each(active) {
                    let words = local.words(lane);
                    let target = outer.locals[result.variable as usize].words(lane);
                    target[result.offset as usize / 8..][..words.len()].copy_from_slice(words);
                }
            }
        }
        self.warp.leave(self.path.frame, active);
        self.warp.paths.push(Path {
            lanes: active,
            frame: caller,
            pc: pc + 1,
            state: State::Ready,
        });
        // Recursion can run for long without a loop.
        self.must_pause |= self.cluster.steps >= self.last_step;
        Flow::Left
    }

    pub fn exit(&mut self, active: Mask) -> Flow {
        let mut next = Some(self.path.frame);
        while let Some(frame) = next {
            next = self.warp.frames[frame].caller.map(|(caller, _)| caller);
            self.warp.leave(frame, active);
        }
        self.warp.live &= !active;
        if self.warp.live == 0 {
            let block = &mut self.cluster.blocks[self.warp.rank];
            block.live_warps &= !(1 << self.warp.index);
            // PTX does not say whether other warps get these registers, so they may count on it.
            let registers = self.warp.registers.or(self.grid.kernel.registers_at_entry);
            block.spare_registers += registers.unwrap_or(0);
            self.warp.frames = Vec::new();
        }
        // The rest of the warp no longer waits for these lanes.
        self.warp.wake(State::AwaitsWarp);
        for number in 0..BARRIERS {
            self.count_warp_if_arrived(number);
        }
        Flow::Left
    }

    pub fn local_address(&mut self, result: Destination, variable: u32, offset: u32, active: Mask) {
        let start = addresses::local(self.frame().first_local + variable);
        self.set_all(result, active, start.wrapping_add_signed((offset as i32).into()));
    }

    pub fn allocate(&mut self, result: Destination, bytes: Source, active: Mask) -> Result<()> {
        let sizes = self.written(bytes, active, "decides the size of an `alloca`")?;
        let size = |lane: usize| {
            if active >> lane & 1 != 0 { sizes[lane].min(u32::MAX.into()) as u32 } else { 0 }
        };
        let local = Local::new(std::array::from_fn(size));
        for lane in lanes::each(active) {
            self.check_stack(lane, self.frame().depth, std::slice::from_ref(&local))?;
        }
        self.local_address(result, self.frame().locals.len() as u32, 0, active);
        self.frame_mut().locals.push(local);
        Ok(())
    }

    pub fn restore_stack(&mut self, saved: Source, active: Mask) -> Result<()> {
        let declared = self.grid.code.functions[self.frame().function].locals.len();
        for lane in lanes::each(active) {
            let kept = declared.max(self.number(saved, lane)? as usize);
            self.frame_mut().locals.iter_mut().skip(kept).for_each(|local| local.bytes[lane] = 0);
        }
        let locals = &mut self.frame_mut().locals;
        while locals.len() > declared
            && locals.pop_if(|last| last.bytes.iter().all(|bytes| *bytes == 0)).is_some()
        {}
        Ok(())
    }
}
