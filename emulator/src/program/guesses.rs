//! Finds the loads that only give a compare-and-swap loop its first guess.
//!
//! CUDA's own recipe for a custom atomic starts with a plain load, while other threads swap the
//! same word. By the letter that is a race, but a stale guess only costs one more iteration.

use super::slots::each_register;
use rustc_hash::{FxHashMap, FxHashSet};
use warpsmith_code::ptx::syntax::{Body, Instruction, Operand, Statement, stem_of};

/// The registers whose value may reach the expected value of an `atom.cas` unchanged.
pub(super) fn registers(body: &Body) -> FxHashSet<usize> {
    let mut pending = Vec::new();
    let mut copied_from: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
    for statement in &body.statements {
        let Statement::Instruction(Instruction { opcode, operands, .. }) = statement else {
            continue;
        };
        match (stem_of(opcode), &operands[..]) {
            ("atom", [_, _, expected, _]) if opcode.contains(".cas") => {
                each_register(expected, &mut |register| pending.push(register.index));
            }
            ("mov" | "cvt" | "selp", [Operand::Register(to), sources @ ..]) => {
                let list = copied_from.entry(to.index).or_default();
                for source in sources {
                    each_register(source, &mut |register| list.push(register.index));
                }
            }
            _ => {}
        }
    }
    let mut found = FxHashSet::default();
    while let Some(register) = pending.pop() {
        if found.insert(register) {
            pending.extend(copied_from.remove(&register).unwrap_or_default());
        }
    }
    found
}
