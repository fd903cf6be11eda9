//! Removes the claims in a kernel that ptxas would take on trust.
//!
//! PTX can claim things that nobody checks, such as that a branch does not diverge. A kernel that
//! breaks such a claim has undefined behavior, and so would its guards. Leaving a claim in would
//! therefore be a hole.
//!
//! | In the kernel | In the twin |
//! |---|---|
//! | `.uni` on a conditional branch: a whole warp goes the same way | A plain branch |
//! | `ldu`: a whole warp loads from the same address | `ld` |
//! | `ld.lu`: nothing reads the bytes again | `ld` |
//! | `.ptr` on a parameter: it points into some state space, with some alignment | Nothing |
//! | `.pragma "used_bytes_mask"`: some bytes of a load are not used | Those bytes are zeroed |
//! | Any other pragma that is not known to be harmless | Nothing |
//! | A read of the carry flag, which may have no value | The flag is cleared first |
//!
//! Uninitialized registers and local variables are found by `definitions` and `zeroing`, and
//! `noncoherent` deals with `ld.global.nc`.

use crate::subset::accesses::bytes_of;
use crate::subset::function::{Function, Instruction, Kind, Operand, Register, Statement, Type};

/// The pragmas that only steer ptxas's choice among equally correct machine codes.
const HARMLESS_PRAGMAS: [&str; 3] = ["nounroll", "enable_smem_spilling", "frequency"];

pub fn remove(kernel: &mut Function) {
    for parameter in &mut kernel.variables[..kernel.parameters] {
        if let Some(attribute) = parameter.qualifiers.find(" .ptr") {
            parameter.qualifiers.truncate(attribute);
        }
    }
    // The carry flag has no value at the kernel's start, or after a call.
    let clear_carry = carry_clearing(kernel);
    let mut statements = Vec::with_capacity(kernel.statements.len() + 1);
    statements.extend(clear_carry.clone());
    for statement in std::mem::take(&mut kernel.statements) {
        match statement {
            Statement::Pragma(text) if !is_harmless(text) => {}
            Statement::Instruction(mut instruction) => {
                drop_claims(&mut instruction);
                let zeroing = unused_byte_zeroing(&instruction);
                if zeroing.is_none() {
                    // Without its mask, a load is checked for all its bytes.
                    instruction.used_bytes = None;
                }
                let is_a_call = matches!(instruction.kind, Kind::Calls);
                statements.push(Statement::Instruction(instruction));
                if let Some(mut zeroing) = zeroing {
                    statements.append(&mut zeroing);
                }
                if is_a_call {
                    statements.extend(clear_carry.clone());
                }
            }
            other => statements.push(other),
        }
    }
    kernel.statements = statements;
}

/// A statement that clears the carry flag, or `None` if the kernel never reads the flag.
fn carry_clearing<'a>(kernel: &mut Function<'a>) -> Option<Statement<'a>> {
    if !kernel.instructions().any(|each| matches!(each.stem(), "addc" | "subc" | "madc")) {
        return None;
    }
    let sum = Operand::Register(kernel.new_register(Type::B32));
    let operands = vec![sum, Operand::Integer(0), Operand::Integer(0)];
    Some(Statement::Instruction(Instruction::new("add.cc.u32", Kind::Computes, operands)))
}

fn is_harmless(pragma: &str) -> bool {
    let name = pragma.trim_matches('"').split(' ').next().unwrap_or_default();
    HARMLESS_PRAGMAS.contains(&name)
}

fn drop_claims(instruction: &mut Instruction) {
    if instruction.condition.is_some() && instruction.opcode.ends_with(".uni") {
        instruction.opcode = instruction.stem().to_owned().into();
    } else if let Some(modifiers) = instruction.opcode.strip_prefix("ldu") {
        instruction.opcode = format!("ld{modifiers}").into();
    } else if instruction.stem() == "ld" && instruction.opcode.contains(".lu.") {
        instruction.opcode = instruction.opcode.replace(".lu.", ".").into();
    }
}

/// The statements that zero the bytes which a load claims not to use. Those bytes are not checked,
/// so the kernel must not see them. `None` if it makes no such claim, or they cannot be zeroed.
fn unused_byte_zeroing<'a>(load: &Instruction<'a>) -> Option<Vec<Statement<'a>>> {
    let mask = load.used_bytes?;
    let element_bytes @ ..=8 = load.modifiers().find_map(bytes_of)? else { return None };
    let elements = match load.operands.first()? {
        Operand::Several(_, vector) => &vector[..],
        scalar => std::slice::from_ref(scalar),
    };
    let mut statements = Vec::new();
    for (index, element) in elements.iter().enumerate() {
        let mut used_bits = 0_u64;
        for byte in 0..element_bytes {
            if mask.checked_shr(index as u32 * element_bytes + byte)? & 1 != 0 {
                used_bits |= 0xff << (8 * byte);
            }
        }
        if let Operand::Register(register) = element
            && used_bits.count_ones() < 8 * element_bytes
        {
            let masking = keep_bits(*register, used_bits)?;
            let masking = Instruction { condition: load.condition, line: load.line, ..masking };
            statements.push(Statement::Instruction(masking));
        }
    }
    Some(statements)
}

/// The instruction that clears all but these bits of a register.
fn keep_bits<'a>(register: Register, bits: u64) -> Option<Instruction<'a>> {
    let (clear, mask) = match register.of.bits() {
        16 => ("mov.b16", "and.b16"),
        32 => ("mov.b32", "and.b32"),
        64 => ("mov.b64", "and.b64"),
        _ => return None,
    };
    let (register, literal) = (Operand::Register(register), Operand::Integer(bits as i64));
    Some(match bits {
        0 => Instruction::new(clear, Kind::Computes, vec![register, literal]),
        _ => Instruction::new(mask, Kind::Computes, vec![register.clone(), register, literal]),
    })
}
