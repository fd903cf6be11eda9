//! Tells what the registers hold within a basic block or a span, and which values can be computed early.
//!
//! PTX may write a register many times, so this names each [`Value`] by its register and
//! definition, as SSA form would. A check that is made ahead of its access *rematerializes* the
//! address: it runs copies of the instructions that compute it. A copy that gave another value
//! would be a hole. So only pure integer instructions are copied, back to inputs that registers
//! hold at the check.
//!
//! A [span](super::spans) has one entry, and its branches only go forward. So a register keeps its
//! value between two statements if no write lies between them in the text. The last write before a
//! statement is the one that gave the value only if it dominates that statement.

use crate::analysis::Analysis;
use crate::subset::arithmetic::{Arithmetic, Operation};
use crate::subset::function::{Base, Instruction, Kind, Operand, Register, Symbol};
use std::ops::Range;

/// The most instructions that are copied to compute one value.
const MOST_COPIED: usize = 24;
/// A folded offset stays below this, so that its sum with a bound of 32 bits cannot wrap.
pub const OFFSET_LIMIT: u64 = 1 << 28;
/// The starts of the names of special registers that never change during a thread's life.
const CONSTANT_SPECIAL_REGISTERS: [&str; 5] = ["%tid", "%ntid", "%ctaid", "%nctaid", "%laneid"];

/// What a register holds between two writes.
#[derive(Clone, Copy, PartialEq)]
pub struct Value {
    pub register: Register,
    /// The statement of this block that wrote the value, or `None` if the block starts with it.
    pub definition: Option<usize>,
    /// Whether a branch may skip the definition, so that the register keeps an earlier value.
    pub is_merged: bool,
}

impl Value {
    /// What a register holds when the block starts.
    pub fn at_start(register: Register) -> Self {
        Self { register, definition: None, is_merged: false }
    }
}

/// A basic block of the analysed kernel, or a span of several. `index` is that of the first.
pub struct Block<'s, 'a> {
    pub analysis: &'s Analysis<'a>,
    pub index: usize,
    pub statements: Range<usize>,
}

impl<'s, 'a> Block<'s, 'a> {
    pub fn new(analysis: &'s Analysis<'a>, index: usize) -> Self {
        Self { analysis, index, statements: analysis.cfg.blocks[index].clone() }
    }

    pub fn of_span(analysis: &'s Analysis<'a>, span: &Range<usize>) -> Self {
        let blocks = &analysis.cfg.blocks;
        Self {
            analysis,
            index: span.start,
            statements: blocks[span.start].start..blocks[span.end - 1].end,
        }
    }

    /// What a register holds just before the statement `at`.
    pub fn value_at(&self, register: Register, at: usize) -> Value {
        self.value_before(register, at, at)
    }

    /// What a register holds just after the statement `at`.
    pub fn value_after(&self, register: Register, at: usize) -> Value {
        self.value_before(register, at + 1, at)
    }

    /// What a register holds at the block's end. In a loop, the next iteration starts with that.
    pub fn value_at_end(&self, register: Register) -> Value {
        self.value_after(register, self.statements.end - 1)
    }

    /// The value of the last write before the statement `end`, as the statement `reader` sees it.
    fn value_before(&self, register: Register, end: usize, reader: usize) -> Value {
        let Analysis { definitions, cfg, .. } = self.analysis;
        let definition = definitions.last_within(register, self.statements.start, end);
        let is_merged = match definition {
            Some(at)
                if at >= cfg.blocks[self.index].end && definitions.unique(register).is_none() =>
            {
                !cfg.dominates(cfg.block_at(at), cfg.block_at(reader))
            }
            _ => false,
        };
        Value { register, definition, is_merged }
    }

    /// What a register held when `user` was computed from it.
    pub fn input(&self, user: Value, register: Register) -> Value {
        self.value_at(register, user.definition.unwrap_or(self.statements.start))
    }

    /// A value as this block names it. An atom also names a unique definition before the block.
    pub fn localized(&self, value: Value) -> Value {
        Value { definition: value.definition.filter(|at| self.statements.contains(at)), ..value }
    }

    /// Whether a value is in its register just before the statement `at`.
    pub fn is_available(&self, value: Value, at: usize) -> bool {
        let definitions = &self.analysis.definitions;
        definitions.last_within(value.register, self.statements.start, at) == value.definition
    }

    /// The instruction of this block that computes a value.
    pub fn instruction(&self, value: Value) -> Option<&'s Instruction<'a>> {
        if value.is_merged { None } else { self.analysis.function.instruction(value.definition?) }
    }

