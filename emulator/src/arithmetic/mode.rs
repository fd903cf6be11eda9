//! The modifiers that say how a floating-point instruction reads its sources and writes its result.

use super::float::{F64, Format, Real, Rounding};

/// The range to which a result is limited.
#[derive(Clone, Copy, PartialEq)]
pub enum Limit {
    None,
    /// `.sat`, for which a NaN becomes zero.
    ZeroToOne,
    /// `.relu`, for which a NaN stays.
    NotNegative,
}

#[derive(Clone, Copy)]
pub struct Mode {
    pub format: Format,
    pub rounding: Rounding,
    /// `.ftz`, which turns subnormal values into zeros.
    pub flushes: bool,
    pub limit: Limit,
}

impl Mode {
    pub const fn nearest(format: Format) -> Self {
        Self { format, rounding: Rounding::NearestEven, flushes: false, limit: Limit::None }
    }

    #[inline]
    pub fn flush(self, bits: u64) -> u64 {
        if self.flushes { self.format.flush(bits) } else { bits }
    }

    #[inline]
    pub fn read(self, bits: u64) -> Real {
        self.format.decode(self.flush(bits))
    }

    #[inline]
    pub fn read_f64(self, bits: u64) -> f64 {
        self.format.to_f64(self.flush(bits))
    }

    pub fn write(self, value: Real) -> u64 {
        self.finish(self.format.round(value, self.rounding), &|| value)
    }

    #[inline]
    pub fn write_f64(self, value: f64) -> u64 {
        self.finish(self.format.round_f64(value, self.rounding), &|| F64.decode(value.to_bits()))
    }

    #[inline]
    fn finish(self, mut bits: u64, exact: &dyn Fn() -> Real) -> u64 {
        let (format, least) = (self.format, self.format.smallest_normal());
        if self.flushes && (1..=least).contains(&format.magnitude(bits)) {
            // The GPU rounds to full precision before it decides whether a result is subnormal.
            // Twice the value is large enough to be rounded in that way.
            let doubled =
                exact().times(Real::Finite { negative: false, significand: 1, exponent: 1 });
            if format.magnitude(format.round(doubled, self.rounding)) < 2 * least {
                bits &= format.sign();
            }
        }
        self.limited(bits)
    }

    #[inline]
    fn limited(self, bits: u64) -> u64 {
        let format = self.format;
        match self.limit {
            Limit::None => bits,
            Limit::NotNegative if format.is_nan(bits) => bits,
            _ if format.is_nan(bits) || bits & format.sign() != 0 => 0,
            Limit::NotNegative => bits,
            Limit::ZeroToOne => bits.min(format.one()),
        }
    }
}

/// The bit that makes a 64-bit NaN quiet.
pub const QUIET: u64 = 1 << 51;

/// Only 64-bit instructions pass on the payload of a NaN. If the result is a NaN, this returns the
/// first NaN among the sources, which are given in the order in which the GPU prefers them.
#[inline]
pub fn with_payload<const N: usize>(result: u64, sources: [u64; N]) -> u64 {
    let mut nan = F64.nan();
    for source in sources.into_iter().rev() {
        if f64::from_bits(source).is_nan() {
            nan = source | QUIET;
        }
    }
    if f64::from_bits(result).is_nan() { nan } else { result }
}
