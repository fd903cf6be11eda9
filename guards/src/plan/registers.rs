//! What the plan knows of a register that it does not take apart: its range, or that it holds a
//! buffer's pointer. A range that is too narrow, or a wrong pointer, would be a hole.

use super::sums::Limits;
use crate::analysis::{Analysis, Region};
use crate::subset::arithmetic::{Arithmetic, Operation};
use crate::subset::function::{Base, Instruction, Operand, Register, Symbol};

/// The most definitions of a register that are examined for its range.
const MOST_DEFINITIONS: usize = 8;

/// How many of the places that take a variable's address are searched for one that dominates.
const MOST_SEARCHED: usize = 32;

/// The registers with a unique definition that takes the address of a variable. ptxas computes the
/// address of a shared variable from a slow special register, wherever the PTX names it.
pub struct VariableAddresses(Vec<(usize, Register, usize)>);

impl VariableAddresses {
    pub fn of(analysis: &Analysis) -> Self {
        let mut all = Vec::new();
        for at in 0..analysis.function.statements.len() {
            if let Some(instruction) = analysis.function.instruction(at)
                && let [Operand::Register(register), Operand::Symbol(symbol)] =
                    instruction.operands[..]
                && instruction.stem() == "mov"
                && instruction.condition.is_none()
                && register.of.is_integer()
                && analysis.definitions.unique(register) == Some(at)
                && let Some(region) = analysis.regions.of_symbol(symbol)
            {
                all.push((at, register, region));
            }
        }
        Self(all)
    }

    /// A register of this width that holds a variable's address before the statement `at`.
    pub fn find(
        &self,
        analysis: &Analysis,
        variable: usize,
        bits: u32,
        at: usize,
    ) -> Option<Register> {
        let (cfg, earlier) = (&analysis.cfg, &self.0[..self.0.partition_point(|each| each.0 < at)]);
        for &(taken, register, region) in earlier.iter().rev().take(MOST_SEARCHED) {
            if (region, register.of.bits()) == (variable, bits)
                && cfg.dominates(cfg.block_at(taken), cfg.block_at(at))
            {
                return Some(register);
            }
        }
        None
    }
}

pub fn interval_of(analysis: &Analysis, register: Register) -> Option<Limits> {
    let interval = analysis.intervals.of_base(Base::Register(register))?;
    interval.base.is_none().then_some(Limits { min: interval.min, max: interval.max })
}

/// A range from 0 up that holds whatever writes a register, and for the zero that it may start as.
/// For a register of 32 bits it ends below 2^31.
pub fn range_of(analysis: &Analysis, register: Register) -> Option<Limits> {
    let definitions = analysis.definitions.all(register);
    if definitions.len() > MOST_DEFINITIONS {
        return None;
    }
    let mut max = 0;
    for at in definitions {
        let range = range_of_result(analysis, analysis.function.instruction(*at)?)?;
        if analysis.definitions.unique(register).is_some() {
            return Some(range);
        }
        max = max.max(range.max);
    }
    Some(Limits::up_to(max))
}

/// The same for what one instruction writes. An interval ends below 2^30, and these ranges need not.
pub fn range_of_result<'a>(
    analysis: &Analysis<'a>,
    instruction: &Instruction<'a>,
) -> Option<Limits> {
    if let Some(interval) = analysis.intervals.of_instruction(instruction) {
        return interval.base.is_none().then_some(Limits { min: interval.min, max: interval.max });
    }
    let arithmetic = Arithmetic::of(instruction)?;
    Some(Limits::up_to(match (arithmetic.operation, arithmetic.literal(1), arithmetic.inputs) {
        (Operation::Extend { is_signed: false }, ..) => Limits::U32.max,
        (Operation::And, Some(mask @ 0..), _) => mask,
        (Operation::ShiftRight, Some(count @ 1..32), _) if arithmetic.bits == 32 => {
            Limits::U32.max >> count
        }
        (Operation::Move, _, [Operand::Special("%ctaid.x" | "%ctaid.y" | "%ctaid.z")]) => {
            Limits::I32.max
        }
        _ => return None,
    }))
}

/// The buffer whose pointer an instruction loads from the kernel's parameters into this register.
pub fn loaded_pointer<'a>(
    analysis: &Analysis<'a>,
    load: &Instruction<'a>,
    register: Register,
) -> Option<usize> {
    let (None, None, [results, Operand::Address(address, offset)]) =
        (load.condition, load.used_bytes, &load.operands[..])
    else {
        return None;
    };
    let lane = match (&*load.opcode, results) {
        ("ld.param.u64" | "ld.param.b64", Operand::Register(_)) => 0,
        ("ld.param.v2.u64" | "ld.param.v2.b64", Operand::Several(_, lanes))
            if lanes.first() != lanes.last() =>
        {
            lanes.iter().position(|lane| *lane == Operand::Register(register))?
        }
        _ => return None,
    };
    let place = analysis.intervals.of_base(*address)?;
    let Symbol::Own(parameter) = place.base?.in_own_space()? else { return None };
    let region = analysis.regions.of_parameter(parameter, place.min + offset + 8 * lane as i64)?;
    (place.min == place.max && matches!(analysis.regions.all[region], Region::Buffer(_)))
        .then_some(region)
}
