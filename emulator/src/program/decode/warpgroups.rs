//! Decodes `wgmma` and `setmaxnreg`, which the four warps of a warpgroup run together.

use super::operands::Decoder;
use crate::matrix;
use crate::modifiers::Modifiers;
use crate::operation::Literal;
use crate::program::instruction::{Action, Factor, Multiplication, Slot, Source, Tile, Warpgroup};
use crate::program::slots::{each_register, has_result};
use rustc_hash::FxHashSet;
use warpsmith_code::ptx::syntax::{Body, Instruction, Operand, Statement, stem_of};

pub(super) fn decode<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    opcode: &str,
    modifiers: &mut Modifiers,
    operands: &[Operand<'a>],
) -> Option<Action> {
    (modifiers.take("sync") && modifiers.take("aligned")).then_some(())?;
    let kinds = ["fence", "commit_group", "wait_group", "mma_async", "inc", "dec"];
    Some(Action::Warpgroup(match (modifiers.stem, modifiers.one_of(&kinds)?, operands) {
        ("wgmma", "fence", []) => Warpgroup::Fence,
        ("wgmma", "commit_group", []) => Warpgroup::Commit,
        ("wgmma", "wait_group", [Operand::Integer(pending)]) => {
            Warpgroup::Wait((*pending).try_into().ok()?)
        }
        ("wgmma", "mma_async", _) => {
            modifiers.take_all();
            decoder.linker.code.has_async_accesses = true;
            Warpgroup::Multiply(Box::new(multiplication(decoder, opcode, operands)?))
        }
        ("setmaxnreg", "inc" | "dec", [Operand::Integer(count @ 24..=256)]) => {
            modifiers.take("u32");
            Warpgroup::SetRegisters(*count as u32)
        }
        _ => return None,
    }))
}

fn multiplication<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    opcode: &str,
    operands: &[Operand<'a>],
) -> Option<Multiplication> {
    let product = matrix::decode_warpgroup(opcode)?;
    let [d, a, b, accumulates, options @ ..] = operands else { return None };
    let mut options = options;
    // Reads an option that has one of two values, and tells whether that is the second.
    let mut option = |exists: bool, [off, on]: [i64; 2]| {
        if !exists {
            return Some(false);
        }
        match *options.split_off_first()? {
            Operand::Integer(value) if value == off || value == on => Some(value == on),
            _ => None,
        }
    };
    let negates = option(product.can_negate(), [1, -1])? != option(product.can_negate(), [1, -1])?;
    let mut tile = |descriptor: Source| {
        Some(Tile { descriptor, is_transposed: option(product.can_transpose(), [0, 1])? })
    };
    let a = match decoder.sources(a, Literal::Bits)?[..] {
        [descriptor] => Factor::Shared(tile(descriptor)?),
        ref registers => Factor::Registers(registers.try_into().ok()?),
    };
    let b = tile(decoder.source(b)?)?;
    let (d, accumulates) = (decoder.destinations(d)?, decoder.source(accumulates)?);
    let fits = options.is_empty() && d.len() == product.accumulators();
    fits.then(|| Multiplication { product, d: d.into(), a, b, accumulates, negates })
}

/// The registers of a function that some `wgmma` adds to.
pub(super) struct Accumulators(FxHashSet<usize>);

impl Accumulators {
    pub fn of(body: &Body) -> Self {
        let mut registers = FxHashSet::default();
        for statement in &body.statements {
            if let Statement::Instruction(Instruction { opcode, operands, .. }) = statement
                && stem_of(opcode) == "wgmma"
                && let Some(first) = operands.first()
            {
                each_register(first, &mut |register| registers.extend([register.index]));
            }
        }
        Self(registers)
    }

    /// The check that must run before an instruction, if that names an accumulator.
    pub fn check(&self, decoder: &mut Decoder, instruction: &Instruction) -> Option<Action> {
        let (opcode, stem) = (instruction.opcode, stem_of(instruction.opcode));
        if self.0.is_empty() || stem == "wgmma" {
            return None;
        }
        // nvcc copies an accumulator where branches meet, and with `-G` keeps it on the stack. The
        // source has not used it there, and ptxas removes the copy or waits before it.
        let is_copy = matches!(stem, "mov" | "selp")
            || stem == "st" && !opcode.contains(".global") && !opcode.contains(".shared");
        let (mut reads, mut writes) = (Vec::<Slot>::new(), Vec::new());
        for (place, operand) in instruction.operands.iter().enumerate() {
            let slots = match place == 0 && has_result(opcode) {
                true => &mut writes,
                false if is_copy => continue,
                false => &mut reads,
            };
            each_register(operand, &mut |register| {
                if self.0.contains(&register.index) {
                    slots.push(decoder.slots.get(register, 0));
                }
            });
        }
        if reads.is_empty() && writes.is_empty() {
            return None;
        }
        Some(Action::Warpgroup(Warpgroup::Touch { reads: reads.into(), writes: writes.into() }))
    }
}
