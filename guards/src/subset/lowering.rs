//! Converts a function from the PTX reader's form to a `Function`, which has only what guards
//! accept.
//!
//! The soundness of every later stage rests on this filter. A kernel is refused if it has an
//! opcode, operand or declaration that is not listed, since that might reach memory in an unknown
//! way.

use super::function::{
    Condition, Function, Instruction, Joining, Kind, Label, Line, Operand, Register, Space,
    Statement, Type, USED_BYTES,
};
use super::opcodes;
use crate::refusal::{Refusal, Result};
use std::collections::HashMap;
use warpsmith_code::ptx::syntax::{self, Head, Location, Position, stem_of};
use warpsmith_code::ptx::{self, Item};

/// The name prefixes of the special registers that a kernel may read.
#[rustfmt::skip]
const SPECIAL_REGISTERS: [&str; 22] = [
    "%tid", "%ntid", "%ctaid", "%nctaid", "%laneid", "%lanemask_", "%warpid", "%nwarpid", "%smid",
    "%nsmid", "%gridid", "%clock", "%globaltimer", "%envreg", "%dynamic_smem_size",
    "%total_smem_size", "%aggr_smem_size", "%cluster", "%nclusterid", "%is_explicit_cluster", "%pm",
    "WARP_SZ",
];
/// A bound on the constant offset in an address. ptxas accepts offsets of 32 bits, and the checks
/// add to them, so this leaves room for the sums.
const FARTHEST_OFFSET: i64 = 1 << 30;

pub(super) fn lower<'a>(
    module: &ptx::Module<'a>,
    item: &Item<'a>,
    head: &Head<'a>,
) -> Result<Function<'a>> {
    let body = module.body(item)?;
    let (results, parameters) = (head.results.len(), head.parameters.len());
    for variable in &body.variables[results + parameters..] {
        // The twin would get a second copy of a variable that outlives a launch.
        let is_scratch = matches!(variable.space, Space::Local | Space::Shared | Space::Parameter);
        if !is_scratch || variable.bytes.is_none() || !variable.initializer.is_empty() {
            return Err(module.error_at(variable.name).into());
        }
    }
    let mut directives = String::new();
    for directive in &head.directives {
        directives += &format!("\n{directive}");
    }
    let function = Function {
        name: item.name,
        linkage: item.linkage,
        directives,
        variables: body.variables,
        results,
        parameters,
        registers: body.registers,
        labels: body.labels,
        statements: Vec::with_capacity(body.statements.len()),
    };
    let mut lowering =
        Lowering { module, function, line: None, used_bytes: None, inlined_lines: HashMap::new() };
    for statement in body.statements {
        lowering.statement(statement)?;
    }
    Ok(lowering.function)
}

struct Lowering<'m, 'a> {
    module: &'m ptx::Module<'a>,
    function: Function<'a>,
    /// The source line from the latest `.loc`, which each instruction gets until the next one.
    line: Option<Line>,
    /// The mask of a `used_bytes_mask` pragma that is waiting for its instruction.
    used_bytes: Option<u32>,
    /// For each position in a library's header, the user's line at which it was last inlined.
    inlined_lines: HashMap<Position, Line>,
}

