//! The ways in which an H100 adds up the products of `mma` and `wgmma`, one for each kind of element.

use super::tensor_core::TensorCore;
use crate::arithmetic::float::{F16, F32, F64, Format, Rounding, TF32};

pub enum Method {
    /// `signs` has the sign bit of A's and B's elements, or zero if they are unsigned.
    Integer { signs: [i32; 2], saturates: bool },
    /// Counts the bits of an `and` or an `xor`.
    Count { is_xor: bool },
    /// One fused multiply-add after the other.
    Double(Rounding),
    /// Adds `step` products at a time.
    TensorCore { d: Format, factors: Format, c: Format, step: usize },
    /// For the 8-bit floats of `wgmma`, which the tensor core adds with less precision.
    EightBit { sums: Format, factors: [Format; 2] },
    /// For the 8-bit floats of `mma`. `as_f16` has the `f16` for each byte of A and of B.
    Widened { sums: Format, as_f16: Box<[[u16; 256]; 2]> },
    /// For `mma.m8n8k4` with `f16`, which ptxas turns into ordinary `f32` arithmetic.
    WithoutTensorCore { d: Format, c: Format },
}

impl Method {
    pub fn widened(sums: Format, factors: [Format; 2]) -> Self {
        let table = |format| std::array::from_fn(|byte| convert(format, F16, byte as u64) as u16);
        Self::Widened { sums, as_f16: Box::new(factors.map(table)) }
    }