    /// Like [`instruction`](Self::instruction), but also finds a unique definition before this
    /// block, if the registers that it reads have unique ones too. Those dominate it, so they
    /// cannot run again unless it does. Its [inputs](Self::input) are thus still in their registers.
    pub fn source(&self, value: Value) -> Option<&'s Instruction<'a>> {
        if value.definition.is_some() {
            return self.instruction(value);
        }
        let Analysis { definitions, function, .. } = self.analysis;
        let instruction = function.instruction(definitions.unique(value.register)?)?;
        let mut has_stable_inputs = true;
        instruction
            .each_read(&mut |input| has_stable_inputs &= definitions.unique(input).is_some());
        has_stable_inputs.then_some(instruction)
    }

    pub fn arithmetic(&self, value: Value) -> Option<Arithmetic<'s, 'a>> {
        Arithmetic::of(self.instruction(value)?)
    }

    /// Whether a value is available before the statement `at`, or can be rematerialized there.
    pub fn is_computable(&self, value: Value, at: usize) -> bool {
        let mut budget = MOST_COPIED;
        self.is_computed_from(value, &|input| self.is_available(input, at), &mut budget)
    }

    /// For a block that is a loop, whether a value is the same in every iteration.
    pub fn is_loop_invariant(&self, value: Value) -> bool {
        let is_never_written =
            |input: Value| self.is_available(Value::at_start(input.register), self.statements.end);
        let mut budget = MOST_COPIED;
        self.is_computed_from(value, &is_never_written, &mut budget)
    }

    /// Whether at most `budget` pure instructions compute a value from those that `is_leaf`
    /// accepts.
    fn is_computed_from(
        &self,
        value: Value,
        is_leaf: &dyn Fn(Value) -> bool,
        budget: &mut usize,
    ) -> bool {
        if is_leaf(value) {
            return true;
        }
        let Some(instruction) = self.instruction(value) else { return false };
        if self.loads_a_parameter(instruction) {
            return true;
        }
        if *budget == 0 || !is_pure_and_cheap(instruction) {
            return false;
        }
        *budget -= 1;
        instruction.operands[1..].iter().all(|operand| match operand {
            Operand::Register(register) => {
                self.is_computed_from(self.input(value, *register), is_leaf, budget)
            }
            Operand::Special(name) => {
                CONSTANT_SPECIAL_REGISTERS.iter().any(|start| name.starts_with(start))
            }
            Operand::Integer(_) | Operand::Symbol(_) => true,
            _ => false,
        })
    }

    /// Whether an instruction loads one integer from a parameter by its name. nvcc often loads a
    /// parameter again where it is needed, and no twin writes one.
    fn loads_a_parameter(&self, instruction: &Instruction) -> bool {
        let function = &self.analysis.function;
        let (None, [Operand::Register(_), Operand::Address(Base::Symbol(Symbol::Own(index)), _)]) =
            (instruction.condition, &instruction.operands[..])
        else {
            return false;
        };
        *index < function.parameters
            && instruction.used_bytes.is_none()
            && instruction.opcode.starts_with("ld.param.")
    }

    /// Moves the constants that this block added to `base` into `offset`, and returns both. Their
    /// sum stays the same, and the new base is computable before the statement `at` if the old one
    /// is.
    pub fn fold_offset(&self, mut base: Value, mut offset: i64, at: usize) -> (Value, i64) {
        for _ in 0..MOST_COPIED {
            let Some(arithmetic) = self.arithmetic(base) else { break };
            let added = match (arithmetic.operation, arithmetic.literal(1)) {
                (Operation::Move, _) => 0,
                (Operation::Add, Some(added)) => added,
                _ => break,
            };
            let Some(register) = arithmetic.register(0) else { break };
            let input = self.input(base, register);
            let is_small = offset.saturating_add(added).unsigned_abs() < OFFSET_LIMIT;
            if !is_small || !self.is_computable(input, at) {
                break;
            }
            base = input;
            offset += added;
        }
        (base, offset)
    }
}

/// Whether an instruction is simple integer arithmetic that always runs, gives the same result for
/// the same inputs, and changes nothing else.
fn is_pure_and_cheap(instruction: &Instruction) -> bool {
    let (Kind::Computes, None, [Operand::Register(_), ..]) =
        (instruction.kind, instruction.condition, &instruction.operands[..])
    else {
        return false;
    };
    // The opcode ends with `.pred`, or an integer type of 16, 32 or 64 bits such as `.s32`.
    let ([.., b'.', b's' | b'u' | b'b', b'1' | b'3' | b'6', _]
    | [.., b'.', b'p', b'r', b'e', b'd']) = instruction.opcode.as_bytes()
    else {
        return false;
    };
    let sets_the_carry = instruction.opcode.contains(".cc");
    match instruction.stem().as_bytes() {
        b"add" | b"mov" | b"cvt" | b"mul" | b"shl" | b"mad" | b"cvta" | b"sub" | b"and"
        | b"shr" | b"or" | b"xor" | b"not" | b"neg" | b"min" | b"max" | b"selp" | b"setp"
        | b"bfi" => !sets_the_carry,
        _ => false,
    }
}
