//! How an H100's tensor core adds floating-point products to a sum, bit for bit.
//!
//! The products are exact, and are not normalized: the exponent of one is the sum of its factors'
//! exponents. They and the old sum are aligned to the largest of their exponents, and each is cut
//! off toward zero, `KEPT` bits after the point. These terms are added exactly. The result is
//! then cut off to `f32`, or rounded to the nearest `f16`.
//!
//! One step adds `WIDTH` products. Shorter lines are padded with zeros, since the compiler turns
//! loops of a fixed length into vector instructions.

use crate::arithmetic::float::{F16, F32, Format, Real, Rounding};

/// The terms are aligned to at most this far below the exponent of the smallest normal sum.
const BELOW_NORMAL: i16 = 7;

/// The exponent that keeps a zero, and any product with it, from deciding the alignment.
const OF_ZERO: i16 = -1000;

/// The factors of `D = A * B + C`. `a` and `b` hold the bits of lines of `k` elements, and the sums
/// are `f16` or `f32`.
pub struct TensorCore<'a> {
    /// The formats of A and B.
    pub factors: [Format; 2],
    pub sums: Format,
    pub a: &'a [u64],
    pub b: &'a [u64],
    pub k: usize,
}

/// The part of a row of A or a column of B that one step uses, as [`split`] gives it.
struct Line<const WIDTH: usize> {
    bits: [u32; WIDTH],
    significands: [f32; WIDTH],
    exponents: [i16; WIDTH],
    /// Whether it has an infinity or a NaN.
    is_special: bool,
}

impl TensorCore<'_> {
    /// Adds the products at up to 16 positions of the lines to each sum, with one rounding. Each
    /// term keeps two bits more than an `f32` has.
    pub fn add(&self, positions: &[usize], sums: &mut [u64]) {
        self.step::<16, 25>(positions, sums);
    }

    /// Adds all 32 products of 8-bit floats to each sum. The terms and the result keep ten bits
    /// fewer than an `f32` has.
    pub fn add_eight_bit(&self, sums: &mut [u64]) {
        self.step::<32, 13>(&Vec::from_iter(0..self.k), sums);
    }

    fn step<const WIDTH: usize, const KEPT: i16>(&self, positions: &[usize], sums: &mut [u64]) {
        let rows = self.lines::<WIDTH>(self.factors[0], self.a, positions);
        let columns = self.lines(self.factors[1], self.b, positions);
        for (row, sums) in rows.iter().zip(sums.chunks_exact_mut(columns.len())) {
            for (column, sum) in columns.iter().zip(sums) {
                // Each branch gets its own copy of the code, in which the format is a constant.
                *sum = if self.sums == F32 {
                    self.add_lines::<WIDTH, KEPT>(F32, row, column, *sum)
                } else {
                    self.add_lines::<WIDTH, KEPT>(F16, row, column, *sum)
                };
            }
        }
    }

    fn lines<const WIDTH: usize>(
        &self,
        format: Format,
        elements: &[u64],
        positions: &[usize],
    ) -> Vec<Line<WIDTH>> {
        let mut lines = Vec::with_capacity(elements.len() / self.k);
        let (sign, largest) = (format.sign() as u32, format.largest() as u32);
        for elements in elements.chunks_exact(self.k) {
            let mut bits = [0; WIDTH];
            for (bits, &position) in bits.iter_mut().zip(positions) {
                *bits = elements[position] as u32;
            }
            let (mut significands, mut exponents) = ([0.0; WIDTH], [0; WIDTH]);
            let mut is_special = false;
            for at in 0..WIDTH {
                (significands[at], exponents[at]) = split(format, bits[at]);
                is_special |= bits[at] & !sign > largest;
            }
            lines.push(Line { bits, significands, exponents, is_special });
        }
        lines
    }

    #[inline(always)]
    fn add_lines<const WIDTH: usize, const KEPT: i16>(
        &self,
        format: Format,
        row: &Line<WIDTH>,
        column: &Line<WIDTH>,
        start: u64,
    ) -> u64 {
        if row.is_special || column.is_special || format.magnitude(start) > format.largest() {
            return self.special(&row.bits, &column.bits, start);
        }
        let (significand, exponent) = split(format, start as u32);
        let lowest = format.min_exponent() as i16 - BELOW_NORMAL;
        let (products, top) = add_products::<WIDTH, KEPT>(row, column, exponent.max(lowest));
        let total = i64::from(products) + i64::from(cut::<KEPT>(significand, exponent, top));
        round::<KEPT>(format, total, (top - KEPT).into())
    }

    /// The result if an infinity or a NaN is among the terms, in which no finite product counts.
    #[cold]
    fn special(&self, row: &[u32], column: &[u32], start: u64) -> u64 {
        let mut total = self.sums.decode(start);
        for (&a, &b) in row.iter().zip(column) {
            let product = self.factors[0].decode(a.into()).times(self.factors[1].decode(b.into()));
            if !matches!(product, Real::Finite { .. }) {
                total = total.plus(product, Rounding::Zero);
            }
        }
        self.sums.round(total, Rounding::Zero)
    }
}

