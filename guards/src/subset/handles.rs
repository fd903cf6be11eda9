//! Takes apart the instructions that reach a texture or a surface through its handle.
//!
//! The GPU keeps such an access within the memory that the handle's object describes, whatever its
//! coordinates and geometry. So only the handle needs a check.

use super::extents::bytes_of;
use super::function::{Base, Instruction, Joining, Operand, Register};
use warpsmith_arch::guards::Referent;

#[derive(Clone, Copy, PartialEq)]
pub struct HandleUse {
    pub handle: Register,
    /// [`Referent::Texture`] or [`Referent::Surface`].
    pub to: Referent,
    pub is_write: bool,
}

/// Whether an instruction is one for [`of`].
pub fn is_one(instruction: &Instruction) -> bool {
    matches!(instruction.stem(), "tex" | "tld4" | "txq" | "suld" | "sust" | "sured" | "suq")
}

/// `None` if guards do not cover this form, which has a separate sampler or names a texture
/// variable, for example.
pub fn of(instruction: &Instruction) -> Option<HandleUse> {
    let handle = match instruction.results_and_inputs().1.first()? {
        Operand::Address(Base::Register(handle), 0) => *handle,
        Operand::Several(Joining::Brackets, parts) => match parts[..] {
            [Operand::Register(handle), _] => handle,
            _ => return None,
        },
        _ => return None,
    };
    let to =
        if instruction.opcode.starts_with('t') { Referent::Texture } else { Referent::Surface };
    let is_query = instruction.stem().ends_with('q');
    let is_covered = handle.of.bits() == 64 && (is_query || instruction.modifiers().all(is_known));
    is_covered.then_some(HandleUse { handle, to, is_write: !instruction.has_result() })
}

fn is_known(modifier: &str) -> bool {
    match modifier {
        "1d" | "2d" | "3d" | "a1d" | "a2d" | "cube" | "acube" => true,
        "base" | "level" | "grad" | "r" | "g" | "b" | "a" | "p" | "v2" | "v4" => true,
        "trap" | "clamp" | "zero" | "ca" | "cg" | "cs" | "cv" | "wb" | "wt" => true,
        "add" | "min" | "max" | "and" | "or" => true,
        _ => bytes_of(modifier).is_some(),
    }
}
