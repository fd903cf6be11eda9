//! An opcode, split into its stem, its types and its other modifiers.

use super::float::{BF16, E2M1, E2M3, E3M2, E4M3, E5M2, F16, F32, F64, Format, Rounding, TF32};
use crate::modifiers::Modifiers;
use crate::operation::{Form, Literal};
use std::ops::{Deref, DerefMut};

/// The lowest `bits` bits.
#[inline]
pub const fn mask(bits: u32) -> u64 {
    if bits >= 64 { u64::MAX } else { (1 << bits) - 1 }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Integer {
    pub bits: u32,
    pub signed: bool,
}

pub const U32: Integer = Integer { bits: 32, signed: false };
pub const S32: Integer = Integer { bits: 32, signed: true };

impl Integer {
    pub const fn unsigned(bits: u32) -> Self {
        Self { bits, signed: false }
    }

    pub const fn with_bits(self, bits: u32) -> Self {
        Self { bits, signed: self.signed }
    }

    /// The sign bit, or zero if the type is unsigned.
    #[inline]
    pub const fn sign(self) -> u64 {
        (self.signed as u64) << (self.bits - 1)
    }

    /// Extends a value to 64 bits. It has no branch, so that a loop over lanes is vectorized.
    #[inline]
    pub const fn extend(self, value: u64) -> u64 {
        self.rank(value).wrapping_sub(self.sign())
    }

    /// How many of the type's values are less than this one.
    #[inline]
    pub const fn rank(self, value: u64) -> u64 {
        (value & mask(self.bits)) ^ self.sign()
    }

    #[inline]
    pub const fn value(self, bits: u64) -> i128 {
        self.rank(bits) as i128 - self.sign() as i128
    }

    pub fn clamp(self, value: i128) -> i128 {
        value.clamp(-i128::from(self.sign()), i128::from(mask(self.bits) - self.sign()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Predicate,
    Bits(u32),
    Integer(Integer),
    IntegerPair(Integer),
    Float(Format),
    FloatPair(Format),
    /// `ue8m0x2`, which holds two powers of two.
    ScalePair,
}

impl Type {
    fn parse(word: &str) -> Option<Self> {
        if let Some(element) = word.strip_suffix("x2") {
            return match (element, Self::parse(element)) {
                ("e5m2", _) => Some(Self::FloatPair(E5M2)),
                ("e4m3", _) => Some(Self::FloatPair(E4M3)),
                ("e3m2", _) => Some(Self::FloatPair(E3M2)),
                ("e2m3", _) => Some(Self::FloatPair(E2M3)),
                ("e2m1", _) => Some(Self::FloatPair(E2M1)),
                ("ue8m0", _) => Some(Self::ScalePair),
                ("u16" | "s16", Some(Self::Integer(of))) => Some(Self::IntegerPair(of)),
                ("f16" | "bf16" | "f32", Some(Self::Float(of))) => Some(Self::FloatPair(of)),
                _ => None,
            };
        }
        Some(match word {
            "pred" => Self::Predicate,
            "f64" => Self::Float(F64),
            "f32" => Self::Float(F32),
            "tf32" => Self::Float(TF32),
            "f16" => Self::Float(F16),
            "bf16" => Self::Float(BF16),
            _ => match word.split_at_checked(1)? {
                ("b", bits @ ("8" | "16" | "32" | "64" | "128")) => Self::Bits(bits.parse().ok()?),
                (kind @ ("u" | "s"), bits @ ("2" | "4" | "8" | "16" | "32" | "64")) => {
                    Self::Integer(Integer { bits: bits.parse().ok()?, signed: kind == "s" })
                }
                _ => return None,
            },
        })
    }

    pub fn elements(self) -> u32 {
        if matches!(self, Self::IntegerPair(_) | Self::FloatPair(_) | Self::ScalePair) {
            2
        } else {
            1
        }
    }

    /// The bits that one element takes up in a register.
    pub fn element_bits(self) -> u32 {
        match self {
            Self::Predicate => 1,
            Self::Bits(bits) => bits,
            Self::Integer(of) | Self::IntegerPair(of) => of.bits,
            Self::Float(of) | Self::FloatPair(of) => of.bits().next_power_of_two(),
            Self::ScalePair => 8,
        }
    }

    pub fn bits(self) -> u32 {
        self.elements() * self.element_bits()
    }

    /// The integer type that is extended to 64 bits as this type is.
    pub fn as_integer(self) -> Integer {
        if let Self::Integer(of) = self { of } else { Integer::unsigned(self.bits()) }
    }

    pub fn format(self) -> Option<Format> {
        if let Self::Float(of) | Self::FloatPair(of) = self { Some(of) } else { None }
    }

    /// Whether `mov` and `selp` take this type, as most instructions do.
    pub fn is_basic(self) -> bool {
        match self {
            Self::Bits(bits) | Self::Integer(Integer { bits, .. }) => (16..=64).contains(&bits),
            _ => matches!(self, Self::Float(F32 | F64)),
        }
    }

    pub fn literal(self) -> Literal {
        match self {
            Self::Float(F32) => Literal::F32,
            Self::Float(F64) => Literal::F64,
            _ => Literal::Bits,
        }
    }
}

/// The modifiers of an instruction that are left, along with the form that they came from.
pub(super) struct Opcode<'a> {
    pub form: Form<'a>,
    modifiers: Modifiers<'a>,
}

impl<'a> Opcode<'a> {
    /// Takes the types out, in their order.
    pub fn parse(form: Form<'a>) -> (Self, Vec<Type>) {
        let mut modifiers = Modifiers::of(form.opcode);
        let types = std::iter::from_fn(|| modifiers.take_first(Type::parse)).collect();
        (Self { form, modifiers }, types)
    }
}

impl<'a> Deref for Opcode<'a> {
    type Target = Modifiers<'a>;

    fn deref(&self) -> &Self::Target {
        &self.modifiers
    }
}

impl DerefMut for Opcode<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.modifiers
    }
}

impl Modifiers<'_> {
    pub fn rounding(&mut self) -> Option<Rounding> {
        use Rounding::{Down, NearestEven, Up, Zero};
        self.choose(&[("rn", NearestEven), ("rz", Zero), ("rm", Down), ("rp", Up)])
    }

    /// Takes `.clamp` or `.wrap`, and says whether it was `.clamp`.
    pub fn clamps(&mut self) -> Option<bool> {
        self.choose(&[("clamp", true), ("wrap", false)])
    }
}

/// Leaves a decoder, through `?`, unless a form obeys a rule of PTX.
pub fn require(rule: bool) -> Option<()> {
    rule.then_some(())
}
