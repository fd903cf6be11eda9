//! Finds the addresses and conditions that are computed from `ld.global.nc`.
//!
//! ptxas may repeat such a load, so its value may differ between two uses if the memory changes.
//! This follows values forwards through registers, where the guards follow uses backwards.

use crate::bits::Bits;
use warpsmith_guards::subset::Function;
use warpsmith_guards::subset::function::{Base, Instruction, Kind, Operand, Statement};

pub fn unstable_reads(function: &Function) -> Vec<String> {
    let mut instructions: Vec<&Instruction> = Vec::new();
    for statement in &function.statements {
        if let Statement::Instruction(instruction) = statement {
            instructions.push(instruction);
        }
    }
    let mut unstable = Bits::none_of(function.registers.len());
    loop {
        let before = unstable.clone();
        for instruction in &instructions {
            let mut is_unstable = instruction.modifiers().any(|modifier| modifier == "nc");
            instruction.each_read(&mut |register| is_unstable |= unstable.has(register.index));
            if is_unstable {
                instruction.each_written(&mut |register| unstable.set(register.index, true));
            }
        }
        if unstable == before {
            break;
        }
    }

    let mut found = Vec::new();
    for instruction in instructions {
        let has_an_unstable_address = instruction.operands.iter().any(|operand| {
            matches!(operand, Operand::Address(Base::Register(base), _) if unstable.has(base.index))
        });
        let has_an_unstable_condition = instruction.kind != Kind::Computes
            && instruction
                .condition
                .is_some_and(|condition| unstable.has(condition.predicate.index));
        if has_an_unstable_address || has_an_unstable_condition {
            found.push(format!("`{instruction}` reads the value of a noncoherent load"));
        }
    }
    found
}