impl<'a> Lowering<'_, 'a> {
    fn statement(&mut self, statement: syntax::Statement<'a>) -> Result<()> {
        match statement {
            syntax::Statement::Instruction(instruction) => self.instruction(instruction)?,
            syntax::Statement::Location(location) => self.line = Some(self.line_of(location)),
            syntax::Statement::Label(label) => {
                self.function.statements.push(Statement::Label(label))
            }
            syntax::Statement::Pragma(text) => {
                let [b'"', .., b'"'] = text.as_bytes() else {
                    return Err(self.module.error_at(text).into());
                };
                match text.trim_matches('"').strip_prefix(USED_BYTES) {
                    Some(mask) => self.used_bytes = ptx::integer(mask.trim()).map(|n| n as u32),
                    None => self.function.statements.push(Statement::Pragma(text)),
                }
            }
            syntax::Statement::Callees(_) => {
                return Err(Refusal::new("it calls through a pointer to a function"));
            }
        }
        Ok(())
    }

    fn instruction(&mut self, instruction: syntax::Instruction<'a>) -> Result<()> {
        let syntax::Instruction { condition, opcode, operands } = instruction;
        let Some(kind) = opcodes::kind_of(opcode) else {
            if let [Operand::Register(index), Operand::Targets(targets)] = &operands[..]
                && let [others @ .., last] = &targets[..]
                && condition.is_none()
                && stem_of(opcode) == "brx"
            {
                self.switch(*index, others, *last);
                return Ok(());
            }
            return Err(opcodes::not_covered(opcode));
        };
        // Cooperative groups find the driver's shared memory this way, which no check accepts. Only
        // large tiles use that memory, but unoptimized code asks for it in any group of a block.
        let is_idle = self.module.is_for_debugging
            && matches!(
                operands[..],
                [Operand::Register(_), Operand::Special("%reserved_smem_offset_1")]
            );
        if !is_idle && !are_accepted(&operands, true) {
            return Err(self.module.error_at(opcode).into());
        }
        let instruction = Instruction { condition, ..Instruction::new(opcode, kind, operands) };
        // ptxas would read the rest of a word, from a `$` on, as an operand.
        if opcode.as_bytes().contains(&b'$')
            || condition.is_some() && instruction.is_of_a_warpgroup()
            || instruction.has_result() && instruction.operands.is_empty()
        {
            let reason = format!("it uses `{opcode}` in a way that guards cannot read");
            return Err(Refusal::new(reason));
        }
        self.push(instruction);
        Ok(())
    }

    /// Replaces `brx.idx` by a comparison for each target, since an index beyond its table would
    /// jump anywhere.
    fn switch(&mut self, index: Register, others: &[Label], last: Label) {
        for (case, target) in others.iter().enumerate() {
            let predicate = self.function.new_register(Type::PREDICATE);
            let operands = vec![
                Operand::Register(predicate),
                Operand::Register(index),
                Operand::Integer(case as i64),
            ];
            self.push(Instruction::new("setp.eq.u32", Kind::Computes, operands));
            let condition = Condition { predicate, is_negated: false };
            self.push(Instruction::branch(Some(condition), *target));
        }
        self.push(Instruction::branch(None, last));
    }

    fn push(&mut self, mut instruction: Instruction<'a>) {
        instruction.line = self.line;
        if let Some(mask) = self.used_bytes.take()
            && instruction.stem() == "ld"
        {
            instruction.used_bytes = Some(mask);
        }
        self.function.statements.push(Statement::Instruction(instruction));
    }

    /// The line to blame for an overrun. An overrun in `atomicAdd` or `__ldg` is the caller's
    /// fault, so code that was inlined from a library's header gets the line of its call.
    fn line_of(&mut self, Location { position, inlined_at }: Location) -> Line {
        let line = |position: Position| Line { file: position.file, number: position.line };
        let is_of_a_library = |path: &&str| {
            !path.ends_with(".cu") && !path.ends_with(".cuh") && path.contains("include")
        };
        match inlined_at {
            Some(call) if self.module.files.get(&position.file).is_some_and(is_of_a_library) => {
                let of_call = self.inlined_lines.get(&call).copied().unwrap_or(line(call));
                self.inlined_lines.insert(position, of_call);
                of_call
            }
            _ => line(position),
        }
    }
}

/// Whether guards accept all of these operands. The parts of a vector, pair or list are not
/// `outermost`, and must be single values.
fn are_accepted(mut operands: &[Operand], outermost: bool) -> bool {
    while let [operand, later @ ..] = operands {
        let is_accepted = match operand {
            Operand::Register(_)
            | Operand::Negated(_)
            | Operand::Integer(_)
            | Operand::Float(_)
            | Operand::Sink
            | Operand::Label(_)
            | Operand::Symbol(_)
            | Operand::Function(_) => true,
            Operand::Special(name) => SPECIAL_REGISTERS.iter().any(|start| name.starts_with(start)),
            // `accesses` looks for addresses only among the outermost operands.
            Operand::Address(_, offset) => {
                outermost && -FARTHEST_OFFSET <= *offset && *offset < FARTHEST_OFFSET
            }
            Operand::Several(joining, parts) => {
                outermost
                    && match (joining, &parts[..]) {
                        // These are a texel with its flag, and a handle or map with coordinates.
                        (Joining::Pair, [vector @ Operand::Several(..), Operand::Register(_)])
                        | (Joining::Brackets, [Operand::Register(_), vector]) => {
                            are_numbers(vector)
                        }
                        (Joining::Brackets, _) => false,
                        _ => are_accepted(parts, false),
                    }
            }
            Operand::Selected { .. }
            | Operand::Targets(_)
            | Operand::Callees(_)
            | Operand::Sum(..) => false,
        };
        if !is_accepted {
            return false;
        }
        operands = later;
    }
    true
}

/// Whether an operand is a vector of registers and literals.
fn are_numbers(operand: &Operand) -> bool {
    let Operand::Several(Joining::Vector, parts) = operand else { return false };
    parts.iter().all(|part| {
        matches!(
            part,
            Operand::Register(_) | Operand::Integer(_) | Operand::Float(_) | Operand::Sink
        )
    })
}
