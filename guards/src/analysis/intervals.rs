//! An interval analysis, which proves that some accesses stay within a variable and need no check.
//!
//! ```text
//! and.b32 index, n, 31;                 // 0..=31
//! mov.u32 start, tile;                  // tile + 0..=0
//! mad.lo.s32 address, index, 4, start;  // tile + 0..=124
//! st.shared.u32 [address], 1;           // proved, if `tile` has 128 bytes
//! ```
//!
//! An interval that is too narrow would be a hole. Three restrictions keep the analysis simple:
//!
//! - Only a register with a unique definition that dominates its reads gets an interval. That then
//!   holds at every read, and one pass in reverse postorder suffices, even with loops.
//! - Every interval lies within `0..2^30`. No arithmetic on such numbers has wrapped, and each
//!   means the same with or without a sign, in 32 bits or 64.
//! - An address remembers its state space, since the same number means other memory in another.

use super::control_flow::ControlFlowGraph;
use super::definitions::Definitions;
use super::regions::{self, Size};
use crate::subset::accesses::{Access, Extent};
use crate::subset::arithmetic::{Arithmetic, Operation};
use crate::subset::function::{
    Base, Function, Instruction, Kind, Operand, Register, Space, Symbol,
};
use crate::subset::module::Module;

/// Every interval ends below this number.
const LIMIT: i64 = 1 << 30;
/// No GPU has blocks of more threads than this.
const MOST_THREADS: i64 = 1024;

/// The values `base + min..=base + max`, or plain numbers if there is no base.
#[derive(Clone, Copy)]
pub struct Interval<'a> {
    pub base: Option<VariableAddress<'a>>,
    pub min: i64,
    pub max: i64,
}

/// The address at which a variable starts.
#[derive(Clone, Copy)]
pub struct VariableAddress<'a> {
    pub symbol: Symbol<'a>,
    pub kind: AddressKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum AddressKind {
    /// An address in the variable's own state space, as `mov` gives it.
    InOwnSpace,
    /// The low 32 bits of such an address. That is the entire address, unless the variable is in
    /// global memory.
    Truncated,
    /// A generic address that `cvta` made from one in this space. It is valid only if that is the
    /// variable's space.
    Generic(Space),
}

pub struct Intervals<'a> {
    /// The interval of each register that has one, by the register's index.
    known: Vec<Option<Interval<'a>>>,
    /// For a register that is known to be another with only some bits kept, that other register and
    /// those bits. nvcc computes `x % 32` for an `int` as `x` less its upper bits.
    masks: Vec<Option<(Register, i64)>>,
    most_threads: i64,
}

impl<'a> Intervals<'a> {
    pub fn of(function: &Function<'a>, cfg: &ControlFlowGraph, definitions: &Definitions) -> Self {
        let count = function.registers.len();
        let most_threads = most_threads(&function.directives).unwrap_or(MOST_THREADS);
        let mut intervals =
            Self { known: vec![None; count], masks: vec![None; count], most_threads };
        for &block in &cfg.reverse_postorder {
            for at in cfg.blocks[block].clone() {
                let Some(instruction) = function.instruction(at) else { continue };
                if let [Operand::Register(result), ..] = instruction.operands[..]
                    && definitions.unique(result) == Some(at)
                    && let Some(interval) = intervals.of_instruction(instruction)
                {
                    intervals.known[result.index] = Some(interval);
                    intervals.masks[result.index] = intervals.mask_of(instruction);
                }
            }
        }
        intervals
    }

