//! Pins each value from a texture or surface that matters to the guards.
//!
//! PTX's memory model does not cover these loads, so ptxas may make one again, as it may with
//! `ld.global.nc`. Their memory can change meanwhile, through a surface. A check and its access
//! could then see two different indices, which would be a hole. So each critical value passes
//! through a shuffle from the thread's own lane, which ptxas cannot repeat:
//!
//! ```text
//! tex.1d.v4.s32.s32 {index, b, c, d}, [texture, {x}];
//! activemask.b32 lanes;                                   // added, as are the next lines
//! xor.b32 index, index, lane;
//! shfl.sync.idx.b32 index, index, lane, 31, lanes;
//! xor.b32 index, index, lane;
//! ```

use super::noncoherent;
use crate::subset::function::{
    Function, Instruction, Joining, Kind, Operand, Register, Statement, Type,
};

const WITH_OTHER_LANES: Kind = Kind::Synchronizes { has_result: true };

pub fn pin_critical_values(kernel: &mut Function) {
    let is_a_fetch = |each: &Instruction| matches!(each.stem(), "tex" | "tld4" | "suld");
    if !kernel.instructions().any(is_a_fetch) {
        return;
    }
    let is_critical = noncoherent::critical_registers(kernel);
    for statement in std::mem::take(&mut kernel.statements) {
        let mut values = Vec::new();
        if let Statement::Instruction(fetch) = &statement
            && is_a_fetch(fetch)
        {
            // A predicate tells whether the texel is resident, which no kernel can change.
            fetch.each_written(&mut |value| {
                if is_critical[value.index] && value.of != Type::PREDICATE {
                    values.push(value);
                }
            });
        }
        kernel.statements.push(statement);
        for value in values {
            pin(kernel, value);
        }
    }
}

/// Appends the shuffles of one register, which take 32 bits each.
fn pin(kernel: &mut Function, value: Register) {
    let [lanes, lane, low, high] =
        [Type::B32; 4].map(|of| Operand::Register(kernel.new_register(of)));
    // `cvt` takes no `.f16` register, so such a value passes through an untyped one.
    let half = Operand::Register(kernel.new_register(Type::B16));
    let is_half = value.of.bits() == 16;
    let whole = if is_half { half.clone() } else { Operand::Register(value) };
    let mut push = |opcode, kind, operands: &[&Operand<'static>]| {
        let operands = operands.iter().map(|operand| (*operand).clone()).collect();
        kernel.statements.push(Statement::Instruction(Instruction::new(opcode, kind, operands)));
    };
    let pair = Operand::Several(Joining::Vector, vec![low.clone(), high.clone()]);
    let (split, join, packed, words) = match value.of.bits() {
        64 => ("mov.b64", "mov.b64", &pair, vec![&low, &high]),
        32 => ("mov.b32", "mov.b32", &low, vec![&low]),
        16 => ("cvt.u32.u16", "cvt.u16.u32", &low, vec![&low]),
        _ => ("cvt.u32.u8", "cvt.u8.u32", &low, vec![&low]),
    };
    if is_half {
        push("mov.b16", Kind::Computes, &[&half, &Operand::Register(value)]);
    }
    push(split, Kind::Computes, &[packed, &whole]);
    push("mov.u32", Kind::Computes, &[&lane, &Operand::Special("%laneid")]);
    push("activemask.b32", WITH_OTHER_LANES, &[&lanes]);
    for word in words {
        // ptxas drops the shuffle of a value that it knows to be the same in all lanes.
        push("xor.b32", Kind::Computes, &[word, word, &lane]);
        push(
            "shfl.sync.idx.b32",
            WITH_OTHER_LANES,
            &[word, word, &lane, &Operand::Integer(31), &lanes],
        );
        push("xor.b32", Kind::Computes, &[word, word, &lane]);
    }
    push(join, Kind::Computes, &[&whole, packed]);
    if is_half {
        push("mov.b16", Kind::Computes, &[&Operand::Register(value), &half]);
    }
}
