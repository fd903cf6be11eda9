//! Gives each register of a function its slot in a frame.
//!
//! nvcc makes a new register for nearly every value. A slot takes 256 bytes in every warp, so the
//! registers that live within one basic block share slots.

use super::instruction::{CARRY, Slot};
use warpsmith_code::ptx::syntax::{Base, Body, Operand, Register, Statement, stem_of};

pub(super) struct Slots {
    /// The slots of each register's low and high 64 bits, once it has been mentioned.
    of_register: Vec<[Option<Slot>; 2]>,
    /// For each statement, the registers that no later one needs.
    ending: Vec<Vec<usize>>,
    lives: Vec<Option<Life>>,
    temporaries: Vec<Slot>,
    free: Vec<Slot>,
    pub count: u32,
}

#[derive(Clone, Copy)]
struct Life {
    block: usize,
    last: usize,
    is_short: bool,
    mentions: usize,
}

impl Slots {
    pub fn of(body: &Body) -> Self {
        let mut lives: Vec<Option<Life>> = vec![None; body.registers.len()];
        let mut block = 0;
        for (index, statement) in body.statements.iter().enumerate() {
            let Statement::Instruction(instruction) = statement else {
                block += usize::from(matches!(statement, Statement::Label(_)));
                continue;
            };
            let mut mention = |register: Register, is_set: bool| {
                let first = Life { block, last: index, is_short: is_set, mentions: 0 };
                let life = lives[register.index].get_or_insert(first);
                life.is_short &= life.block == block;
                life.last = index;
                life.mentions += 1;
            };
            if let Some(condition) = instruction.condition {
                mention(condition.predicate, false);
            }
            // The sources come first, so a register that is read where it is set stays long-lived.
            for (place, operand) in instruction.operands.iter().enumerate().rev() {
                let is_result = place == 0 && is_plain(operand) && has_result(instruction.opcode);
                let is_set = is_result && instruction.condition.is_none();
                each_register(operand, &mut |register| mention(register, is_set));
            }
        }
        let mut ending = vec![Vec::new(); body.statements.len()];
        for (register, life) in lives.iter().enumerate() {
            if let Some(Life { last, is_short: true, .. }) = life {
                ending[*last].push(register);
            }
        }
        Self {
            of_register: vec![[None; 2]; lives.len()],
            ending,
            lives,
            temporaries: Vec::new(),
            free: Vec::new(),
            count: CARRY + 1,
        }
    }

    /// The slot of a register's low half (0) or high half (1).
    pub fn get(&mut self, register: Register, half: usize) -> Slot {
        if let Some(slot) = self.of_register[register.index][half] {
            return slot;
        }
        let slot = self.take(self.lives[register.index].is_some_and(|life| life.is_short));
        self.of_register[register.index][half] = Some(slot);
        slot
    }

    /// A slot that no register has, and that starts as 0 in every lane.
    pub fn lasting(&mut self) -> Slot {
        self.take(false)
    }

    /// Whether any other operand of the function names a register of this one.
    pub fn is_used_elsewhere(&self, operand: &Operand) -> bool {
        let mut is_used = false;
        each_register(operand, &mut |register| {
            is_used |= self.lives[register.index].is_some_and(|life| life.mentions > 1);
        });
        is_used
    }

    /// A slot that lasts until the end of the current statement.
    pub fn temporary(&mut self) -> Slot {
        let slot = self.take(true);
        self.temporaries.push(slot);
        slot
    }

    pub fn end_statement(&mut self, index: usize) {
        self.free.append(&mut self.temporaries);
        for &register in &self.ending[index] {
            self.free.extend(self.of_register[register].into_iter().flatten());
        }
    }

    fn take(&mut self, may_share: bool) -> Slot {
        if may_share && let Some(slot) = self.free.pop() {
            return slot;
        }
        self.count += 1;
        self.count - 1
    }
}

/// Whether an instruction writes its first operand, if that is a register, without reading it.
pub(super) fn has_result(opcode: &str) -> bool {
    let reads_it =
        matches!(stem_of(opcode), "bar" | "barrier" | "brx" | "call" | "stackrestore" | "wgmma");
    !reads_it
}

fn is_plain(operand: &Operand) -> bool {
    use warpsmith_code::ptx::syntax::Joining::{Pair, Vector};
    matches!(operand, Operand::Register(_) | Operand::Several(Vector | Pair, _))
}

pub(super) fn each_register(operand: &Operand, visit: &mut dyn FnMut(Register)) {
    match operand {
        Operand::Register(register)
        | Operand::Negated(register)
        | Operand::Selected { register, .. }
        | Operand::Sum(Base::Register(register), _)
        | Operand::Address(Base::Register(register), _) => visit(*register),
        Operand::Several(_, parts) => parts.iter().for_each(|part| each_register(part, visit)),
        _ => {}
    }
}
