//! Replaces the `.param` variables in which inlined calls passed their arguments and results.
//!
//! Such a variable becomes a register where it can, since a pointer is traced only through
//! registers. Otherwise it becomes a local variable. Either kind is then zeroed like any other, if
//! it may be read before it is written.
//!
//! ```text
//! st.param.b64 [argument], pointer;   becomes   mov.b64 argument, pointer;
//! ld.param.b64 copy, [argument];      becomes   mov.b64 copy, argument;
//! ```

use crate::refusal::{Refusal, Result};
use crate::subset::accesses::{self, Extent};
use crate::subset::function::{
    Base, Function, Instruction, Kind, Operand, Register, Space, Statement, Symbol, Type,
};

/// Where one of the kernel's variables lives after this pass.
#[derive(Clone, Copy)]
enum Storage {
    Unchanged,
    Register(Register),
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
    let passed = |instruction: &Instruction| match instruction.operands[..] {
        [_, Operand::Register(value)] if instruction.opcode.starts_with("st.param") => Some(value),
        _ => None,
    };
    if !function.instructions().any(|instruction| passed(instruction).is_some()) {
        return;
    }
    let mut is_passed = vec![false; function.registers.len()];
    let mut writes = vec![0_usize; function.registers.len()];
    for instruction in function.instructions() {
        instruction.each_written(&mut |register| writes[register.index] += 1);
        if let Some(value) = passed(instruction) {
            is_passed[value.index] = true;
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
        if let Statement::Instruction(instruction) = statement
            && let Some(value) = passed(instruction)
            && let Some(copy) = &rounded[value.index]
        {
            instruction.operands[1] = copy.clone();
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
            storage[index] = match kernel.variables[index].bytes {
                Some(4) => Storage::Register(kernel.new_register(Type::B32)),
                Some(8) => Storage::Register(kernel.new_register(Type::B64)),
                _ => Storage::Local,
            };
        }
    }
    if !has_any {
        return Ok(());
    }
    // A register can stand for a variable only if every use loads or stores all of it.
    for instruction in kernel.instructions() {
        if let Some(index) = named_variable(instruction)
            && let Storage::Register(register) = storage[index]
            && as_a_move(instruction, register).is_none()
        {
            storage[index] = Storage::Local;
        }
    }
    for statement in &mut kernel.statements {
        let Statement::Instruction(instruction) = statement else { continue };
        let Some(index) = named_variable(instruction) else { continue };
        match storage[index] {
            Storage::Unchanged => {}
            Storage::Local => make_local(instruction),
            Storage::Register(register) => {
                if let Some(replacement) = as_a_move(instruction, register) {
                    *instruction = replacement;
                }
            }
        }
    }
    Ok(())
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

/// The `mov` that replaces a load or store of a whole variable, if `register` stands for that.
fn as_a_move<'a>(instruction: &Instruction<'a>, register: Register) -> Option<Instruction<'a>> {
    let bits = register.of.bits();
    let [access] = accesses::of(instruction).ok()?[..] else { return None };
    if access.offset != 0 || access.extent != Extent::Aligned(bits / 8) {
        return None;
    }
    // An untyped `mov` converts nothing, so the operand must have the variable's exact bits.
    let has_the_bits = |operand: &Operand| match operand {
        Operand::Register(other) => other.of.bits() == bits,
        Operand::Integer(_) => !instruction.opcode.contains(".f"),
        Operand::Float(text) => text.len() == "0f".len() + bits as usize / 4 && !text.contains('.'),
        _ => false,
    };
    let variable = Operand::Register(register);
    let operands = match (instruction.stem(), &instruction.operands[..]) {
        ("ld", [result, _]) if has_the_bits(result) => vec![result.clone(), variable],
        ("st", [_, value]) if has_the_bits(value) => vec![variable, value.clone()],
        _ => return None,
    };
    let opcode = if bits == 32 { "mov.b32" } else { "mov.b64" };
    Some(Instruction {
        condition: instruction.condition,
        line: instruction.line,
        ..Instruction::new(opcode, Kind::Computes, operands)
    })
}
