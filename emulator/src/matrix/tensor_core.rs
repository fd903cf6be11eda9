//! How an H100's tensor core adds floating-point products to a sum, bit for bit.
//!
//! The products are exact, and are not normalized: the exponent of one is the sum of its factors'
//! exponents. They and the old sum are aligned to the largest of their exponents, and each is cut
//! off toward zero, [`KEPT`] bits after the point. These terms are added exactly. The result is then
//! cut off to `f32`, or rounded to the nearest `f16`.

use crate::arithmetic::float::{F32, Format, Real, Rounding};

/// The bits after the point that each term keeps, which is two more than an `f32` has.
const KEPT: i16 = 25;

/// The terms are never aligned to a lower exponent than this.
const LOWEST: i16 = -133;

/// The exponent that keeps a zero, and any product with it, from deciding the alignment.
const OF_ZERO: i16 = -1000;

/// Every shape has a multiple of this many columns. They are computed side by side, in loops that
/// the compiler turns into vector instructions.
const COLUMNS: usize = 8;

/// The most products that one step adds.
const MOST_PRODUCTS: usize = 16;

/// The factors of `D = A * B + C`. `a` and `b` hold the bits of lines of `k` elements.
pub struct Step<'a> {
    pub factors: Format,
    pub sums: Format,
    pub a: &'a [u64],
    pub b: &'a [u64],
    pub k: usize,
}

/// A significand, which has the value's sign and is under 2 in size, and its exponent. An infinity
/// or a NaN gives a meaningless pair, which keeps to that bound too.
#[inline]
fn split(format: Format, bits: u64) -> (f32, i16) {
    let magnitude = format.magnitude(bits) as i32;
    // Subnormal values have the same exponent as the smallest normal ones.
    let steps = ((magnitude >> format.fraction_bits) - 1).max(0);
    let whole = magnitude - (steps << format.fraction_bits);
    let size = whole as f32 * power_of_two(-(format.fraction_bits as i16));
    let sign = u32::from(bits & format.sign() != 0) << 31;
    let exponent = if magnitude == 0 { OF_ZERO } else { (format.min_exponent() + steps) as i16 };
    (f32::from_bits(size.to_bits() | sign), exponent)
}

/// Gives zero for an exponent below those of the normal `f32`.
#[inline]
fn power_of_two(exponent: i16) -> f32 {
    f32::from_bits(u32::from((exponent + 127).max(0) as u16) << 23)
}

impl Step<'_> {
    /// Adds the products at these positions of the lines to each sum, with one rounding.
    pub fn add(&self, positions: impl Iterator<Item = usize>, sums: &mut [u64]) {
        self.add_at(&positions.take(MOST_PRODUCTS).collect::<Vec<_>>(), sums);
    }

    fn add_at(&self, positions: &[usize], sums: &mut [u64]) {
        let (k, n) = (self.k, self.b.len() / self.k);
        let largest = self.factors.largest();
        let is_special = |found, &bits| found | (self.factors.magnitude(bits) > largest);
        let has_special_factor = self.a.iter().chain(self.b).fold(false, is_special);
        let mut rows = Vec::with_capacity(self.a.len());
        for row in self.a.chunks_exact(k) {
            rows.extend(positions.iter().map(|&at| split(self.factors, row[at])));
        }
        for first in (0..n).step_by(COLUMNS) {
            let mut columns = [([0.0; COLUMNS], [0; COLUMNS]); MOST_PRODUCTS];
            for ((significands, exponents), at) in columns.iter_mut().zip(positions) {
                for j in 0..COLUMNS {
                    (significands[j], exponents[j]) =
                        split(self.factors, self.b[(first + j) * k + at]);
                }
            }
            for (i, row) in rows.chunks_exact(positions.len()).enumerate() {
                let sums = &mut sums[i * n + first..][..COLUMNS];
                let starts = std::array::from_fn(|j| split(self.sums, sums[j]));
                let (totals, tops) = add_aligned(row, &columns, starts);
                for (j, sum) in sums.iter_mut().enumerate() {
                    if (has_special_factor || self.sums.magnitude(*sum) > self.sums.largest())
                        && let Some(special) = self.special(i, first + j, positions, *sum)
                    {
                        *sum = special;
                    } else {
                        *sum = self.round(totals[j], i32::from(tops[j] - KEPT));
                    }
                }
            }
        }
    }

    /// The result, if an infinity or a NaN among its terms decides it.
    #[cold]
    fn special(&self, row: usize, column: usize, positions: &[usize], start: u64) -> Option<u64> {
        let (mut total, largest) = (self.sums.decode(start), self.factors.largest());
        for at in positions {
            let (a, b) = (self.a[row * self.k + at], self.b[column * self.k + at]);
            if self.factors.magnitude(a).max(self.factors.magnitude(b)) > largest {
                let product = self.factors.decode(a).times(self.factors.decode(b));
                total = total.plus(product, Rounding::Zero);
            }
        }
        if let Real::Finite { .. } = total {
            return None;
        }
        Some(self.sums.round(total, Rounding::Zero))
    }

    /// Rounds `total` times 2 to the power of `exponent`.
    #[inline]
    fn round(&self, total: i64, exponent: i32) -> u64 {
        let negative = total < 0;
        let exact = Real::Finite { negative, significand: total.unsigned_abs().into(), exponent };
        // A sum that comes to zero is positive, whatever the signs of its terms.
        let round = |rounding| {
            let bits = self.sums.round(exact, rounding);
            if bits == self.sums.sign() { 0 } else { bits }
        };
        if self.sums != F32 {
            return round(Rounding::NearestEven);
        }
        let value = total as f64 * f64::from_bits(((exponent + 1023) as u64) << 52);
        let cut = f64::from_bits(value.to_bits() >> 29 << 29);
        if cut.abs() < f64::from(f32::MIN_POSITIVE) {
            return round(Rounding::Zero);
        }
        // The conversion is exact, unless it overflows to infinity as the tensor core does.
        (cut as f32).to_bits().into()
    }
}

/// Adds the products of a row with each column to that column's start. Returns the totals, in units
/// of the last kept bit, and the exponents to which they are aligned.
#[inline]
fn add_aligned(
    row: &[(f32, i16)],
    columns: &[([f32; COLUMNS], [i16; COLUMNS]); MOST_PRODUCTS],
    starts: [(f32, i16); COLUMNS],
) -> ([i64; COLUMNS], [i16; COLUMNS]) {
    let mut tops = starts.map(|(_, exponent)| exponent.max(LOWEST));
    for ((_, a), (_, b)) in row.iter().zip(columns) {
        for j in 0..COLUMNS {
            tops[j] = tops[j].max(a + b[j]);
        }
    }
    // Each product is under 2^27 units, so 16 of them fit in 32 bits.
    let mut products = [0_i32; COLUMNS];
    for ((a, a_exponent), (b, b_exponents)) in row.iter().zip(columns) {
        for j in 0..COLUMNS {
            let term = a * b[j] * power_of_two(a_exponent + b_exponents[j] - tops[j] + KEPT);
            // SAFETY: `split` keeps both significands under 2, and `tops` has the largest exponent,
            // so the term is finite and under 2^27. The checks of `as` would not vectorize.
            products[j] += unsafe { term.to_int_unchecked::<i32>() };
        }
    }
    let totals = std::array::from_fn(|j| {
        let (start, exponent) = starts[j];
        i64::from(products[j]) + (start * power_of_two(exponent - tops[j] + KEPT)) as i64
    });
    (totals, tops)
}
