//! Floating-point formats of any width, and arithmetic that rounds once, in any direction.
//!
//! [`Format::decode`] gives a [`Real`], on which the operations are exact, and [`Format::round`]
//! gives bits again. No step rounds on the host, so no result depends on it.

/// The direction in which a value goes if the format cannot hold it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rounding {
    NearestEven,
    NearestAway,
    Zero,
    Down,
    Up,
}

impl Rounding {
    /// Divides a magnitude of up to 62 bits by 2 to the power `shift`, which is from 1 to 63.
    #[inline]
    fn shift(self, negative: bool, magnitude: u64, shift: u32) -> u64 {
        let unit = 1 << shift;
        let increment = match self {
            Self::NearestEven => unit / 2 - 1 + (magnitude >> shift & 1),
            Self::NearestAway => unit / 2,
            Self::Down if negative => unit - 1,
            Self::Up if !negative => unit - 1,
            _ => 0,
        };
        (magnitude + increment) >> shift
    }

    #[inline]
    fn overflows_to_infinity(self, negative: bool) -> bool {
        match self {
            Self::NearestEven | Self::NearestAway => true,
            Self::Zero => false,
            Self::Down => negative,
            Self::Up => !negative,
        }
    }
}

/// A value that has not been rounded yet.
///
/// Where a result has more bits than the significand, its lowest bit is set in place of the rest.
/// That bit lies far below any format's last place, so one rounding gives the right answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Real {
    /// The significand times 2 to the power of the exponent. Zero has a sign too.
    Finite {
        negative: bool,
        significand: u128,
        exponent: i32,
    },
    Infinite {
        negative: bool,
    },
    Nan,
}

use Real::{Finite, Infinite, Nan};

impl Real {
    pub const ONE: Self = Finite { negative: false, significand: 1, exponent: 0 };

    pub fn zero(negative: bool) -> Self {
        Finite { negative, significand: 0, exponent: 0 }
    }

    pub fn of_integer(value: i128) -> Self {
        Finite { negative: value < 0, significand: value.unsigned_abs(), exponent: 0 }
    }

    pub fn is_negative(self) -> bool {
        matches!(self, Finite { negative: true, .. } | Infinite { negative: true })
    }

    pub fn is_zero(self) -> bool {
        matches!(self, Finite { significand: 0, .. })
    }

    pub fn negated(self) -> Self {
        match self {
            Finite { negative, significand, exponent } => {
                Finite { negative: !negative, significand, exponent }
            }
            Infinite { negative } => Infinite { negative: !negative },
            Nan => Nan,
        }
    }

    /// Each significand may have 120 bits. The rounding only decides the sign of a zero.
    pub fn plus(self, other: Self, rounding: Rounding) -> Self {
        let agree = self.is_negative() == other.is_negative();
        let zero = Self::zero(if agree { self.is_negative() } else { rounding == Rounding::Down });
        match (self, other) {
            (Nan, _) | (_, Nan) => Nan,
            (Infinite { .. }, Infinite { .. }) if !agree => Nan,
            (infinite @ Infinite { .. }, _) | (_, infinite @ Infinite { .. }) => infinite,
            (Finite { significand: 0, .. }, Finite { significand: 0, .. }) => zero,
            (Finite { significand: 0, .. }, value) | (value, Finite { significand: 0, .. }) => {
                value
            }
            (
                Finite { significand: a, exponent: x, .. },
                Finite { significand: b, exponent: y, .. },
            ) => {
                let (a, b) = (normalized(a, x, 126), normalized(b, y, 126));
                let (negative, (exponent, large), (lower, small)) =
                    if a > b { (self.is_negative(), a, b) } else { (other.is_negative(), b, a) };
                let distance = (exponent - lower).min(127) as u32;
                let small = small >> distance | u128::from(small.trailing_zeros() < distance);
                match if agree { large + small } else { large - small } {
                    0 => zero,
                    significand => Finite { negative, significand, exponent },
                }
            }
        }
    }

    /// Each significand may have 64 bits.
    pub fn times(self, other: Self) -> Self {
        let negative = self.is_negative() != other.is_negative();
        match (self, other) {
            (Nan, _) | (_, Nan) => Nan,
            (
                Finite { significand: a, exponent: x, .. },
                Finite { significand: b, exponent: y, .. },
            ) => Finite { negative, significand: a * b, exponent: x + y },
            _ if self.is_zero() || other.is_zero() => Nan,
            _ => Infinite { negative },
        }
    }