    /// Turns the elements of C in `sums` into those of D. `a` and `b` have lines of `k` elements.
    pub fn add_products(&self, mut a: Vec<u64>, mut b: Vec<u64>, k: usize, sums: &mut [u64]) {
        match *self {
            Self::Integer { signs, saturates } => {
                let extend = |bits: &u64, sign: i32| ((*bits as i32 ^ sign) - sign) as i16;
                let a: Vec<_> = a.iter().map(|bits| extend(bits, signs[0])).collect();
                let b: Vec<_> = b.iter().map(|bits| extend(bits, signs[1])).collect();
                for_each_sum(&a, &b, k, sums, |a, b, c| {
                    let dot = a.iter().zip(b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum();
                    let c = c as i32;
                    let sum = if saturates { c.saturating_add(dot) } else { c.wrapping_add(dot) };
                    (sum as u32).into()
                });
            }
            Self::Count { is_xor } => for_each_sum(&a, &b, k, sums, |a, b, c| {
                let count = |(a, b): (&u64, &u64)| if is_xor { a ^ b } else { a & b }.count_ones();
                (c as u32).wrapping_add(a.iter().zip(b).map(count).sum()).into()
            }),
            Self::Double(rounding) => {
                for_each_sum(&a, &b, k, sums, |a, b, c| add_doubles(a, b, c, rounding));
            }
            Self::TensorCore { d, factors, c, step } => {
                if factors == TF32 {
                    for element in a.iter_mut().chain(&mut b) {
                        *element >>= 32 - TF32.bits();
                    }
                }
                // If C and D differ, the narrow one is converted outside the tensor core.
                let inside = if c == d { c } else { F32 };
                convert_all(c, inside, sums);
                let core = TensorCore { factors: [factors; 2], sums: inside, a: &a, b: &b, k };
                for positions in Vec::from_iter(0..k).chunks(step) {
                    core.add(positions, sums);
                }
                convert_all(inside, d, sums);
            }
            Self::EightBit { sums: format, factors } => {
                let core = TensorCore { factors, sums: format, a: &a, b: &b, k };
                core.add_eight_bit(sums);
            }
            Self::Widened { sums: format, ref as_f16 } => {
                for (elements, table) in [&mut a, &mut b].into_iter().zip(as_f16.iter()) {
                    for element in elements {
                        *element = table[usize::from(*element as u8)].into();
                    }
                }
                add_widened(TensorCore { factors: [F16; 2], sums: format, a: &a, b: &b, k }, sums);
            }
            Self::WithoutTensorCore { d, c } => {
                let widen = |format, bits| f32::from_bits(convert(format, F32, bits) as u32);
                let a: Vec<_> = a.iter().map(|&bits| widen(F16, bits)).collect();
                let b: Vec<_> = b.iter().map(|&bits| widen(F16, bits)).collect();
                for_each_sum(&a, &b, k, sums, |a, b, start| {
                    // A product of two `f16` is exact in `f32`, so these sums are the fused ones.
                    let ([p, q, r, s], start) =
                        ([0, 1, 2, 3].map(|i| a[i] * b[i]), widen(c, start));
                    let sum = if d == F16 {
                        start + (p + q) + (r + s)
                    } else {
                        0.0 + p + q + r + s + start
                    };
                    convert(F32, d, sum.to_bits().into())
                });
            }
        }
    }
}

/// Sets the unwritten bits of the sums, given those of A, B and C. `all` has the bits of a sum.
///
/// Kernels often multiply whole tiles of which only some rows were loaded, and drop the other rows
/// of the result. So an unwritten element spoils only the sums that it is a part of.
pub fn spread(a: &[u64], b: &[u64], k: usize, sums: &mut [u64], all: u64) {
    let [rows, columns] = [a, b].map(|lines| -> Vec<bool> {
        lines.chunks(k).map(|line| line.iter().any(|&bits| bits != 0)).collect()
    });
    for_each_sum(
        &rows,
        &columns,
        1,
        sums,
        |row, column, sum| {
            if row[0] || column[0] || sum != 0 { all } else { 0 }
        },
    );
}

/// Replaces each sum with what `add` makes of a line of A, a line of B and that sum.
fn for_each_sum<T>(
    a: &[T],
    b: &[T],
    k: usize,
    sums: &mut [u64],
    add: impl Fn(&[T], &[T], u64) -> u64,
) {
    for (row, sums) in a.chunks_exact(k).zip(sums.chunks_exact_mut(b.len() / k)) {
        for (column, sum) in b.chunks_exact(k).zip(sums) {
            *sum = add(row, column, *sum);
        }
    }
}

fn convert(from: Format, to: Format, bits: u64) -> u64 {
    to.round(from.decode(bits), Rounding::NearestEven)
}

fn convert_all(from: Format, to: Format, elements: &mut [u64]) {
    if from != to {
        for element in elements {
            *element = convert(from, to, *element);
        }
    }
}

/// An H100's `mma` has no 8-bit floats. ptxas multiplies the low halves of the registers as `f16`,
/// then the high halves, and adds C last with an ordinary addition.
fn add_widened(core: TensorCore, sums: &mut [u64]) {
    let mut products = vec![0; sums.len()];
    for half in 0..2 {
        let positions: Vec<_> = (0..core.k).filter(|position| position / 2 % 2 == half).collect();
        core.add(&positions, &mut products);
    }
    let format = core.sums;
    for (sum, product) in sums.iter_mut().zip(products) {
        if format == F32 {
            let total = f32::from_bits(*sum as u32) + f32::from_bits(product as u32);
            *sum = if total.is_nan() { F32.nan() } else { total.to_bits().into() };
        } else {
            let exact = format.decode(*sum).plus(format.decode(product), Rounding::NearestEven);
            *sum = format.round(exact, Rounding::NearestEven);
        }
    }
}

fn add_doubles(row: &[u64], column: &[u64], mut sum: u64, rounding: Rounding) -> u64 {
    for (&a, &b) in row.iter().zip(column) {
        let mut next = if rounding == Rounding::NearestEven {
            f64::from_bits(a).mul_add(f64::from_bits(b), f64::from_bits(sum)).to_bits()
        } else {
            let exact = F64.decode(a).times(F64.decode(b)).plus(F64.decode(sum), rounding);
            F64.round(exact, rounding)
        };
        if F64.is_nan(next) {
            // A NaN among the sources keeps its payload, and is made quiet.
            let source = [b, sum, a].into_iter().find(|&bits| F64.is_nan(bits));
            next = source.unwrap_or(F64.nan()) | 1 << 51;
        }
        sum = next;
    }
    sum
}
