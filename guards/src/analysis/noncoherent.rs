//! Drops `.nc` from each load whose value matters to the guards, or to a launch that works in
//! place.
//!
//! `ld.global.nc` claims that its memory does not change during the kernel, and PTX's memory model
//! does not cover it. So ptxas may make the load later than it is written, or make it again. The
//! claim is false if a launch passes one buffer for two `__restrict__` parameters, or if a kernel
//! uses `__ldg` on a buffer that it writes. A check and its access could then see two different
//! indices, which would be a hole. A plain load needs no such care: the memory model gives it one
//! value even in a data race.
//!
//! A load keeps `.nc` only if both of these hold:
//!
//! - **Its value is plain data.** It goes only through arithmetic, shuffles and matrix products
//!   into stores. Every other use is *critical*, so an unknown instruction is on the safe side.
//!   ptxas may hand a stored value straight to a later load, so a store is critical too if a load
//!   of a critical value may follow it in the same state space.
//! - **No write to global memory comes between the load and the last use of its value.** The checks
//!   split basic blocks, and ptxas could otherwise sink the load to the block that uses it, past a
//!   store to the same element. This rule only keeps results right, and the promise does not rest
//!   on it.
//!
//! What remains is the case in which `.nc` gains time: ptxas may start such a load ahead of the
//! stores that come before it. A load that loses `.nc` is moved ahead of those stores here instead,
//! as far as its own basic block allows. That trusts the claim for the kernel's results, as ptxas
//! does, but not for its bounds: the move comes before every analysis and check.

use crate::subset::function::{
    Function, Instruction, Kind, Operand, Register, Space, Statement, each_register,
};

/// The most statements that a load is moved across. Each move makes its value need a register for
/// longer.
const MOST_PASSED: usize = 64;

/// Makes every load of a function a plain one.
pub fn drop_from_all(function: &mut Function) {
    for statement in &mut function.statements {
        if let Statement::Instruction(instruction) = statement {
            make_coherent(instruction);
        }
    }
}

pub fn keep_only_for_plain_data(kernel: &mut Function) {
    if !kernel.instructions().any(is_noncoherent) {
        return;
    }
    let loop_ends = loop_ends(kernel);
    let uses = Uses::of(kernel, &loop_ends);
    // The next statement that writes to global memory, or that starts a loop which does.
    let (mut next_write, mut limit) = (usize::MAX, usize::MAX);
    let mut made_coherent = Vec::new();
    for (at, statement) in kernel.statements.iter_mut().enumerate().rev() {
        let Statement::Instruction(instruction) = statement else {
            if next_write <= loop_ends[at] {
                limit = at;
            }
            continue;
        };
        if is_noncoherent(instruction)
            && uses.last_use_of_results(instruction) > limit.min(CRITICAL - 1)
        {
            make_coherent(instruction);
            made_coherent.push(at);
        }
        if may_write_global_memory(instruction) {
            (next_write, limit) = (at, at);
        }
    }
    for &at in made_coherent.iter().rev() {
        move_ahead_of_stores(&mut kernel.statements[at.saturating_sub(MOST_PASSED)..=at]);
    }
}

/// Moves the last statement, which is a load, before the earliest store to global memory that it can
/// pass. Otherwise a row of loads and stores would wait for memory once for each load.
fn move_ahead_of_stores(statements: &mut [Statement]) {
    let [earlier @ .., Statement::Instruction(load)] = &*statements else { return };
    let mut registers = Vec::new();
    load.each_read(&mut |read| registers.push(read));
    let inputs = registers.len();
    load.each_written(&mut |result| registers.push(result));
    let mut place = earlier.len();
    for (at, statement) in earlier.iter().enumerate().rev() {
        let Statement::Instruction(other) = statement else { break };
        let mut conflicts = other.kind != Kind::Computes && !matches!(other.stem(), "ld" | "st");
        other.each_written(&mut |written| conflicts |= registers.contains(&written));
        other.each_read(&mut |read| conflicts |= registers[inputs..].contains(&read));
        if conflicts {
            break;
        }
        if may_write_global_memory(other) {
            place = at;
        }
    }
    statements[place..].rotate_right(1);
}

/// For each register, whether its value may be critical.
pub fn critical_registers(kernel: &Function) -> Vec<bool> {
    let uses = Uses::of(kernel, &loop_ends(kernel));
    uses.last_use.iter().map(|last| *last == CRITICAL).collect()
}

/// The last use of a critical value, which comes after all statements.
const CRITICAL: usize = usize::MAX;

/// How long each value is needed. The numbers only ever rise, so the analysis ends.
struct Uses {
    /// For each register, the last statement that uses it or a value that is computed from it.
    last_use: Vec<usize>,
    /// For each state space, the last statement that a load of a critical value may follow.
    critical_loads: Vec<(Space, usize)>,
    has_changed: bool,
}

