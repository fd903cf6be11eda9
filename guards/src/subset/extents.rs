//! The terms in which `accesses` describes the bytes that an instruction reaches.

use super::function::{Base, Operand, Register, Space, Type};

/// One read or write of memory, at the address `base + offset`.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub base: Base<'a>,
    pub offset: i64,
    pub space: Space,
    /// Whether the instruction also accepts an address in the shared memory of another block of
    /// the cluster.
    pub may_be_remote: bool,
    pub is_write: bool,
    pub extent: Extent,
}

/// The bytes that an access covers, counted from its address.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// This many bytes. The GPU refuses an access that is not aligned to its size.
    Aligned(u32),
    /// The word around a narrower value, of which only the bytes within bounds take effect.
    Clipped(Word),
    /// An aligned access that only the warp's first lanes make.
    InLanes { bytes: u32, lanes: u32 },
    /// An aligned access that is made unless the predicate holds.
    Unless { bytes: u32, predicate: Register, is_negated: bool },
    /// `count` bytes. PTX requires that `count` be at most `most`, but nothing enforces it.
    Counted { count: Count, most: u32 },
    /// The rows or columns of a `wmma` matrix, which start `stride` elements apart.
    Matrix { lines: u32, length: u32, element_bytes: u32, stride: Count },
    /// The bytes of a bulk copy. PTX requires that they and the address be multiples of 16.
    Bulk(Count),
    /// One tile of the instruction's tensor map.
    Tile,
}

/// The word that holds a smaller value, for which the GPU has no atomic. The bytes of it that are
/// out of bounds must read as zero and stay as they are.
#[derive(Clone, Copy, PartialEq)]
pub struct Word {
    pub bytes: u32,
    /// The value starts `pointer & low_bits` bytes into the word.
    pub pointer: Register,
    pub low_bits: u32,
}

/// An operand that gives a size or a stride.
#[derive(Clone, Copy, PartialEq)]
pub enum Count {
    Register(Register),
    Constant(u32),
}

impl Count {
    pub(super) fn of(operand: &Operand) -> Option<Self> {
        match operand {
            Operand::Register(register) if register.of.bits() == 32 => {
                Some(Self::Register(*register))
            }
            Operand::Integer(value) => u32::try_from(*value).ok().map(Self::Constant),
            _ => None,
        }
    }
}

/// The size of the type that a modifier names, if it names one that memory can hold.
pub fn bytes_of(name: &str) -> Option<u32> {
    match name {
        "bf16" => Some(2),
        "bf16x2" | "tf32" => Some(4),
        _ => Type::named(name).map(|of| of.bits() / 8).filter(|bytes| *bytes > 0),
    }
}