/// A significand, which has the value's sign and is under 2 in size, and its exponent. An infinity
/// or a NaN gives a meaningless pair, which keeps to that bound too.
#[inline(always)]
fn split(format: Format, bits: u32) -> (f32, i16) {
    let sign = format.sign() as u32;
    let magnitude = (bits & (sign - 1)) as i32;
    // Subnormal values have the same exponent as the smallest normal ones.
    let steps = ((magnitude >> format.fraction_bits) - 1).max(0);
    let whole = magnitude - (steps << format.fraction_bits);
    let size = whole as f32 * power_of_two(-(format.fraction_bits as i16));
    let exponent = if magnitude == 0 { OF_ZERO } else { (format.min_exponent() + steps) as i16 };
    (f32::from_bits(size.to_bits() | (bits & sign) << (32 - format.bits())), exponent)
}

/// Gives zero for an exponent below those of the normal `f32`.
#[inline(always)]
fn power_of_two(exponent: i16) -> f32 {
    f32::from_bits(u32::from((exponent + 127).max(0) as u16) << 23)
}

/// A term in units of the last kept bit. The significand must be under 4, and the exponent at most
/// `top`.
#[inline(always)]
fn cut<const KEPT: i16>(significand: f32, exponent: i16, top: i16) -> i32 {
    debug_assert!(significand.abs() < 4.0 && exponent <= top);
    // SAFETY: Both callers take their significands from `split`, and `top` from `add_products`. So
    // the value is finite and under 2^27. The checks that `as` makes would not be vectorized.
    unsafe { (significand * power_of_two(exponent - top + KEPT)).to_int_unchecked() }
}

/// The sum of the cut products, and the exponent to which they are aligned, which is at least
/// `top`. Sixteen terms under 2^27 fit in 32 bits, and so do 32 shorter ones.
#[inline(never)]
fn add_products<const WIDTH: usize, const KEPT: i16>(
    row: &Line<WIDTH>,
    column: &Line<WIDTH>,
    mut top: i16,
) -> (i32, i16) {
    let mut exponents = row.exponents;
    for (exponent, other) in exponents.iter_mut().zip(&column.exponents) {
        *exponent += other;
        top = top.max(*exponent);
    }
    let mut total = 0;
    for (at, &exponent) in exponents.iter().enumerate() {
        total += cut::<KEPT>(row.significands[at] * column.significands[at], exponent, top);
    }
    (total, top)
}

/// Rounds `total` times 2 to the power of `exponent`.
#[inline(always)]
fn round<const KEPT: i16>(format: Format, total: i64, exponent: i32) -> u64 {
    let mut rounding = Rounding::NearestEven;
    if format == F32 {
        let value = total as f64 * f64::from_bits(((exponent + 1023) as u64) << 52);
        let dropped = 52 - KEPT.min(23);
        let kept = f64::from_bits(value.to_bits() >> dropped << dropped);
        if kept.abs() >= f64::from(f32::MIN_POSITIVE) {
            // The conversion is exact, unless it overflows to infinity as the tensor core does.
            return (kept as f32).to_bits().into();
        }
        rounding = Rounding::Zero;
    }
    let significand = total.unsigned_abs().into();
    let bits = format.round(Real::Finite { negative: total < 0, significand, exponent }, rounding);
    // A sum that comes to zero is positive, whatever the signs of its terms.
    if bits == format.sign() { 0 } else { bits }
}
