//! The instructions in which each thread computes registers from its own registers.
//!
//! Where PTX leaves a result open, such as the bits of a NaN, it is the one that sm_90 gives.
//! `tests/oracle` compares every form with the answers of such a GPU.

mod approximate;
mod atomic;
mod bits;
mod compare;
mod convert;
pub mod float;
mod floating;
mod integer;
mod lanes;
mod mode;
mod opcode;
mod unwritten;
mod video;

pub use atomic::atomic;

use crate::operation::{Form, Operation};
use opcode::{Opcode, Type, require};

/// `None` if the emulator lacks this instruction, or one of its modifiers.
pub fn decode(form: Form) -> Option<Operation> {
    let (mut opcode, types) = Opcode::parse(form);
    let operation = if opcode.stem.starts_with('v') {
        video::decode(&mut opcode, &types)?
    } else {
        require(form.results.iter().chain(form.sources).all(|selector| selector.is_empty()))?;
        without_selectors(&mut opcode, &types)?
    };
    // The decoders of these three check the number of results themselves.
    require(form.results.len() == 1 || matches!(opcode.stem, "mov" | "setp" | "lop3"))?;
    require(form.sources.len() == operation.sources.len() && opcode.are_all_taken())?;
    Some(operation)
}

fn without_selectors(opcode: &mut Opcode, types: &[Type]) -> Option<Operation> {
    if let Some(is_full) = opcode.choose(&[("approx", false), ("full", true)]) {
        let &[of] = types else { return None };
        return approximate::decode(opcode, of, is_full);
    }
    match (opcode.stem, types) {
        ("cvt", _) => convert::decode(opcode, types),
        ("mov", &[of]) => bits::copy(opcode, of),
        ("and" | "or" | "xor" | "not" | "cnot", &[of]) => bits::logic(opcode, of),
        ("lop3", [Type::Bits(32)]) => bits::truth_table(opcode),
        ("shl" | "shr" | "shf" | "prmt" | "bfe" | "bfi" | "szext" | "brev", &[of]) => {
            bits::rearrange(opcode, of)
        }
        ("popc" | "clz" | "bfind" | "fns" | "bmsk", &[of]) => bits::count(opcode, of),
        ("setp", &[of]) => compare::set_predicate(opcode, of),
        ("set", &[result, of]) => compare::set(opcode, result, of),
        ("selp", &[of]) => compare::select(of),
        ("slct", &[of, by]) => compare::select_by_sign(opcode, of, by),
        ("testp", &[of]) => compare::classify(opcode, of),
        (_, [Type::Float(_) | Type::FloatPair(_), ..]) => floating::decode(opcode, types),
        _ => integer::decode(opcode, types),
    }
}
