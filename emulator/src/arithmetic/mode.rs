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

    pub fn write(self, value: Real) -> u64 {
        let mut bits = self.format.round(value, self.rounding);
        if self.flushes && self.format.magnitude(bits) <= self.format.smallest_normal() {
            // The GPU rounds to full precision before it decides whether a result is subnormal. Twice
            // the value is large enough to be rounded in that way.
            let doubled = self.format.round(value.times(Real::of_integer(2)), self.rounding);
            if self.format.magnitude(doubled) < 2 * self.format.smallest_normal() {
                bits &= self.format.sign();
            }
        }
        self.limited(bits)
    }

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
