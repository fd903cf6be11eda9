//! Decodes the instructions that move a matrix between memory and the registers of a warp.

use super::fragment::{Fragment, Role};
use super::opcode::Layout;
use crate::modifiers::Modifiers;
use crate::operation::Lanes;

/// The hardware moves the lines of a matrix in rows of this many bytes, which must be aligned.
const ROW: u64 = 16;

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

/// Decodes `ldmatrix` or `stmatrix`. Each register is a matrix of 8 by 8, and eight lanes give the
/// addresses of its rows. The addresses of any further lanes are not used.
pub fn rows(opcode: &mut Modifiers, registers: usize) -> Option<Transfer> {
    let count = opcode.choose(&[("x1", 1), ("x2", 2), ("x4", 4)])?;
    let transposes = opcode.take("trans");
    if !opcode.take("m8n8") || !opcode.take("b16") || registers != count {
        return None;
    }
    let pieces = move |addresses: &Lanes, _, pieces: &mut Vec<Piece>| {
        for (giver, &start) in (0_u8..).zip(&addresses[..8 * count]) {
            let past = start % ROW;
            if past != 0 {
                return Err(format!(
                    "the address of lane {giver} must be aligned to {ROW} bytes, and is {past} past that"
                ));
            }
            let (register, row) = (giver / 8, giver % 8);
            let bytes = if transposes { 2 } else { 4 };
            pieces.extend((0..ROW as u8 / bytes).map(|column| {
                let (lane, bit) = if transposes {
                    (4 * column + row / 2, row % 2 * 16)
                } else {
                    (4 * row + column, 0)
                };
                Piece { address: start + u64::from(column * bytes), bytes, lane, register, bit }
            }));
        }
        Ok(())
    };
    Some(Transfer {
        is_store: opcode.stem == "stmatrix",
        default_stride: 0,
        pieces: Box::new(pieces),
    })
}

/// Decodes `wmma.load` or `wmma.store`.
pub fn wmma(opcode: &mut Modifiers, registers: usize) -> Option<Transfer> {
    let is_store = opcode.choose(&[("load", false), ("store", true)])?;
    let role = if is_store {
        opcode.choose(&[("d", Role::Sum)])?
    } else {
        opcode.choose(&[("a", Role::A), ("b", Role::B), ("c", Role::Sum)])?
    };
    let (layout, shape, element) = (opcode.layout()?, opcode.shape()?, opcode.element()?);
    let mut fragment = Fragment::of_wmma(role, shape, element)?;
    // From here on, the fragment's lines are those that are adjacent in memory.
    if (role == Role::B) == (layout == Layout::Row) {
        if element.bits() < 8 {
            return None;
        }
        fragment = fragment.transposed();
    }
    if registers != fragment.registers {
        return None;
    }
    let lines = pieces_of_lines(&fragment);
    let (bits, line_bits) = (element.bits() as u64, (fragment.length * fragment.bits) as u64);
    // The manual asks for more, but many kernels that work keep only to what the hardware needs.
    let alignment = ROW.min(line_bits / 8);
    let pieces = move |addresses: &Lanes, stride: u64, pieces: &mut Vec<Piece>| {
        let (start, stride) = (addresses[0], u64::from(stride as u32));
        if let Some(lane) = addresses.iter().position(|&address| address != start) {
            return Err(format!(
                "the address must be the same in all lanes, and lane {lane} has another than lane 0"
            ));
        }
        let past = start % alignment;
        if past != 0 {
            return Err(format!(
                "the address must be aligned to {alignment} bytes, and is {past} past that"
            ));
        }
        let unit = 8 * alignment / bits;
        if !stride.is_multiple_of(unit) {
            return Err(format!(
                "the stride is {stride} elements, and must be a multiple of {unit}"
            ));
        }
        for (index, line) in (0..).zip(&lines) {
            let start = start.wrapping_add(index * stride * bits / 8);
            let moved =
                |piece: &Piece| Piece { address: start.wrapping_add(piece.address), ..*piece };
            pieces.extend(line.iter().map(moved));
        }
        Ok(())
    };
    Some(Transfer { is_store, default_stride: line_bits / bits, pieces: Box::new(pieces) })
}

/// The pieces of each line, with addresses that count from the line's start.
fn pieces_of_lines(fragment: &Fragment) -> Vec<Vec<Piece>> {
    let mut lines = Vec::new();
    for places in fragment.places.chunks(fragment.length) {
        // Neighbours in memory either fill a register together, or are in different registers.
        let shares_register =
            (places[0].lane, places[0].register) == (places[1].lane, places[1].register);
        let together = if shares_register { 32 / fragment.bits } else { 1 };
        let bytes = (together * fragment.bits / 8) as u8;
        let mut line = Vec::new();
        for copy in (0..fragment.registers).step_by(fragment.distinct) {
            for (index, place) in (0..).zip(places.iter().step_by(together)) {
                let (address, register) = (index * u64::from(bytes), place.register + copy as u8);
                line.push(Piece { address, bytes, lane: place.lane, register, bit: place.bit });
            }
        }
        lines.push(line);
    }
    lines
}
