//! Replaces the `.param` variables in which inlined calls passed their arguments and results.
//!
//! Such a variable becomes one register for each of its words where it can, since a pointer is
//! traced only through registers. Otherwise it becomes a local variable. Either kind is then zeroed
//! like any other, if it may be read before it is written.
//!
//! ```text
//! st.param.b64 [argument], pointer;   becomes   mov.b64 argument, pointer;
//! ld.param.b64 copy, [argument];      becomes   mov.b64 copy, argument;
//! ```

use crate::refusal::{Refusal, Result};
use crate::subset::accesses::{self, Extent, bytes_of};
use crate::subset::function::{
    Base, Function, Instruction, Joining, Kind, Operand, Register, Space, Statement, Symbol, Type,
    Variable,
};

/// A variable of more bytes than this does not become registers.
const MOST_PROMOTED_BYTES: u64 = 512;

/// Where one of the kernel's variables lives after this pass.
#[derive(Clone, Copy)]
enum Storage {
    Unchanged,
    /// In consecutive registers of 32 or 64 bits, of which this is the first.
    Registers(Register),
    Local,
}

/// Prepares a function for inlining. If it takes the address of one of its own parameters, that
/// parameter will be a local variable, so `ld.param [register]` must become `ld.local [register]`.
pub fn make_indirect_accesses_local(callee: &mut Function) {
    let count = callee.results + callee.parameters;
    let takes_an_address = |instruction: &Instruction| match instruction.operands[..] {
        [_, Operand::Symbol(Symbol::Own(index))] => index < count,
        _ => false,
    };
    if !callee.instructions().any(takes_an_address) {
        return;
    }
    let is_indirect = |operand: &Operand| matches!(operand, Operand::Address(Base::Register(_), _));
    for statement in &mut callee.statements {
        if let Statement::Instruction(instruction) = statement
            && instruction.operands.iter().any(is_indirect)
        {
            make_local(instruction);
        }
    }
}

/// Passes each product that is an argument or a result as a product of its own, which is rounded.
/// ptxas inlines nothing, so in the original it never fuses such a product with an addition on the
/// other side of the call. It must not do so in the twin either, or the last bits would differ.
pub fn round_passed_products(function: &mut Function) {
    let passes = |instruction: &Instruction| instruction.opcode.starts_with("st.param");
    if !function.instructions().any(passes) {
        return;
    }
    let mut is_passed = vec![false; function.registers.len()];
    let mut writes = vec![0_usize; function.registers.len()];
    for instruction in function.instructions() {
        instruction.each_written(&mut |register| writes[register.index] += 1);
        if passes(instruction) {
            instruction.each_read(&mut |register| is_passed[register.index] = true);
        }
    }
    let mut rounded = vec![None; function.registers.len()];
    for statement in std::mem::take(&mut function.statements) {
        if let Statement::Instruction(instruction) = &statement
            && let Some(of @ ("f32" | "ftz.f32" | "f64" | "f16" | "f16x2" | "bf16" | "bf16x2")) =
                instruction.opcode.strip_prefix("mul.")
            && let [Operand::Register(product), ..] = instruction.operands[..]
            && is_passed[product.index]
            && writes[product.index] == 1
        {
            let mut copy = instruction.clone();
            copy.opcode = format!("mul.rn.{of}").into();
            copy.operands[0] = Operand::Register(function.new_register(product.of));
            rounded[product.index] = Some(copy.operands[0].clone());
            function.statements.push(Statement::Instruction(copy));
        }
        function.statements.push(statement);
    }
    for statement in &mut function.statements {
        let Statement::Instruction(instruction) = statement else { continue };
        if !passes(instruction) {
            continue;
        }
        let values = match &mut instruction.operands[..] {
            [_, Operand::Several(_, elements)] => &mut elements[..],
            all => all,
        };
        for value in values {
            if let Operand::Register(product) = *value
                && let Some(copy) = &rounded[product.index]
            {
                *value = copy.clone();
            }
        }
    }
}

