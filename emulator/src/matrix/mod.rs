//! The instructions in which a whole warp works on matrices.

use crate::operation::{Form, Lanes, Operation};

/// Decodes `mma`, `wmma.mma` or `movmatrix`. `None` if the emulator lacks the form.
pub fn decode(_form: Form) -> Option<Operation> {
    None
}

/// Decodes `ldmatrix`, `stmatrix`, `wmma.load` or `wmma.store`, whose fragment has this many
/// registers. The machine reads the state space from the opcode itself.
pub fn decode_transfer(_opcode: &str, _registers: usize) -> Option<Transfer> {
    None
}

/// How an instruction moves a matrix between memory and the registers of a warp.
pub struct Transfer {
    pub is_store: bool,
    /// The stride in elements, where the instruction has no operand for it.
    pub default_stride: u64,
    pub pieces: Pieces,
}

/// Lists the pieces, given each lane's address and the stride in elements. An error says in words
/// which rule of alignment the operands break, and may start with "the address" or "the stride".
pub type Pieces = Box<dyn Fn(&Lanes, u64, &mut Vec<Piece>) -> Result<(), String> + Send + Sync>;

/// Adjacent bytes of memory that belong to one register of one lane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Piece {
    pub address: u64,
    /// 1, 2, 4 or 8.
    pub bytes: u8,
    pub lane: u8,
    /// The index of the register in the fragment.
    pub register: u8,
    /// The lowest of the register's bits that the piece holds.
    pub bit: u8,
}
