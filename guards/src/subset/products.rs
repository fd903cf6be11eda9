//! Takes apart `wgmma.mma_async`, which reads matrices in shared memory through descriptors.
//!
//! Only the dense forms are accepted. In all of them a row of A or a column of B has 32 bytes, so a
//! matrix's footprint follows from its descriptor and the fields of [`Matrix`].

use super::function::{Instruction, Joining, Operand, Register};

/// The rows of A in every shape.
const ROWS_OF_A: u32 = 64;

/// A factor that lies in shared memory.
#[derive(Clone, Copy, PartialEq)]
pub struct Matrix {
    pub descriptor: Register,
    /// The number of its rows if it is A, or of its columns if it is B.
    pub lines: u32,
    /// Whether adjacent elements belong to adjacent lines, and not to one line.
    pub is_transposed: bool,
}

/// The factors in shared memory, or `None` if guards do not cover this form.
pub fn matrices_of(product: &Instruction) -> Option<Vec<Matrix>> {
    let modifiers: Vec<&str> = product.modifiers().collect();
    let ["mma_async", "sync", "aligned", shape, types @ ..] = &modifiers[..] else { return None };
    let (columns, depth) = shape.strip_prefix("m64n")?.split_once('k')?;
    let columns @ 8..=256 = columns.parse().ok()? else { return None };
    for modifier in types {
        let fits = match *modifier {
            "f32" | "s32" | "satfinite" | "and" | "popc" => true,
            // The sums of 8-bit factors may be `f16` too.
            "f16" => depth == "16" || types.iter().any(|other| other.starts_with('e')),
            "bf16" => depth == "16",
            "tf32" => depth == "8",
            "e4m3" | "e5m2" | "s8" | "u8" => depth == "32",
            "b1" => depth == "256",
            _ => false,
        };
        if !fits {
            return None;
        }
    }
    let [Operand::Several(Joining::Vector, _), a, b, _, options @ ..] = &product.operands[..]
    else {
        return None;
    };
    // Two signs may come first, and then a flag for each factor in shared memory.
    let transposes = options.get(2..).unwrap_or_default();
    let mut matrices = Vec::new();
    for (factor, lines) in [(a, ROWS_OF_A), (b, columns)] {
        let descriptor = match factor {
            Operand::Several(Joining::Vector, _) => continue,
            Operand::Register(descriptor) if descriptor.of.bits() == 64 => *descriptor,
            _ => return None,
        };
        let is_transposed = match transposes.get(matrices.len()) {
            None | Some(Operand::Integer(0)) => false,
            Some(Operand::Integer(1)) => true,
            _ => return None,
        };
        matrices.push(Matrix { descriptor, lines, is_transposed });
    }
    let has_all_flags = transposes.is_empty() || transposes.len() == matrices.len();
    (has_all_flags && columns % 8 == 0).then_some(matrices)
}