/// Turns each `.param` variable of an inlined call into a register, or else into a local variable.
pub fn promote(kernel: &mut Function) -> Result<()> {
    let is_of_a_real_call = real_call_parameters(kernel);
    check_real_call_parameters(kernel, &is_of_a_real_call)?;
    let mut storage = vec![Storage::Unchanged; kernel.variables.len()];
    let mut has_any = false;
    for index in kernel.parameters + kernel.results..kernel.variables.len() {
        if kernel.variables[index].space == Space::Parameter && !is_of_a_real_call[index] {
            has_any = true;
            kernel.variables[index].space = Space::Local;
            storage[index] = storage_for(kernel, index);
        }
    }
    if !has_any {
        return Ok(());
    }
    for instruction in kernel.instructions() {
        if let Some(index) = named_variable(instruction)
            && let Storage::Registers(first) = storage[index]
            && pieces(instruction, &kernel.variables[index], first).is_none()
        {
            storage[index] = Storage::Local;
        }
    }
    for mut statement in std::mem::take(&mut kernel.statements) {
        if let Statement::Instruction(instruction) = &mut statement
            && let Some(index) = named_variable(instruction)
        {
            match storage[index] {
                Storage::Unchanged => {}
                Storage::Local => make_local(instruction),
                Storage::Registers(first) => {
                    for piece in
                        pieces(instruction, &kernel.variables[index], first).unwrap_or_default()
                    {
                        add_moves(kernel, instruction, piece);
                    }
                    continue;
                }
            }
        }
        kernel.statements.push(statement);
    }
    Ok(())
}

fn storage_for(kernel: &mut Function, variable: usize) -> Storage {
    let Variable { bytes: Some(bytes @ ..=MOST_PROMOTED_BYTES), alignment, .. } =
        kernel.variables[variable]
    else {
        return Storage::Local;
    };
    let (word, of) = if alignment >= 8 && bytes % 8 == 0 { (8, Type::B64) } else { (4, Type::B32) };
    let first = kernel.new_register(of);
    for _ in 1..bytes.div_ceil(word) {
        kernel.new_register(of);
    }
    Storage::Registers(first)
}

/// For each variable, whether a call that was not inlined names it, so that it must stay `.param`.
fn real_call_parameters(kernel: &Function) -> Vec<bool> {
    let mut is_named = vec![false; kernel.variables.len()];
    for statement in &kernel.statements {
        let Statement::Instruction(Instruction { kind: Kind::Calls, operands, .. }) = statement
        else {
            continue;
        };
        for operand in operands {
            let Operand::Several(_, list) = operand else { continue };
            for index in list.iter().filter_map(variable_in) {
                is_named[index] = true;
            }
        }
    }
    is_named
}

/// Refuses a kernel that could read an unwritten `.param` variable of a call that stays, since
/// those cannot be zeroed ahead. The kernel may load only the result of the call that has just
/// returned, and may take the address of no such variable. A kept call is written that way, so only
/// one of `printf` or `assert` can be refused.
fn check_real_call_parameters(kernel: &Function, is_of_a_real_call: &[bool]) -> Result<()> {
    let mut result = None;
    for statement in &kernel.statements {
        let Statement::Instruction(instruction) = statement else {
            // Code after a label may be reached by a branch that skips the call.
            result = None;
            continue;
        };
        if matches!(instruction.kind, Kind::Calls) {
            result = match (instruction.condition, &instruction.operands[..]) {
                (None, [Operand::Several(_, results), ..]) => results.first().and_then(variable_in),
                _ => None,
            };
        } else if let Some(index) = named_variable(instruction)
            && is_of_a_real_call[index]
        {
            let is_allowed = match (instruction.stem(), &instruction.operands[..]) {
                ("st", [Operand::Address(..), _]) => true,
                ("ld", _) => result == Some(index),
                _ => false,
            };
            if !is_allowed {
                return Err(Refusal::new("it calls `printf` or `assert` in an unusual way"));
            }
        }
    }
    Ok(())
}

fn named_variable(instruction: &Instruction) -> Option<usize> {
    instruction.operands.iter().find_map(variable_in)
}

