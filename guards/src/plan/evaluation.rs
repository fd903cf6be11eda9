//! Writes the value of a register as a [`Sum`], by following the instructions that compute it.
//!
//! Each step asks for a number of low bits, and returns a sum that agrees with the value in those
//! bits. Additions, shifts and products with a constant keep that true however they wrap. An
//! extension or a mask does not: it equals its input only while that lies in some range. If the
//! input's own range does not show that, the result becomes an atom, or an [`Assumption`] is made
//! for a shortcut to test. A sum that differed from its value would be a hole, so every instruction
//! that is not listed here gives an atom.
//!
//! In a loop the result is [`Affine`]. The source of a step is an *induction variable*: a register
//! whose value at the end of the loop's body is that at its start plus a loop-invariant amount.

use super::block::{Block, Value};
use super::registers::{interval_of, loaded_pointer, range_of, range_of_result};
use super::sums::{Atom, Atoms, Key, Limits, Sum};
use crate::subset::arithmetic::{Arithmetic, Operation};
use crate::subset::function::{Instruction, Kind, Operand, Register, Space};

/// The most instructions that are followed for one value.
const MOST_FOLLOWED: usize = 48;
const MOST_TERMS: usize = 8;

/// The value `first + step * iteration`. Outside a loop, the step is 0.
#[derive(Clone, Default)]
pub struct Affine {
    pub first: Sum,
    pub step: Sum,
}

impl Affine {
    fn fixed(first: Sum) -> Self {
        Self { first, step: Sum::default() }
    }

    fn plus(&self, other: &Self, factor: i64) -> Self {
        Self {
            first: self.first.plus(&other.first, factor),
            step: self.step.plus(&other.step, factor),
        }
    }

    fn times(&self, factor: i64) -> Self {
        Self::default().plus(self, factor)
    }

    fn trailing_zeros(&self) -> u32 {
        self.first.trailing_zeros().min(self.step.trailing_zeros())
    }
}

/// A value that must stay within limits in every iteration, or some sum is not its register's value.
pub struct Assumption {
    pub value: Affine,
    pub limits: Limits,
}

#[derive(Clone, Copy)]
pub enum Scope<'e, 's, 'a> {
    /// Nothing is assumed, and an atom need not be computable anywhere.
    Exact,
    /// The atoms must be computable before this statement.
    Before(usize),
    /// The span is a loop, and the atoms must be computable before it. If only one edge enters it,
    /// `entry` has that edge's span and the statement that the edge leaves.
    Loop { entry: Option<(&'e Block<'s, 'a>, usize)> },
}

pub struct Evaluation<'e, 's, 'a> {
    span: &'e Block<'s, 'a>,
    atoms: &'e mut Atoms,
    scope: Scope<'e, 's, 'a>,
    budget: usize,
    pub assumptions: Vec<Assumption>,
}

/// The sum that has the same bits as a value of 32 or 64 bits.
pub fn exact_sum(span: &Block, atoms: &mut Atoms, value: Value) -> Sum {
    let evaluated =
        Evaluation::new(span, atoms, Scope::Exact).value(value, value.register.of.bits());
    evaluated.expect("any value can be an exact atom").first
}

impl<'e, 's, 'a> Evaluation<'e, 's, 'a> {
    pub fn new(span: &'e Block<'s, 'a>, atoms: &'e mut Atoms, scope: Scope<'e, 's, 'a>) -> Self {
        Self { span, atoms, scope, budget: MOST_FOLLOWED, assumptions: Vec::new() }
    }

    /// `bits` is at least 1, and at most the width of the value.
    pub fn value(&mut self, value: Value, bits: u32) -> Option<Affine> {
        if let Some(Limits { min, max }) = interval_of(self.span.analysis, value.register)
            && min == max
        {
            return Some(Affine::fixed(Sum::of_constant(min)));
        }
        let assumed = self.assumptions.len();
        if self.budget > 0 {
            self.budget -= 1;
            if let Some(Affine { first, step }) = self.derive(value, bits)
                && first.terms.len() <= MOST_TERMS
            {
                return Some(Affine { first: first.reduced(bits), step: step.reduced(bits) });
            }
        }
        self.assumptions.truncate(assumed);
        self.whole(value, true)
    }