    /// The divisor's significand may have 64 bits.
    pub fn over(self, divisor: Self) -> Self {
        let negative = self.is_negative() != divisor.is_negative();
        match (self, divisor) {
            (Nan, _) | (_, Nan) | (Infinite { .. }, Infinite { .. }) => Nan,
            (Finite { significand: 0, .. }, Finite { significand: 0, .. }) => Nan,
            (Infinite { .. }, _) | (_, Finite { significand: 0, .. }) => Infinite { negative },
            (Finite { significand: 0, .. }, _) | (_, Infinite { .. }) => Self::zero(negative),
            (
                Finite { significand: a, exponent: x, .. },
                Finite { significand: b, exponent: y, .. },
            ) => {
                let (x, a) = normalized(a, x, 127);
                Finite { negative, significand: (a / b) | u128::from(a % b != 0), exponent: x - y }
            }
        }
    }

    pub fn square_root(self) -> Self {
        match self {
            Finite { significand: 0, .. } | Infinite { negative: false } => self,
            Finite { negative: false, significand, exponent } => {
                let (exponent, significand) = normalized(significand, exponent, 126);
                let square = significand << (exponent & 1);
                let root = square.isqrt();
                let significand = root | u128::from(root * root != square);
                Finite { negative: false, significand, exponent: exponent >> 1 }
            }
            _ => Nan,
        }
    }

    /// Rounds a decoded value to a whole number, which keeps its sign if it is zero.
    pub fn whole(self, rounding: Rounding) -> Self {
        match self {
            Finite { negative, significand, exponent } if exponent < 0 => {
                let shift = exponent.unsigned_abs().min(63);
                let significand = rounding.shift(negative, significand as u64, shift).into();
                Finite { negative, significand, exponent: 0 }
            }
            _ => self,
        }
    }

    /// Rounds a decoded value to an integer, and saturates beyond 100 bits. A NaN gives `None`.
    pub fn to_integer(self, rounding: Rounding) -> Option<i128> {
        let magnitude = match self.whole(rounding) {
            Nan => return None,
            Finite { significand: 0, .. } => 0,
            Finite { significand, exponent, .. } if significand.ilog2() as i32 + exponent < 100 => {
                (significand << exponent) as i128
            }
            _ => 1 << 100,
        };
        Some(if self.is_negative() { -magnitude } else { magnitude })
    }
}

/// Moves the highest bit of a significand that is not zero up to bit `top`. The exponent comes
/// first, so that two such pairs compare as their values do.
fn normalized(significand: u128, exponent: i32, top: u32) -> (i32, u128) {
    let shift = top - significand.ilog2();
    (exponent - shift as i32, significand << shift)
}

/// What a format keeps its highest exponent for.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Specials {
    InfinityAndNan,
    /// Only the value whose bits are all ones is a NaN, and there is no infinity.
    OneNan,
    None,
}

/// A sign, an exponent and a fraction. Methods ignore the bits above the sign.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Format {
    pub exponent_bits: u32,
    pub fraction_bits: u32,
    specials: Specials,
}

pub const F64: Format = Format::new(11, 52, Specials::InfinityAndNan);
pub const F32: Format = Format::new(8, 23, Specials::InfinityAndNan);
/// A register holds these 19 bits at its top, above 13 unused ones.
pub const TF32: Format = Format::new(8, 10, Specials::InfinityAndNan);
pub const BF16: Format = Format::new(8, 7, Specials::InfinityAndNan);
pub const F16: Format = Format::new(5, 10, Specials::InfinityAndNan);
pub const E5M2: Format = Format::new(5, 2, Specials::InfinityAndNan);
pub const E4M3: Format = Format::new(4, 3, Specials::OneNan);
pub const E3M2: Format = Format::new(3, 2, Specials::None);
pub const E2M3: Format = Format::new(2, 3, Specials::None);
pub const E2M1: Format = Format::new(2, 1, Specials::None);

impl Format {
    const fn new(exponent_bits: u32, fraction_bits: u32, specials: Specials) -> Self {
        Self { exponent_bits, fraction_bits, specials }
    }