fn variable_in(operand: &Operand) -> Option<usize> {
    match operand {
        Operand::Symbol(Symbol::Own(index))
        | Operand::Address(Base::Symbol(Symbol::Own(index)), _) => Some(*index),
        _ => None,
    }
}

/// Changes an instruction's state space from `.param` to `.local`.
fn make_local(instruction: &mut Instruction) {
    let mut opcode = instruction.stem().to_owned();
    for modifier in instruction.modifiers() {
        opcode.push('.');
        opcode.push_str(if modifier.starts_with("param") { "local" } else { modifier });
    }
    instruction.opcode = opcode.into();
}

/// One element of a load or store of a variable that is in registers.
struct Piece<'a> {
    value: Operand<'a>,
    word: Register,
    /// Which half of the word it is, unless it is the whole word.
    half: Option<usize>,
}

/// Divides a load or store among the words of its variable. `None` unless each of its elements is a
/// word or half of one.
fn pieces<'a>(
    instruction: &Instruction<'a>,
    variable: &Variable,
    first: Register,
) -> Option<Vec<Piece<'a>>> {
    let (("ld", [values, Operand::Address(..)]) | ("st", [Operand::Address(..), values])) =
        (instruction.stem(), &instruction.operands[..])
    else {
        return None;
    };
    let values = match values {
        Operand::Several(Joining::Vector, elements) => &elements[..],
        single => std::slice::from_ref(single),
    };
    let [access] = accesses::of(instruction).ok()?[..] else { return None };
    let (width @ (4 | 8), word) =
        (instruction.modifiers().find_map(bytes_of)?, first.of.bits() / 8)
    else {
        return None;
    };
    let (start, bytes) = (u32::try_from(access.offset).ok()?, width * values.len() as u32);
    if access.extent != Extent::Aligned(bytes)
        || width > word
        || start % width != 0
        || u64::from(start + bytes) > variable.bytes?
    {
        return None;
    }
    let mut pieces = Vec::new();
    for (value, offset) in values.iter().zip((start..).step_by(width as usize)) {
        // An untyped `mov` converts nothing, so the operand must have the element's exact bits.
        let has_the_bits = match value {
            Operand::Register(register) => register.of.bits() == 8 * width,
            Operand::Integer(_) => !instruction.opcode.contains(".f"),
            Operand::Float(text) => {
                text.len() == "0f".len() + 2 * width as usize && !text.contains('.')
            }
            _ => false,
        };
        if !has_the_bits {
            return None;
        }
        pieces.push(Piece {
            value: value.clone(),
            word: Register { index: first.index + (offset / word) as usize, ..first },
            half: (width < word).then_some((offset % word / width) as usize),
        });
    }
    Some(pieces)
}

/// Appends the instructions that take the place of one piece of a load or store.
fn add_moves<'a>(kernel: &mut Function<'a>, access: &Instruction<'a>, piece: Piece<'a>) {
    let (word, loads) = (Operand::Register(piece.word), access.stem() == "ld");
    let between = |opcode, part| match loads {
        true => (opcode, piece.value.clone(), part),
        false => (opcode, part, piece.value.clone()),
    };
    let mut moves = Vec::new();
    if let Some(half) = piece.half {
        let halves = [(); 2].map(|()| Operand::Register(kernel.new_register(Type::B32)));
        let both = Operand::Several(Joining::Vector, halves.to_vec());
        moves.push(("mov.b64", both.clone(), word.clone()));
        moves.push(between("mov.b32", halves[half].clone()));
        if !loads {
            moves.push(("mov.b64", word, both));
        }
    } else {
        moves.push(between(if piece.word.of == Type::B32 { "mov.b32" } else { "mov.b64" }, word));
    }
    for (opcode, to, from) in moves {
        let plain = Instruction::new(opcode, Kind::Computes, vec![to, from]);
        let Instruction { condition, line, .. } = *access;
        kernel.statements.push(Statement::Instruction(Instruction { condition, line, ..plain }));
    }
}
