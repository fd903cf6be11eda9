//! Recognising an atomic on one or two bytes.
//!
//! libcu++ and hand-written code alike round the address down, and work on the whole word that holds
//! the value. At the end of a buffer that word is partly out of bounds, although the kernel is right.
//!
//! A wrong answer here lets nothing through: it only chooses between two kinds of check.

use super::definitions::Definitions;
use crate::syntax::accesses::{Access, Extent};
use crate::syntax::arithmetic::{Arithmetic, Operation};
use crate::syntax::model::{Base, Function, Instruction, Operand, Register};

/// The most copies and conversions between the rounding and the access.
const MOST_STEPS: usize = 8;

/// Whether an access is of such a word, and of a kind whose changed bytes are known ahead.
pub fn applies(
    instruction: &Instruction,
    access: &Access,
    function: &Function,
    definitions: &Definitions,
) -> bool {
    let (Base::Register(address), 0, Extent::Aligned(bytes @ (2 | 4))) =
        (access.base, access.offset, access.extent)
    else {
        return false;
    };
    let is_bitwise =
        || instruction.modifiers().any(|modifier| matches!(modifier, "cas" | "and" | "or" | "xor"));
    let is_known = match (instruction.stem(), &instruction.operands[..]) {
        ("ld", [Operand::Register(result), ..]) => result.of.bits() == 8 * bytes,
        ("atom", [Operand::Register(result), _, _, ..]) => {
            result.of.bits() == 8 * bytes && is_bitwise()
        }
        ("red", [_, _, ..]) => is_bitwise(),
        _ => false,
    };
    let definition =
        |register: Register| Arithmetic::of(function.instruction(definitions.only(register)?)?);
    is_known
        && instruction.condition.is_none()
        && instruction.used_bytes.is_none()
        && is_rounded_down(address, &definition)
}

/// Whether it is `pointer & -4` or `pointer - (pointer & 3)`, or the like for other alignments.
fn is_rounded_down<'i, 'a: 'i>(
    mut address: Register,
    definition: &dyn Fn(Register) -> Option<Arithmetic<'i, 'a>>,
) -> bool {
    let mask = |made: &Arithmetic| made.literal(1).filter(|_| made.operation == Operation::And);
    for _ in 0..MOST_STEPS {
        let Some(made) = definition(address) else { break };
        match (made.operation, made.register(0)) {
            (Operation::And, _) => return matches!(mask(&made), Some(-4..=-2)),
            (Operation::Subtract, _) => {
                let low_bits = made.register(1).and_then(definition);
                return matches!(low_bits.as_ref().and_then(mask), Some(1..=3));
            }
            (Operation::Move | Operation::ToGeneric(_) | Operation::FromGeneric(_), Some(from)) => {
                address = from
            }
            _ => break,
        }
    }
    false
}
