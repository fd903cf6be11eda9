//! The modifiers of a matrix instruction. A decoder takes each one that it knows, so that any other
//! is left over and refuses the instruction.

use crate::arithmetic::float::{BF16, E4M3, E5M2, F16, F32, F64, Format, TF32};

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

pub struct Opcode<'a> {
    pub name: &'a str,
    modifiers: Vec<&'a str>,
}

impl<'a> Opcode<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut words = text.split('.');
        let mut opcode = Self { name: words.next()?, modifiers: words.collect() };
        // Before PTX 6.3, `wmma` implied `.aligned`.
        let is_aligned = opcode.take("aligned") || opcode.name == "wmma";
        (opcode.take("sync") && is_aligned).then_some(opcode)
    }

    pub fn take(&mut self, modifier: &str) -> bool {
        self.choose(&[(modifier, ())]).is_some()
    }

    /// Takes the first modifier that is one of the choices.
    pub fn choose<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        self.take_first(|word| Some(choices.iter().find(|(name, _)| *name == word)?.1))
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

    pub fn is_used_up(&self) -> bool {
        self.modifiers.is_empty()
    }

    fn take_first<T>(&mut self, read: impl Fn(&str) -> Option<T>) -> Option<T> {
        for (index, word) in self.modifiers.iter().enumerate() {
            if let Some(value) = read(word) {
                self.modifiers.remove(index);
                return Some(value);
            }
        }
        None
    }
}
