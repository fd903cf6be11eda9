//! Decodes the statements of one function into instructions.
//!
//! Each decoder returns `None` for a form that it does not know. The instruction then becomes
//! [`Action::Lacking`], and so does one that has a modifier which no decoder took.

mod accesses;
mod compute;
mod control;
mod copies;
mod images;
mod operands;
mod special;
mod speculation;
mod synchronization;
mod warpgroups;

use super::instruction::{Action, Function, Instruction, Pc};
use super::lines::{Origin, Tracker};
use super::linker::Linker;
use super::variables::InvalidPtx;
use super::{addresses, ranks};
use crate::modifiers::Modifiers;
use operands::Decoder;
use speculation::Speculations;
use warpgroups::Accumulators;
use warpsmith_code::ptx;
use warpsmith_code::ptx::syntax::{self, Operand, Statement};

/// The most instructions of a kernel with its callees. The record of an access has room for these.
const MOST_INSTRUCTIONS: usize = 1 << 24;
/// The most slots of one function. Each takes 256 bytes in every warp.
const MOST_SLOTS: u32 = 1 << 16;

/// Appends the function that is this item of the module to the linker's code.
pub(super) fn function(
    linker: &mut Linker,
    item: usize,
    origins: &mut Vec<Origin>,
) -> Result<(), InvalidPtx> {
    let module = linker.module;
    let name = module.items[item].name;
    let body = module.body(&module.items[item])?;
    let start = linker.code.instructions.len();
    let mut decoder = Decoder::new(linker, &module.items[item], &body);
    let mut labels = vec![0; body.labels];
    let speculations = Speculations::of(&body, &mut decoder);
    let accumulators = Accumulators::of(&body);
    let mut tracker = Tracker::default();
    let offset_of = |text: &str| text.as_ptr().addr() - module.text.as_ptr().addr();
    for (index, statement) in body.statements.iter().enumerate() {
        match statement {
            Statement::Label(label) => labels[label.0] = origins.len() as Pc,
            Statement::Location(location) => tracker.pass(*location),
            Statement::Instruction(instruction) => {
                speculations.record_before(index, &body, &mut decoder);
                decoder.pending = speculations.loads.get(&index).copied();
                decode(&mut decoder, instruction, &accumulators);
                (decoder.used_bytes, decoder.pending) = (None, None);
                let count = decoder.linker.code.instructions.len();
                origins.resize(count, tracker.origin(offset_of(instruction.opcode)));
            }
            Statement::Pragma(text) => {
                if let Some(mask) = text.trim_matches('"').strip_prefix("used_bytes_mask ") {
                    decoder.used_bytes = ptx::integer(mask.trim()).map(|mask| mask as u32);
                }
            }
            Statement::Callees(_) => {}
        }
        decoder.slots.end_statement(index);
    }
    // A function may end without `ret`.
    decoder.emit(Action::Return);
    origins.push(tracker.origin(offset_of(name)));

    let Decoder { slots, locals, results, parameters, .. } = decoder;
    for Instruction { action, .. } in &mut linker.code.instructions[start..] {
        let targets = match action {
            Action::Branch(target) => std::slice::from_mut(target),
            Action::BranchIndexed(_, targets) => targets,
            _ => continue,
        };
        targets.iter_mut().for_each(|target| *target = labels[*target as usize]);
    }
    for moved in ranks::assign(&mut linker.code.instructions, start) {
        origins.push(origins[moved]);
    }
    if origins.len() > MOST_INSTRUCTIONS || slots.count > MOST_SLOTS {
        return Err(InvalidPtx(format!(
            "{name} is too large: the emulator takes {MOST_INSTRUCTIONS} instructions, and \
             {MOST_SLOTS} registers that live beyond a basic block"
        )));
    }
    let (address, start, slots) = (addresses::function(item), start as Pc, slots.count);
    linker.code.functions.push(Function { address, start, slots, locals, results, parameters });
    Ok(())
}

fn decode<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    instruction: &syntax::Instruction<'a>,
    accumulators: &Accumulators,
) {
    let mut modifiers = Modifiers::of(instruction.opcode);
    let action = match action(decoder, instruction.opcode, &mut modifiers, &instruction.operands) {
        Some(action) if modifiers.are_all_taken() => action,
        _ => Action::Lacking(decoder.lacking_name.take().unwrap_or(instruction.opcode).into()),
    };
    let condition = instruction
        .condition
        .map(|condition| (decoder.slots.get(condition.predicate, 0), condition.is_negated));
    if let Some(check) = accumulators.check(decoder, instruction) {
        decoder.emit_if(condition, check);
    }
    decoder.emit_if(condition, action);
}

fn action<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    opcode: &str,
    modifiers: &mut Modifiers,
    operands: &[Operand<'a>],
) -> Option<Action> {
    let is_matrix_access = opcode.starts_with("wmma.load") || opcode.starts_with("wmma.store");
    let stem = modifiers.stem;
    match stem {
        "st" | "red" if modifiers.take("async") => {
            copies::remote_store(decoder, modifiers, operands)
        }
        "ld" | "ldu" => accesses::load(decoder, modifiers, operands),
        "st" => accesses::store(decoder, modifiers, operands),
        "atom" | "red" => {
            Some(Action::Atomic(Box::new(accesses::atomic(decoder, modifiers, operands)?)))
        }
        "ldmatrix" | "stmatrix" => accesses::matrix(decoder, opcode, modifiers, operands),
        "wmma" if is_matrix_access => accesses::matrix(decoder, opcode, modifiers, operands),
        "cvta" | "isspacep" | "mapa" | "getctarank" => {
            compute::address(decoder, modifiers, operands)
        }
        "cp" => copies::copy(decoder, modifiers, operands),
        "bra" | "brx" | "call" | "ret" | "exit" | "trap" | "brkpt" | "alloca" | "stacksave"
        | "stackrestore" => control::decode(decoder, modifiers, operands),
        "bar" | "barrier" => synchronization::barrier(decoder, modifiers, operands),
        "membar" | "fence" => synchronization::fence(modifiers),
        "mbarrier" => synchronization::mbarrier(decoder, modifiers, operands),
        "shfl" | "vote" | "match" | "redux" | "elect" | "activemask" => {
            synchronization::collective(decoder, modifiers, operands)
        }
        "tex" | "tld4" | "txq" | "suld" | "sust" | "suq" => {
            images::decode(decoder, modifiers, operands)
        }
        "wgmma" | "setmaxnreg" => warpgroups::decode(decoder, opcode, modifiers, operands),
        // These steer caches or timing. Kernels run one after the other here, so
        // `griddepcontrol` has nothing to wait for.
        "prefetch" | "prefetchu" | "applypriority" | "nanosleep" | "pmevent" | "griddepcontrol" => {
            modifiers.take_all();
            Some(Action::Nothing)
        }
        "createpolicy" => {
            modifiers.take_all();
            compute::decode(decoder, "mov.b64", &[operands.first()?.clone(), Operand::Integer(0)])
        }
        _ => {
            // The operation's own decoder sees the whole opcode, and refuses what it does not know.
            modifiers.take_all();
            compute::decode(decoder, opcode, operands)
        }
    }
}
