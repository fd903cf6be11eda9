//! The types of operands, and the values on which instructions are likeliest to go wrong.

use crate::random::{Random, mask};

/// A floating-point format. The oracle has its own, to share no mistake with the emulator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Float {
    pub exponent: u32,
    pub fraction: u32,
}

impl Float {
    pub fn bits(self) -> u32 {
        1 + self.exponent + self.fraction
    }

    pub fn bias(self) -> i32 {
        (1 << (self.exponent - 1)) - 1
    }

    fn edges(self) -> Vec<u64> {
        let (unit, half) = (1 << self.fraction, 1 << (self.fraction - 1));
        let (one, infinity) = (self.bias() as u64 * unit, mask(self.exponent) * unit);
        // Products of the values around `unit` and `one` show when a result counts as subnormal.
        let small = [0, 1, unit - 1, unit, unit + 1];
        let middle =
            [one - unit, one - 2, one - 1, one, one + 1, one + half, one + unit + half / 2];
        // The last NaN of a 16-bit format is the one that `fma.oob` looks for.
        let large =
            [infinity - 1, infinity, infinity + 5, infinity + half, mask(self.bits() - 1) - 8];
        let magnitudes = [&small[..], &middle, &large].concat();
        magnitudes.iter().flat_map(|value| [*value, value | 1 << (self.bits() - 1)]).collect()
    }

    fn random(self, random: &mut Random) -> u64 {
        // Some integer or floating-point type ends at each of these powers of two.
        const LIMITS: [i32; 20] =
            [-149, -133, -126, -24, -16, -14, -9, -6, 0, 7, 8, 10, 15, 16, 23, 31, 32, 52, 63, 127];
        let exponent = match random.below(8) {
            0..3 => self.bias() + random.pick(&LIMITS) + random.below(3) as i32 - 1,
            3..6 => self.bias() + random.below(12) as i32 - 5,
            6 => random.below(self.fraction) as i32,
            _ => random.below(1 << self.exponent) as i32,
        };
        let fraction = near_a_tie(random, self.fraction);
        let sign = random.bits() & 1 << (self.bits() - 1);
        sign | (exponent as u64 & mask(self.exponent)) << self.fraction | fraction
    }
}

/// Random bits, which often end in many zeros or ones, so that rounding meets ties and carries.
fn near_a_tie(random: &mut Random, bits: u32) -> u64 {
    // One bit more than the fraction of `e5m2`, `e4m3`, `bf16`, `f16`, `f32` or `f64` makes a tie.
    let any = random.below(bits + 1);
    let kept = random.pick(&[0, 3, 4, 8, 11, 24, 53, any, any]);
    let low = mask(bits.saturating_sub(kept));
    mask(bits)
        & match random.below(8) {
            0..3 => random.bits(),
            3 | 4 => random.bits() & !low,
            5 => random.bits() & !low | 1,
            6 => random.bits() | low,
            _ => !low ^ random.bits() & 1,
        }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    Integer {
        bits: u32,
    },
    Float(Float),
    /// A 32-bit shift, position or length, which is mostly small.
    Count,
    /// The index of one of 32 bits.
    Bit,
    Literal(u64),
}

impl Element {
    pub fn bits(self) -> u32 {
        match self {
            Self::Integer { bits } => bits,
            Self::Float(format) => format.bits(),
            Self::Count | Self::Bit | Self::Literal(_) => 32,
        }
    }

    pub fn edges(self) -> Vec<u64> {
        let mut edges: Vec<u64> = match self {
            Self::Integer { bits } => {
                let mut values = vec![0, 1, 2, 3, 0x8080_8080_8080_8080, 0x7f80_7f80_7f80_7f80];
                for power in [7, 8, 15, 16, 23, 31, 32, 63] {
                    values.extend([1 << power, (1 << power) - 1]);
                }
                values.iter().flat_map(|value| [value & mask(bits), !value & mask(bits)]).collect()
            }
            Self::Float(format) => format.edges(),
            Self::Count => {
                let small =
                    [0, 1, 2, 7, 8, 15, 16, 17, 31, 32, 33, 63, 64, 65, 255, 256, 257, 65536];
                small
                    .into_iter()
                    .chain([i32::MAX, i32::MIN, -1, -2, -32])
                    .map(|count| u64::from(count as u32))
                    .collect()
            }
            Self::Bit => vec![0, 1, 15, 30, 31],
            Self::Literal(value) => vec![value],
        };
        edges.sort_unstable();
        edges.dedup();
        edges
    }

    pub fn random(self, random: &mut Random) -> u64 {
        mask(self.bits())
            & match self {
                Self::Integer { bits } => {
                    let any = 1 + random.below(bits);
                    let length = random.pick(&[bits, any]);
                    let value = near_a_tie(random, length - 1) | random.bits() & 1 << (length - 1);
                    if random.below(2) == 0 { value } else { value.wrapping_neg() }
                }
                Self::Float(format) => format.random(random),
                Self::Count => match random.below(8) {
                    0 => random.bits(),
                    1 => u64::from(random.below(20)).wrapping_neg(),
                    2..5 => random.below(70).into(),
                    _ => random.below(20).into(),
                },
                Self::Bit => random.below(32).into(),
                Self::Literal(value) => value,
            }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub element: Element,
    pub is_pair: bool,
}

pub const PREDICATE: Type = Type::integer(1);

impl Type {
    pub const fn integer(bits: u32) -> Self {
        Self { element: Element::Integer { bits }, is_pair: false }
    }

    /// `None` for a word that names no type.
    pub fn parse(word: &str) -> Option<Self> {
        let float = |exponent, fraction| Element::Float(Float { exponent, fraction });
        let name = word.strip_suffix("x2").unwrap_or(word);
        let element = match name {
            "pred" => PREDICATE.element,
            "count" => Element::Count,
            "bit" => Element::Bit,
            "f64" => float(11, 52),
            "f32" | "tf32" => float(8, 23),
            "bf16" => float(8, 7),
            "f16" => float(5, 10),
            "e4m3" | "e5m2" | "e2m3" | "e3m2" | "ue8m0" => Element::Integer { bits: 8 },
            "e2m1" => Element::Integer { bits: 4 },
            _ => Element::Integer { bits: name.strip_prefix(['b', 'u', 's'])?.parse().ok()? },
        };
        Some(Self { element, is_pair: name != word })
    }

    pub fn bits(self) -> u32 {
        self.element.bits() << u32::from(self.is_pair)
    }
}
