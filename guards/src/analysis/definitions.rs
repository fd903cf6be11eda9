//! Finds the *definitions* of each register, which are the statements that write it, and the
//! registers that may be read uninitialized.
//!
//! ptxas may give an uninitialized register one value in a check and another in its access, so
//! missing such a register would be a hole. The test errs on the safe side: a read counts as
//! initialized only if the register's first unconditional definition dominates it.

use super::control_flow::ControlFlowGraph;
use crate::subset::function::{Function, Register};

pub struct Definitions {
    /// For each register, the indices of the reachable statements that write it, in ascending
    /// order.
    statements: Vec<Vec<usize>>,
    /// The registers that may be read before any write. The twin starts by zeroing them.
    pub uninitialized: Vec<Register>,
    is_uninitialized: Vec<bool>,
}

impl Definitions {
    pub fn of(function: &Function, cfg: &ControlFlowGraph) -> Self {
        let count = function.registers.len();
        let mut statements: Vec<Vec<usize>> = vec![Vec::new(); count];
        let mut uninitialized = Vec::new();
        let mut is_uninitialized = vec![false; count];
        // For each register, the first block so far that writes it unconditionally.
        let mut first_writers: Vec<Option<usize>> = vec![None; count];
        for &block in &cfg.reverse_postorder {
            for at in cfg.blocks[block].clone() {
                let Some(instruction) = function.instruction(at) else { continue };
                instruction.each_read(&mut |register| {
                    let is_written = match first_writers[register.index] {
                        Some(writer) => writer == block || cfg.dominates(writer, block),
                        None => false,
                    };
                    if !is_written && !is_uninitialized[register.index] {
                        is_uninitialized[register.index] = true;
                        uninitialized.push(register);
                    }
                });
                instruction.each_written(&mut |register| {
                    let known = &mut statements[register.index];
                    match known.last() {
                        Some(last) if *last > at => known.insert(count_before(known, at), at),
                        _ => known.push(at),
                    }
                    if instruction.condition.is_none() && first_writers[register.index].is_none() {
                        first_writers[register.index] = Some(block);
                    }
                });
            }
        }
        Self { statements, uninitialized, is_uninitialized }
    }

    /// A register's only definition, if that dominates every read, as in SSA form.
    pub fn unique(&self, register: Register) -> Option<usize> {
        match self.statements[register.index][..] {
            [only] if !self.is_uninitialized[register.index] => Some(only),
            _ => None,
        }
    }

    pub fn all(&self, register: Register) -> &[usize] {
        &self.statements[register.index]
    }

    /// A register's last definition among the statements `start..end`.
    pub fn last_within(&self, register: Register, start: usize, end: usize) -> Option<usize> {
        let last = match self.statements[register.index][..] {
            [only] => only,
            ref all => all[count_before(all, end).checked_sub(1)?],
        };
        if start <= last && last < end { Some(last) } else { None }
    }
}

fn count_before(ascending: &[usize], end: usize) -> usize {
    ascending.partition_point(|at| *at < end)
}