    /// The interval of what an instruction writes, even if its register has other definitions.
    pub fn of_instruction(&self, instruction: &Instruction<'a>) -> Option<Interval<'a>> {
        let (Kind::Computes, None, [Operand::Register(result), ..]) =
            (instruction.kind, instruction.condition, &instruction.operands[..])
        else {
            return None;
        };
        let interval = match Arithmetic::of(instruction) {
            Some(arithmetic) => self.of_result(&arithmetic)?,
            None => self.of_other_result(instruction)?,
        };
        (result.of.is_integer() && 0 <= interval.min && interval.max < LIMIT).then_some(interval)
    }

    pub fn of_operand(&self, operand: &Operand<'a>) -> Option<Interval<'a>> {
        match *operand {
            Operand::Register(register) => self.known[register.index],
            Operand::Integer(value @ 0..LIMIT) => Some(numbers(value, value)),
            Operand::Special("%tid.x" | "%tid.y" | "%tid.z") => {
                Some(numbers(0, self.most_threads - 1))
            }
            Operand::Special("%ntid.x" | "%ntid.y" | "%ntid.z") => {
                Some(numbers(1, self.most_threads))
            }
            Operand::Special("%laneid") => Some(numbers(0, 31)),
            Operand::Symbol(symbol) => self.of_base(Base::Symbol(symbol)),
            _ => None,
        }
    }

    /// The interval of an operand, unless that is an address.
    fn number(&self, operand: &Operand<'a>) -> Option<Interval<'a>> {
        self.of_operand(operand).filter(|interval| interval.base.is_none())
    }

    /// The register and the bits of it that make up a number. By default that is all of itself.
    fn masked(&self, operand: &Operand<'a>) -> Option<(Register, i64)> {
        let (Operand::Register(register), Some(_)) = (operand, self.number(operand)) else {
            return None;
        };
        Some(self.masks[register.index].unwrap_or((*register, -1)))
    }

    fn mask_of(&self, instruction: &Instruction<'a>) -> Option<(Register, i64)> {
        let arithmetic = Arithmetic::of(instruction)?;
        let [first, second] = arithmetic.inputs else { return None };
        let (register, kept) = self.masked(first)?;
        match arithmetic.operation {
            Operation::Add if self.number(second)?.max == 0 => Some((register, kept)),
            Operation::And => Some((register, kept & arithmetic.literal(1)?)),
            _ => None,
        }
    }

    fn of_difference(&self, first: &Operand<'a>, second: &Operand<'a>) -> Option<Interval<'a>> {
        let (a, b) = (self.number(first)?, self.number(second)?);
        if let (Some((whole, -1)), Some((masked, kept))) = (self.masked(first), self.masked(second))
            && whole == masked
        {
            return Some(numbers(0, a.max.min(!kept & all_bits_up_to(a.max))));
        }
        Some(numbers(a.min - b.max, a.max - b.min))
    }

    /// The result of an instruction that is not [`Arithmetic`].
    fn of_other_result(&self, instruction: &Instruction<'a>) -> Option<Interval<'a>> {
        let [name @ .., b'.', sign @ (b's' | b'u' | b'b'), b'3' | b'6', b'2' | b'4'] =
            instruction.opcode.as_bytes()
        else {
            return None;
        };
        let inputs = &instruction.operands[1..];
        if let (b"rem", b'u', [_, Operand::Integer(divisor @ 1..LIMIT)]) = (name, sign, inputs) {
            return Some(numbers(0, divisor - 1));
        }
        let (a, b) = (self.number(inputs.first()?)?, self.number(inputs.get(1)?)?);
        Some(match (name, &inputs[2..]) {
            (b"shr", []) if b.max < 32 => numbers(a.min >> b.max, a.max >> b.min),
            (b"min", []) => numbers(a.min.min(b.min), a.max.min(b.max)),
            (b"max", []) => numbers(a.min.max(b.min), a.max.max(b.max)),
            (b"selp", [_]) => numbers(a.min.min(b.min), a.max.max(b.max)),
            (b"or" | b"xor", []) => numbers(0, all_bits_up_to(a.max | b.max).min(a.max + b.max)),
            (b"div", []) if b.min > 0 => numbers(a.min / b.max, a.max / b.min),
            (b"rem", []) if b.min > 0 => numbers(0, b.max - 1),
            (b"bfi", [Operand::Integer(position @ 0..32), _]) => {
                numbers(0, (a.max << position) + b.max)
            }
            _ => return None,
        })
    }

    pub fn of_base(&self, base: Base<'a>) -> Option<Interval<'a>> {
        match base {
            Base::Register(register) => self.known[register.index],
            Base::Symbol(symbol) => {
                let base = Some(VariableAddress { symbol, kind: AddressKind::InOwnSpace });
                Some(Interval { base, min: 0, max: 0 })
            }
        }
    }

    fn of_result(&self, arithmetic: &Arithmetic<'_, 'a>) -> Option<Interval<'a>> {
        let input = |index: usize| self.of_operand(arithmetic.inputs.get(index)?);
        let number = |index: usize| self.number(arithmetic.inputs.get(index)?);
        let mut result = match arithmetic.operation {
            Operation::Move | Operation::Truncate | Operation::Extend { is_signed: false } => {
                input(0)?
            }
            // An address may have its highest bit set, so extending its sign could change it.
            Operation::Extend { is_signed: true } => number(0)?,
            Operation::Add => sum(input(0)?, input(1)?)?,
            Operation::Subtract => {
                self.of_difference(&arithmetic.inputs[0], &arithmetic.inputs[1])?
            }
            Operation::Multiply | Operation::WideMultiply { .. } => {
                let (a, b) = (number(0)?, number(1)?);
                let product = numbers(a.min * b.min, a.max * b.max);
                if arithmetic.inputs.len() == 3 { sum(product, input(2)?)? } else { product }
            }
            Operation::ShiftLeft | Operation::ShiftRight => {
                let count @ 0..32 = arithmetic.literal(1)? else { return None };
                let Interval { min, max, .. } = number(0)?;
                if arithmetic.operation == Operation::ShiftLeft {
                    numbers(min << count, max << count)
                } else {
                    numbers(min >> count, max >> count)
                }
            }
            Operation::And => match (number(0), number(1)) {
                (Some(a), Some(b)) => numbers(0, a.max.min(b.max)),
                (a, b) => numbers(0, a.or(b)?.max),
            },
            Operation::ToGeneric(space) => {
                let mut address = input(0)?;
                let base = address.base.as_mut()?;
                if !base.kind.is_complete_in(space) {
                    return None;
                }
                base.kind = AddressKind::Generic(space);
                address
            }
            Operation::FromGeneric(space) => {
                let mut address = input(0)?;
                let base = address.base.as_mut()?;
                if base.kind != AddressKind::Generic(space) {
                    return None;
                }
                base.kind = AddressKind::InOwnSpace;
                address
            }
        };
        if let Some(base) = &mut result.base
            && arithmetic.result.of.bits() == 32
        {
            if let AddressKind::Generic(_) = base.kind {
                return None;
            }
            base.kind = AddressKind::Truncated;
        }
        Some(result)
    }

    /// Whether an access always lies within one variable, which must be writable for a write.
    pub fn proves_in_bounds(
        &self,
        access: &Access<'a>,
        module: &Module<'a>,
        function: &Function<'a>,
    ) -> bool {
        let (Some(Interval { base: Some(base), min, max }), Extent::Aligned(bytes)) =
            (self.of_base(access.base), access.extent)
        else {
            return false;
        };
        let variable = regions::variable(module, function, base.symbol);
        let Some(Size::Bytes(size)) = Size::of(variable) else { return false };
        let is_named = matches!(access.base, Base::Symbol(_));
        let is_in_its_space = if access.space == Space::Generic {
            // ptxas converts the address of a variable that a generic access names.
            is_named || base.kind == AddressKind::Generic(variable.space)
        } else {
            access.space == variable.space && base.kind.is_complete_in(variable.space)
        };
        // The only `.param` variables that may be written are the arguments of a call, by name.
        let is_a_kernel_parameter =
            matches!(base.symbol, Symbol::Own(index) if index < function.parameters);
        let is_writable = regions::is_writable(variable)
            && (variable.space != Space::Parameter || is_named && !is_a_kernel_parameter);
        is_in_its_space
            && (is_writable || !access.is_write)
            && min + access.offset >= 0
            && max + access.offset + i64::from(bytes) <= size as i64
    }
}

impl<'a> VariableAddress<'a> {
    /// The variable, unless this is a generic address.
    pub fn in_own_space(self) -> Option<Symbol<'a>> {
        (!matches!(self.kind, AddressKind::Generic(_))).then_some(self.symbol)
    }
}

impl AddressKind {
    /// Whether this is the full, unconverted address of a variable that lies in `space`.
    fn is_complete_in(self, space: Space) -> bool {
        match self {
            Self::InOwnSpace => true,
            Self::Truncated => space != Space::Global,
            Self::Generic(_) => false,
        }
    }
}

/// The most threads that a kernel's directives allow in a block. The driver refuses a larger one.
fn most_threads(directives: &str) -> Option<i64> {
    let mut most = None;
    for line in directives.lines() {
        let Some((".maxntid" | ".reqntid", lengths)) = line.split_once(' ') else { continue };
        let mut threads: i64 = 1;
        for length in lengths.split(',') {
            threads = threads.checked_mul(length.trim().parse().ok()?)?;
        }
        most = most.max(Some(threads));
    }
    most.filter(|threads| (1..MOST_THREADS).contains(threads))
}

/// The number that has every bit up to the highest one of this number.
fn all_bits_up_to(number: i64) -> i64 {
    (number as u64 + 1).next_power_of_two() as i64 - 1
}

fn numbers<'a>(min: i64, max: i64) -> Interval<'a> {
    Interval { base: None, min, max }
}

fn sum<'a>(a: Interval<'a>, b: Interval<'a>) -> Option<Interval<'a>> {
    if a.base.is_some() && b.base.is_some() {
        return None;
    }
    Some(Interval { base: a.base.or(b.base), min: a.min + b.min, max: a.max + b.max })
}
