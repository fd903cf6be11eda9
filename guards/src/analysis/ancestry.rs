//! Finds which of some marked instructions each register may be computed from.
//!
//! Unlike `provenance`, this follows a value through any arithmetic, such as the shifts and masks
//! that make a matrix descriptor. The result only chooses among checks that are all sound.

use super::provenance::RegionSet;
use crate::subset::function::{Function, Instruction, Kind, Type};

/// For each register, the union of the marks of all instructions that its value may come from.
pub fn of<'a>(
    function: &Function<'a>,
    mark_of: &dyn Fn(&Instruction<'a>) -> RegionSet,
) -> Vec<RegionSet> {
    let mut marks: Vec<RegionSet> = vec![0; function.registers.len()];
    // Each edge leads from an input to a result. A comparison passes no address on.
    let mut users = vec![Vec::new(); function.registers.len()];
    let mut changed = Vec::new();
    for instruction in function.instructions() {
        if instruction.kind != Kind::Computes && instruction.stem() != "shfl" {
            continue;
        }
        let mark = mark_of(instruction);
        instruction.each_written(&mut |result| {
            if result.of != Type::PREDICATE {
                instruction.each_read(&mut |input| users[input.index].push(result.index));
                marks[result.index] |= mark;
                changed.push(result.index);
            }
        });
    }
    while let Some(input) = changed.pop() {
        for &result in &users[input] {
            if marks[input] & !marks[result] != 0 {
                marks[result] |= marks[input];
                changed.push(result);
            }
        }
    }
    marks
}
