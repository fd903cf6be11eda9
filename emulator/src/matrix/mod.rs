//! The instructions in which a whole warp, or a group of four, works on matrices.
//!
//! PTX leaves open where `wmma` keeps each element, and how a sum of products is rounded. Here both
//! are as on Hopper, whichever GPU is emulated, and `tests/warp-oracle` compares every form with
//! such a GPU's answers.

mod descriptor;
mod fragment;
mod opcode;
mod product;
mod sums;
mod tensor_core;
#[cfg(test)]
mod tests;
mod transfer;
mod warpgroup;

pub use descriptor::{CHUNK, Descriptor, LINE_BYTES};
pub use transfer::{Piece, Pieces, Transfer};
pub use warpgroup::{ROWS_PER_WARP, WarpgroupProduct, decode_warpgroup};

use crate::modifiers::Modifiers;
use crate::operation::{Form, Lanes, Literal, Operation};

/// Decodes `mma`, `wmma.mma` or `movmatrix`. `None` if the emulator lacks the form.
pub fn decode(form: Form) -> Option<Operation> {
    if form.results.iter().chain(form.sources).any(|selector| !selector.is_empty()) {
        return None;
    }
    let mut opcode = Modifiers::of_matrix(form.opcode)?;
    let name = opcode.stem;
    let (results, operation) = match name {
        "mma" => product::mma(&mut opcode)?.into_operation(),
        "wmma" if opcode.take("mma") => product::wmma(&mut opcode)?.into_operation(),
        "movmatrix" if ["m8n8", "trans", "b16"].iter().all(|word| opcode.take(word)) => {
            (1, transposition())
        }
        _ => return None,
    };
    let fits = form.results.len() == results && form.sources.len() == operation.sources.len();
    (fits && opcode.are_all_taken()).then_some(operation)
}

/// Decodes `ldmatrix`, `stmatrix`, `wmma.load` or `wmma.store`, whose fragment has this many
/// registers. The machine reads the state space from the opcode itself.
pub fn decode_transfer(opcode: &str, registers: usize) -> Option<Transfer> {
    let mut opcode = Modifiers::of_matrix(opcode)?;
    let is_shared = opcode.take("shared") || opcode.take("shared::cta");
    let transfer = match opcode.stem {
        "ldmatrix" | "stmatrix" => transfer::rows(&mut opcode, registers)?,
        "wmma" => {
            if !is_shared {
                opcode.take("global");
            }
            transfer::wmma(&mut opcode, registers)?
        }
        _ => return None,
    };
    opcode.are_all_taken().then_some(transfer)
}

fn transposition() -> Operation {
    fn transpose(sources: &[&Lanes], results: &mut [Lanes]) {
        for (lane, result) in results[0].iter_mut().enumerate() {
            let (row, column) = (lane / 4, lane % 4 * 2);
            let half = |from: usize| sources[0][4 * from + row / 2] >> (row % 2 * 16) & 0xffff;
            *result = half(column) | half(column + 1) << 16;
        }
    }
    Operation {
        sources: vec![Literal::Bits],
        reads_carry: false,
        writes_carry: false,
        only_moves_bits: true,
        compute: Box::new(transpose),
        spread: Box::new(|_, unwritten, results| transpose(unwritten, results)),
    }
}
