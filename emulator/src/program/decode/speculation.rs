//! Finds the loads that the compiler has moved out of an `if`.
//!
//! nvcc turns `if (threadIdx.x == 0) sum += carry` into a load by every thread and a select, since
//! loading a variable cannot fault. Only the threads that select the value have read it in the
//! source, so only they can race.

use super::operands::Decoder;
use crate::program::addresses::Space;
use crate::program::instruction::{Access, Action, Instruction, Scope, Source};
use crate::program::slots::{Slots, each_register};
use warpsmith_code::ptx::syntax::{self, Operand, Register, Statement, stem_of};

/// How many statements after a load its select may come. Many of them are `.loc` directives.
const FARTHEST: usize = 48;
/// The instructions that may lie between the two. None of them orders anything.
#[rustfmt::skip]
const HARMLESS: [&str; 20] = [
    "ld", "mov", "cvt", "cvta", "add", "sub", "mul", "mad", "fma", "min", "max", "neg", "and", "or",
    "xor", "not", "shl", "shr", "setp", "selp",
];

/// A load whose value matters only where a predicate is as `wanted` at a later statement.
pub(super) struct Speculation {
    pub statement: usize,
    access: Access,
    predicate: Register,
    wanted: bool,
}

impl Speculation {
    /// Looks at the statement that was just decoded, and marks its load if that is speculative.
    pub fn of(decoder: &mut Decoder, statements: &[Statement], index: usize) -> Option<Self> {
        let Instruction { condition: None, action: Action::Load(access, _), .. } =
            decoder.linker.code.instructions.last_mut()?
        else {
            return None;
        };
        let is_of_variable = matches!(access.address.base, Source::Constant(_))
            && matches!(access.address.space, Space::Shared | Space::Global);
        if !is_of_variable || access.scope != Scope::None {
            return None;
        }
        let (distance, predicate, wanted) = select(&statements[index..], &decoder.slots)?;
        let found = Self { statement: index + distance, access: *access, predicate, wanted };
        access.is_speculative = true;
        Some(found)
    }

    /// Emits the instruction that records the load for the threads which use it.
    pub fn emit(self, decoder: &mut Decoder) {
        let predicate = decoder.slots.get(self.predicate, 0);
        decoder.emit(Action::LoadCounts(self.access, predicate, self.wanted));
    }
}

/// Follows the result of the first statement, as long as each value has one use, to a select.
fn select(statements: &[Statement], slots: &Slots) -> Option<(usize, Register, bool)> {
    let mut followed = None;
    for (distance, statement) in statements.iter().enumerate().take(FARTHEST) {
        let (stem, operands) = match statement {
            Statement::Instruction(syntax::Instruction { condition: None, opcode, operands }) => {
                (stem_of(opcode), &operands[..])
            }
            Statement::Location(_) | Statement::Pragma(_) => continue,
            _ => return None,
        };
        let (result, sources) = operands.split_first().filter(|_| HARMLESS.contains(&stem))?;
        if let Some(followed) = followed {
            let mut is_source = false;
            for source in sources {
                each_register(source, &mut |register| is_source |= register == followed);
            }
            if !is_source {
                continue;
            }
            let value = Operand::Register(followed);
            match (stem, sources) {
                ("ld", _) => return None,
                ("selp", [first, _, Operand::Register(predicate)]) if *predicate != followed => {
                    return Some((distance, *predicate, *first == value));
                }
                ("and" | "or", [Operand::Register(a), Operand::Register(b)])
                    if followed.of == syntax::Type::PREDICATE =>
                {
                    return Some((distance, if *a == followed { *b } else { *a }, stem == "and"));
                }
                _ => {}
            }
        }
        let Operand::Register(result) = *result else { return None };
        if slots.mentions(result) != 2 {
            return None;
        }
        followed = Some(result);
    }
    None
}
