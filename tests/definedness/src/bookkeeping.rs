//! Finds the registers with which the guards read their own tables in local memory.
//!
//! A load through such a register reads no variable of the kernel, so those may still be unwritten.

use crate::bits::Bits;
use warpsmith_guards::subset::Function;
use warpsmith_guards::subset::function::{Base, Kind, Operand, Statement, Symbol};

/// The table of regions, which must be fully written before any such load or any call.
pub const TABLE: &str = "$guard_regions";
/// The array in which failed checks describe themselves. It only decides the text of a message.
pub const SUSPECTS: &str = "$guard_suspects";
/// The start of the name of each parameter that points into a caller's table.
const LINK: &str = "$guard_link";

pub fn registers(function: &Function) -> Bits {
    let mut found = Bits::none_of(function.registers.len());
    let name = |index: usize| function.variables[index].name;
    loop {
        let before = found.clone();
        for statement in &function.statements {
            let Statement::Instruction(instruction) = statement else { continue };
            let is_a_source = |operand: &Operand| match *operand {
                Operand::Symbol(Symbol::Own(index)) => [TABLE, SUSPECTS].contains(&name(index)),
                Operand::Address(Base::Symbol(Symbol::Own(index)), _) => {
                    name(index).starts_with(LINK)
                }
                Operand::Register(input) => {
                    instruction.kind == Kind::Computes
                        && input.of.bits() == 32
                        && found.has(input.index)
                }
                _ => false,
            };
            if instruction.results_and_inputs().1.iter().any(is_a_source) {
                instruction.each_written(&mut |register| found.set(register.index, true));
            }
        }
        if found == before {
            return found;
        }
    }
}