    /// An input of the instruction that computes `user`.
    pub fn operand(&mut self, user: Value, operand: &Operand<'a>, bits: u32) -> Option<Affine> {
        let regions = &self.span.analysis.regions;
        match *operand {
            Operand::Register(register)
                if register.of.is_integer() && matches!(register.of.bits(), 32 | 64) =>
            {
                self.value(self.span.input(user, register), bits)
            }
            Operand::Integer(literal) => {
                Some(Affine::fixed(Sum::of_constant(literal).reduced(bits)))
            }
            Operand::Symbol(symbol) => {
                Some(Affine::fixed(self.atoms.sum(Atom::Variable(regions.of_symbol(symbol)?))))
            }
            _ => None,
        }
    }

    /// The value as one atom, if the scope allows that.
    fn whole(&mut self, value: Value, is_signed: bool) -> Option<Affine> {
        let is_allowed = match self.scope {
            Scope::Exact => true,
            Scope::Before(at) => self.span.is_computable(value, at),
            Scope::Loop { .. } => self.span.is_loop_invariant(value),
        };
        is_allowed.then(|| Affine::fixed(self.atom(value, is_signed, false)))
    }

    fn atom(&mut self, value: Value, is_signed: bool, is_first: bool) -> Sum {
        let (analysis, Value { register, definition, is_merged }) = (self.span.analysis, value);
        let range = match self.span.instruction(value) {
            Some(instruction) => range_of_result(analysis, instruction),
            None => range_of(analysis, register),
        };
        // A number that is not negative is the same with or without a sign.
        let is_signed = is_signed || range.is_some();
        let unique = analysis.definitions.unique(register);
        let span = if unique.is_some() { None } else { Some(self.span.index) };
        let definition = unique.or(definition);
        let key =
            Key { register: register.index, definition, is_merged, is_signed, span, is_first };
        self.atoms.of_register(key, &|| {
            let of_type = if is_signed { Limits::I32 } else { Limits::U32 };
            let range = if register.of.bits() == 32 { range.or(Some(of_type)) } else { range };
            (Atom::Value { value: Value { definition, ..value }, is_signed }, range)
        })
    }

    fn derive(&mut self, value: Value, bits: u32) -> Option<Affine> {
        if let Scope::Loop { entry } = self.scope
            && value.definition.is_none()
            && !self.span.is_loop_invariant(value)
        {
            return self.induction_variable(value.register, entry);
        }
        let instruction = self.span.source(value)?;
        if let Some(region) = loaded_pointer(self.span.analysis, instruction, value.register) {
            return Some(Affine::fixed(self.atoms.sum(Atom::Pointer(region))));
        }
        let Some(arithmetic) = Arithmetic::of(instruction) else {
            return self.derive_from_bits(value, instruction, bits);
        };
        match (arithmetic.operation, arithmetic.inputs) {
            (Operation::Move | Operation::Truncate, [input]) => self.operand(value, input, bits),
            // The bounds of a buffer hold for both, so a global address is its own generic one.
            (
                Operation::ToGeneric(Space::Global) | Operation::FromGeneric(Space::Global),
                [input],
            ) => self.operand(value, input, bits),
            (Operation::Add, [a, b]) => {
                Some(self.operand(value, a, bits)?.plus(&self.operand(value, b, bits)?, 1))
            }
            // The interval of a remainder is narrower than that of its two terms.
            (Operation::Subtract, [_, Operand::Register(_)])
                if interval_of(self.span.analysis, value.register).is_some() =>
            {
                None
            }
            (Operation::Subtract, [a, b]) => {
                Some(self.operand(value, a, bits)?.plus(&self.operand(value, b, bits)?, -1))
            }
            (Operation::ShiftLeft, [input, Operand::Integer(count)]) => {
                self.shifted(value, input, *count, bits)
            }
            (Operation::Extend { is_signed }, [input]) => {
                self.extended(value, input, is_signed, bits)
            }
            (Operation::Multiply | Operation::WideMultiply { .. }, _) => {
                self.multiplied(value, &arithmetic, bits)
            }
            (Operation::And, [input, Operand::Integer(mask)]) => {
                self.masked(value, input, *mask, bits)
            }
            (Operation::ShiftRight, _) => self.derive_from_bits(value, instruction, bits),
            _ => None,
        }
    }