    pub const fn bits(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    pub const fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The bits of the absolute value, which are ordered as the values are.
    pub const fn magnitude(self, bits: u64) -> u64 {
        bits & (self.sign() - 1)
    }

    /// The exponent of the smallest normal value.
    pub const fn min_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1))
    }

    pub const fn smallest_normal(self) -> u64 {
        1 << self.fraction_bits
    }

    pub const fn one(self) -> u64 {
        ((1 << (self.exponent_bits - 1)) - 1) << self.fraction_bits
    }

    /// The largest finite value.
    pub const fn largest(self) -> u64 {
        match self.specials {
            Specials::InfinityAndNan => self.sign() - self.smallest_normal() - 1,
            Specials::OneNan => self.sign() - 2,
            Specials::None => self.sign() - 1,
        }
    }

    /// Positive infinity, or the largest value of a format that has none.
    pub const fn infinity(self) -> u64 {
        self.largest() + matches!(self.specials, Specials::InfinityAndNan) as u64
    }

    /// The NaN that a GPU makes. A format that has none gets its largest value.
    pub const fn nan(self) -> u64 {
        if self.bits() == 64 { 0xfff8 << 48 } else { self.sign() - 1 }
    }

    pub const fn is_nan(self, bits: u64) -> bool {
        self.magnitude(bits) > self.infinity()
    }

    /// Turns a subnormal value into a zero of the same sign.
    pub const fn flush(self, bits: u64) -> u64 {
        if self.magnitude(bits) < self.smallest_normal() { bits & self.sign() } else { bits }
    }

    #[inline]
    pub fn decode(self, bits: u64) -> Real {
        let (negative, magnitude) = (bits & self.sign() != 0, self.magnitude(bits));
        if magnitude > self.largest() {
            return if self.is_nan(bits) { Nan } else { Infinite { negative } };
        }
        // Subnormal values have the same exponent as the smallest normal ones.
        let steps = (magnitude >> self.fraction_bits).saturating_sub(1);
        let significand = u128::from(magnitude - (steps << self.fraction_bits));
        let exponent = self.min_exponent() + steps as i32 - self.fraction_bits as i32;
        Finite { negative, significand, exponent }
    }

    /// This is exact, but for the payload of a NaN.
    #[inline]
    pub fn to_f64(self, bits: u64) -> f64 {
        if self.bits() == 64 {
            return f64::from_bits(bits);
        }
        if self == F32 {
            return f32::from_bits(bits as u32).into();
        }
        let magnitude = match self.decode(bits) {
            Finite { significand, exponent, .. } => {
                f64::from(significand as i32) * f64::from_bits(((exponent + 1023) as u64) << 52)
            }
            Infinite { .. } => f64::INFINITY,
            Nan => f64::NAN,
        };
        if bits & self.sign() == 0 { magnitude } else { -magnitude }
    }

    /// A format that has no infinity saturates.
    pub fn round(self, value: Real, rounding: Rounding) -> u64 {
        let sign = if value.is_negative() { self.sign() } else { 0 };
        match value {
            Nan => self.nan(),
            Infinite { .. } => sign | self.infinity(),
            Finite { significand: 0, .. } => sign,
            Finite { negative, significand, exponent } => {
                let (exponent, significand) = normalized(significand, exponent, 127);
                let upper = (significand >> 66) as u64 | u64::from(significand << 62 != 0);
                self.round_finite(negative, upper, exponent + 127, rounding)
            }
        }
    }

    /// The same as [`Self::round`] for a value that an `f64` holds, and several times faster.
    #[inline]
    pub fn round_f64(self, value: f64, rounding: Rounding) -> u64 {
        match F64.decode(value.to_bits()) {
            Nan => self.nan(),
            Infinite { negative } => (u64::from(negative) * self.sign()) | self.infinity(),
            Finite { negative, significand, exponent } => {
                self.round_finite(negative, (significand as u64) << 9, exponent + 52, rounding)
            }
        }
    }

    /// Bit 61 of the significand stands for 2 to the power `exponent`. It is the highest bit that is
    /// set, unless the value is subnormal in this format.
    #[inline]
    fn round_finite(
        self,
        negative: bool,
        significand: u64,
        exponent: i32,
        rounding: Rounding,
    ) -> u64 {
        let steps = exponent - self.min_exponent();
        let shift = (61 - self.fraction_bits + steps.min(0).unsigned_abs()).min(63);
        let kept = rounding.shift(negative, significand, shift);
        // The leading bit, and a carry out of the fraction, each add one to the exponent's field.
        let field = steps.clamp(0, 1 << self.exponent_bits) as u64;
        let limit =
            if rounding.overflows_to_infinity(negative) { self.infinity() } else { self.largest() };
        (u64::from(negative) * self.sign()) | ((field << self.fraction_bits) + kept).min(limit)
    }
}
