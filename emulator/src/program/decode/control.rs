//! Decodes branches, calls and the instructions on the stack.

use super::operands::Decoder;
use crate::modifiers::Modifiers;
use crate::program::instruction::{Action, Call, Callee, Pc, SystemCall};
use warpsmith_code::ptx::syntax::{Joining, Operand};

/// A branch gets the number of its label, which the caller replaces once all labels are placed.
pub(super) fn decode<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    modifiers: &mut Modifiers,
    operands: &[Operand<'a>],
) -> Option<Action> {
    modifiers.take("uni");
    if matches!(modifiers.stem, "alloca" | "stacksave" | "stackrestore") {
        modifiers.one_of(&["u32", "u64"])?;
    }
    Some(match (modifiers.stem, operands) {
        ("bra", [Operand::Label(label)]) => Action::Branch(label.0 as Pc),
        ("brx", [index, Operand::Targets(labels)]) if modifiers.take("idx") => {
            let targets = labels.iter().map(|label| label.0 as Pc).collect();
            Action::BranchIndexed(decoder.source(index)?, targets)
        }
        ("call", _) => Action::Call(Box::new(call(decoder, operands)?)),
        ("ret", []) => Action::Return,
        ("exit", []) => Action::Exit,
        ("trap" | "brkpt", []) => Action::Trap,
        // Each local variable is aligned to more than any kernel asks for.
        ("alloca", [result, bytes, ..]) => {
            Action::Allocate(decoder.destination(result)?, decoder.source(bytes)?)
        }
        ("stacksave", [result]) => Action::SaveStack(decoder.destination(result)?),
        ("stackrestore", [saved]) => Action::RestoreStack(decoder.source(saved)?),
        _ => return None,
    })
}

fn call<'a>(decoder: &mut Decoder<'_, '_, 'a>, operands: &[Operand<'a>]) -> Option<Call> {
    let (results, rest) = match operands {
        [Operand::Several(Joining::List, results), rest @ ..] => (&results[..], rest),
        _ => (&[][..], operands),
    };
    let arguments = match rest.get(1) {
        Some(Operand::Several(Joining::List, arguments)) => &arguments[..],
        _ => &[],
    };
    let callee = match *rest.first()? {
        Operand::Function(name) => {
            let module = decoder.linker.module;
            let item = module.index_of(name.as_bytes())?;
            match (name, results.len(), arguments.len()) {
                _ if module.items[item].is_kernel() => return None,
                _ if module.items[item].has_code() => {
                    Callee::Function(decoder.linker.function(item))
                }
                ("vprintf", 0 | 1, 2) => Callee::System(SystemCall::Printf),
                ("__assertfail", 0, 5) => Callee::System(SystemCall::Assert),
                ("malloc", 1, 1) => Callee::System(SystemCall::Malloc),
                ("free", 0, 1) => Callee::System(SystemCall::Free),
                _ => return decoder.lacks(name),
            }
        }
        ref pointer => {
            decoder.linker.allow_calls_through_pointers();
            Callee::Pointer(decoder.source(pointer)?)
        }
    };
    let (arguments, results) =
        (decoder.parameter_list(arguments)?, decoder.parameter_list(results)?);
    Some(Call { callee, arguments, results })
}