impl Uses {
    fn of(kernel: &Function, loop_ends: &[usize]) -> Self {
        // For each statement, the last one from which the thread may come to it.
        let mut reached_from = Vec::from_iter(0..loop_ends.len());
        let mut start = 0;
        while start < loop_ends.len() {
            let (mut at, mut end) = (start, start);
            while at <= end {
                end = end.max(loop_ends[at]);
                at += 1;
            }
            reached_from[start..=end].fill(end);
            start = end + 1;
        }
        let last_use = vec![0; kernel.registers.len()];
        let mut uses = Self { last_use, critical_loads: Vec::new(), has_changed: true };
        while std::mem::take(&mut uses.has_changed) {
            for at in (0..kernel.statements.len()).rev() {
                if let Some(instruction) = kernel.instruction(at) {
                    uses.propagate(instruction, at, reached_from[at]);
                }
            }
        }
        uses
    }

    /// Passes what is known of an instruction's results on to its inputs.
    fn propagate(&mut self, instruction: &Instruction, at: usize, reached_from: usize) {
        let of_results = self.last_use_of_results(instruction);
        let is_arithmetic = instruction.kind == Kind::Computes;
        // A called function may load anything, and do anything with it.
        let loads = matches!(instruction.kind, Kind::Accesses { .. }) && of_results == CRITICAL;
        if loads || instruction.kind == Kind::Calls {
            self.note_critical_load(space_of(instruction), reached_from);
        }
        let as_data = of_results.max(at);
        // The carry flag is a result that no operand shows.
        if is_arithmetic && !instruction.opcode.contains(".cc") {
            return instruction.each_read(&mut |register| self.extend(register, as_data));
        }
        let data = match instruction.stem() {
            "mma" => 0..instruction.operands.len(),
            "shfl" => 1..2,
            "st" if !self.may_be_loaded(space_of(instruction), at) => 1..2,
            _ => 0..0,
        };
        let first_input = usize::from(instruction.has_result());
        for (index, operand) in instruction.operands.iter().enumerate().skip(first_input) {
            let is_data = data.contains(&index) && !matches!(operand, Operand::Address(..));
            let until = if is_data { as_data } else { CRITICAL };
            each_register(std::slice::from_ref(operand), &mut |read| self.extend(read, until));
        }
        if let Some(condition) = instruction.condition {
            self.extend(condition.predicate, CRITICAL);
        }
    }

    fn extend(&mut self, register: Register, until: usize) {
        if self.last_use[register.index] < until {
            self.last_use[register.index] = until;
            self.has_changed = true;
        }
    }

    fn last_use_of_results(&self, instruction: &Instruction) -> usize {
        let mut last = 0;
        instruction.each_written(&mut |result| last = last.max(self.last_use[result.index]));
        last
    }

    fn note_critical_load(&mut self, space: Space, reached_from: usize) {
        if !self.critical_loads.iter().any(|(own, last)| *own == space && *last >= reached_from) {
            self.critical_loads.retain(|(own, _)| *own != space);
            self.critical_loads.push((space, reached_from));
            self.has_changed = true;
        }
    }

    /// Whether what the statement `at` stores may come back as a critical value.
    fn may_be_loaded(&self, stored: Space, at: usize) -> bool {
        self.critical_loads.iter().any(|&(loaded, last)| {
            at <= last && (loaded == stored || loaded == Space::Generic || stored == Space::Generic)
        })
    }
}

/// For each statement, the last branch that leads back to it, or else 0.
fn loop_ends(kernel: &Function) -> Vec<usize> {
    let mut ends = vec![0; kernel.statements.len()];
    let mut places = vec![None; kernel.labels];
    for (at, statement) in kernel.statements.iter().enumerate() {
        if let Statement::Label(label) = statement {
            places[label.0] = Some(at);
        } else if let Statement::Instruction(instruction) = statement
            && let Some(label) = instruction.target()
            && let Some(start) = places[label.0]
        {
            ends[start] = at;
        }
    }
    ends
}

/// The state space of a plain load or store. Any other instruction counts as generic, which reaches
/// all spaces.
fn space_of(instruction: &Instruction) -> Space {
    if !matches!(instruction.stem(), "ld" | "st" | "atom" | "red") {
        return Space::Generic;
    }
    // A cluster's shared memory includes the block's own.
    let named = |modifier: &str| Space::named(modifier.split("::").next()?);
    instruction.modifiers().find_map(named).unwrap_or(Space::Generic)
}

fn may_write_global_memory(instruction: &Instruction) -> bool {
    let writes = matches!(instruction.stem(), "st" | "atom" | "red" | "call")
        || instruction.opcode.starts_with("wmma.store");
    writes && matches!(space_of(instruction), Space::Global | Space::Generic)
}

fn is_noncoherent(instruction: &Instruction) -> bool {
    instruction.stem() == "ld" && instruction.modifiers().any(|modifier| modifier == "nc")
}

fn make_coherent(instruction: &mut Instruction) {
    if is_noncoherent(instruction) {
        instruction.opcode = instruction.opcode.replace(".nc", "").into();
    }
}