    /// nvcc writes some additions, negations and divisions as operations on bits.
    fn derive_from_bits(
        &mut self,
        value: Value,
        instruction: &Instruction<'a>,
        bits: u32,
    ) -> Option<Affine> {
        let (Kind::Computes, None, [Operand::Register(_), inputs @ ..]) =
            (instruction.kind, instruction.condition, &instruction.operands[..])
        else {
            return None;
        };
        match (&*instruction.opcode, inputs) {
            ("shr.u32" | "shr.s32", [input, Operand::Integer(count @ 1..30)]) => {
                self.quotient(value, input, *count as u32)
            }
            ("not.b32" | "not.b64", [input]) => Some(
                Affine::fixed(Sum::of_constant(-1)).plus(&self.operand(value, input, bits)?, -1),
            ),
            ("neg.s32" | "neg.s64", [input]) => Some(self.operand(value, input, bits)?.times(-1)),
            ("or.b32" | "or.b64", [high, low]) => {
                let (high, low) =
                    (self.operand(value, high, bits)?, self.operand(value, low, bits)?);
                self.joined(&high, &low, high.trailing_zeros())
            }
            (
                "bfi.b32",
                [high, low, Operand::Integer(position @ 0..32), Operand::Integer(length)],
            ) if *length == 32 - position => {
                let (high, low) =
                    (self.shifted(value, high, *position, bits)?, self.operand(value, low, bits)?);
                self.joined(&high, &low, *position as u32)
            }
            _ => None,
        }
    }

    /// The sum of two values, if `low` fits into the `free` bits at the low end of `high`.
    fn joined(&self, high: &Affine, low: &Affine, free: u32) -> Option<Affine> {
        let room = Limits::up_to((1 << free.min(30)) - 1);
        (low.step.is_zero() && self.atoms.is_within(&low.first, room)).then(|| high.plus(low, 1))
    }

    fn shifted(
        &mut self,
        user: Value,
        input: &Operand<'a>,
        count: i64,
        bits: u32,
    ) -> Option<Affine> {
        if !(0..bits.into()).contains(&count) {
            return None;
        }
        Some(self.operand(user, input, bits - count as u32)?.times(1 << count))
    }

    /// A right shift of a number that is not negative. Neighbouring dividends give the same atom
    /// where they can, since arrays in shared memory are often padded with `i + i / 32`.
    fn quotient(&mut self, user: Value, input: &Operand<'a>, count: u32) -> Option<Affine> {
        let Affine { first, step } = self.operand(user, input, 32)?;
        let (terms, divisor) = (first.without_constant(), 1 << count);
        // The constant's bits below the lowest bit of the terms can carry into nothing.
        let zeros = terms.trailing_zeros().min(count);
        let dividend = terms.shifted(first.constant.rem_euclid(divisor) >> zeros << zeros);
        let is_plain = |sum| self.atoms.is_within(sum, Limits::up_to(Limits::I32.max));
        if !step.is_zero() || !is_plain(&first) || !is_plain(&dividend) {
            return None;
        }
        let quotient = self.atoms.quotient(dividend, divisor);
        Some(Affine::fixed(quotient.shifted(first.constant.div_euclid(divisor))))
    }

    fn extended(
        &mut self,
        user: Value,
        input: &Operand<'a>,
        is_signed: bool,
        bits: u32,
    ) -> Option<Affine> {
        let register = match *input {
            _ if bits <= 32 => return self.operand(user, input, bits),
            Operand::Register(register) if register.of.bits() == 32 => register,
            Operand::Integer(literal) => {
                let extended =
                    if is_signed { (literal as i32).into() } else { (literal as u32).into() };
                return Some(Affine::fixed(Sum::of_constant(extended)));
            }
            _ => return None,
        };
        let (narrow, assumed) = (self.span.input(user, register), self.assumptions.len());
        let Affine { first, step } = self.value(narrow, 32)?;
        let limits = if is_signed { Limits::I32 } else { Limits::U32 };
        if step.is_zero() {
            if self.atoms.is_within(&first, limits) {
                return Some(Affine::fixed(first));
            }
            // An assumption would pay only by giving several addresses the same terms.
            if first.constant == 0 || matches!(self.scope, Scope::Exact) {
                self.assumptions.truncate(assumed);
                return self.whole(narrow, is_signed);
            }
        }
        let value = Affine { first: self.atoms.narrowed(&first), step: self.atoms.narrowed(&step) };
        self.assumptions.push(Assumption { value: value.clone(), limits });
        Some(value)
    }

