//! The modifiers of matrix instructions: types, shapes and layouts.

use crate::arithmetic::float::{BF16, E4M3, E5M2, F16, F32, F64, Format, TF32};
use crate::modifiers::Modifiers;

/// The type of a matrix's elements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Element {
    Float(Format),
    Signed(u32),
    Unsigned(u32),
    Bit,
}

impl Element {
    /// The bits that an element takes in a register or in memory.
    pub fn bits(self) -> usize {
        match self {
            Self::Float(format) => format.bits().next_power_of_two() as usize,
            Self::Signed(bits) | Self::Unsigned(bits) => bits as usize,
            Self::Bit => 1,
        }
    }
}

const ELEMENTS: [(&str, Element); 13] = [
    ("f16", Element::Float(F16)),
    ("bf16", Element::Float(BF16)),
    ("tf32", Element::Float(TF32)),
    ("f32", Element::Float(F32)),
    ("f64", Element::Float(F64)),
    ("e4m3", Element::Float(E4M3)),
    ("e5m2", Element::Float(E5M2)),
    ("s32", Element::Signed(32)),
    ("s8", Element::Signed(8)),
    ("u8", Element::Unsigned(8)),
    ("s4", Element::Signed(4)),
    ("u4", Element::Unsigned(4)),
    ("b1", Element::Bit),
];

/// A is `m` by `k`, B is `k` by `n`, and C and D are `m` by `n`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub m: usize,
    pub n: usize,
    pub k: usize,
}

/// Whether the elements of a row or those of a column are adjacent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    Row,
    Column,
}

impl<'a> Modifiers<'a> {
    /// The modifiers of a matrix instruction, without the two that each must have.
    pub fn of_matrix(opcode: &'a str) -> Option<Self> {
        let mut modifiers = Self::of(opcode);
        // Before PTX 6.3, `wmma` implied `.aligned`.
        let is_aligned = modifiers.take("aligned") || modifiers.stem == "wmma";
        (modifiers.take("sync") && is_aligned).then_some(modifiers)
    }

    pub fn element(&mut self) -> Option<Element> {
        self.choose(&ELEMENTS)
    }

    pub fn layout(&mut self) -> Option<Layout> {
        self.choose(&[("row", Layout::Row), ("col", Layout::Column)])
    }

    pub fn shape(&mut self) -> Option<Shape> {
        self.take_first(|word| {
            let (m, rest) = word.strip_prefix('m')?.split_once('n')?;
            let (n, k) = rest.split_once('k')?;
            let size = |digits: &str| digits.parse::<u16>().ok().map(usize::from);
            Some(Shape { m: size(m)?, n: size(n)?, k: size(k)? })
        })
    }
}