    /// A mask of consecutive bits leaves a value as it is, if that has no bits below or above them.
    fn masked(&mut self, user: Value, input: &Operand<'a>, mask: i64, bits: u32) -> Option<Affine> {
        let mask = mask as u64 & u64::MAX >> (64 - bits);
        let (start, end) = (mask.trailing_zeros(), 64 - mask.leading_zeros());
        // A narrow mask is meant to wrap, so an assumption would often fail.
        if mask == 0 || mask.count_ones() != end - start || end < bits && !(30..60).contains(&end) {
            return None;
        }
        let value = self.operand(user, input, end)?;
        let limits = Limits::up_to(mask as i64);
        if value.trailing_zeros() < start {
            return None;
        }
        if end == bits || value.step.is_zero() && self.atoms.is_within(&value.first, limits) {
            return Some(value);
        }
        if value.step.is_zero() {
            return None;
        }
        self.assumptions.push(Assumption { value: value.clone(), limits });
        Some(value)
    }

    fn multiplied(
        &mut self,
        value: Value,
        arithmetic: &Arithmetic<'_, 'a>,
        bits: u32,
    ) -> Option<Affine> {
        let inputs = arithmetic.inputs;
        let is_linear = arithmetic.literal(0).is_some() || arithmetic.literal(1).is_some();
        if !is_linear
            && (!matches!(self.scope, Scope::Loop { .. }) || self.span.is_loop_invariant(value))
        {
            return None;
        }
        let mut factor = |input| match arithmetic.operation {
            Operation::WideMultiply { is_signed } => self.extended(value, input, is_signed, bits),
            _ => self.operand(value, input, bits),
        };
        let (mut a, mut b) = (factor(&inputs[0])?, factor(&inputs[1])?);
        let addend = match inputs.get(2) {
            Some(addend) => self.operand(value, addend, bits)?,
            None => Affine::default(),
        };
        if !b.step.is_zero() || arithmetic.literal(0).is_some() {
            std::mem::swap(&mut a, &mut b);
        }
        if !b.step.is_zero() {
            return None;
        }
        if let Some(factor) = b.first.as_constant() {
            return Some(addend.plus(&a, factor));
        }
        // Before the loop, copies of the instructions give the value of the first iteration.
        if is_linear || !self.span.is_computable(value, self.span.statements.start) {
            return None;
        }
        let step = self.atoms.product(&a.step, &b.first).plus(&addend.step, 1);
        Some(Affine { first: self.atom(value, true, true), step })
    }

    fn induction_variable(
        &mut self,
        register: Register,
        entry: Option<(&Block, usize)>,
    ) -> Option<Affine> {
        let (span, start) = (self.span, Value::at_start(register));
        let next = exact_sum(span, self.atoms, span.value_at_end(register));
        let step = next.minus(&self.atom(start, true, false));
        if !self
            .atoms
            .has_only_values(&step, &|value| span.is_loop_invariant(span.localized(value)))
        {
            return None;
        }
        // A sum from before the loop shows what several induction variables have in common.
        let mut range = None;
        if let Some((before, last)) = entry {
            let first = exact_sum(before, self.atoms, before.value_after(register, last));
            let is_still_held =
                |value: Value| span.analysis.definitions.unique(value.register).is_some();
            if self.atoms.has_only_values(&first, &is_still_held) {
                return Some(Affine { first, step });
            }
            range = self.atoms.range(&first).filter(|_| self.atoms.is_within(&first, Limits::I32));
        }
        let first = self.atom(start, true, true);
        if let Some(range) = range
            && !self.atoms.is_within(&first, range)
        {
            self.atoms.restrict(first.terms[0].atom, range);
        }
        Some(Affine { first, step })
    }
}
