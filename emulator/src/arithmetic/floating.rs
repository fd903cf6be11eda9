//! The floating-point arithmetic whose results PTX fixes exactly.

use super::float::{BF16, F16, F32, F64, Format, Real, Rounding};
use super::lanes::{each, elementwise, fast, has_fused_multiply_add};
use super::mode::{Limit, Mode, QUIET, with_payload};
use super::opcode::{Opcode, Type, mask, require};
use super::unwritten::opaque;
use crate::operation::{Compute, Operation};

pub fn decode(opcode: &mut Opcode, types: &[Type]) -> Option<Operation> {
    let of = match *types {
        [of @ (Type::Float(F64 | F32 | F16 | BF16) | Type::FloatPair(F32 | F16 | BF16))] => of,
        [Type::Float(F32), Type::Float(narrow @ (F16 | BF16))] => return mixed(opcode, narrow),
        _ => return None,
    };
    let format = of.format()?;
    let flushes = matches!(format, F32 | F16) && opcode.take("ftz");
    if (opcode.stem, format) == ("rcp", F64) {
        // ptxas takes this modifier here, but the GPU keeps subnormal values all the same.
        opcode.take("ftz");
    }
    let mode = Mode { flushes, ..Mode::nearest(format) };
    let (sources, compute) = match opcode.stem {
        "add" | "sub" | "mul" | "fma" | "mad" | "div" | "rcp" | "sqrt" => {
            rounded(opcode, of, mode)?
        }
        _ if of == Type::FloatPair(F32) => return None,
        "min" | "max" => extremes(opcode, of, mode)?,
        "abs" | "neg" => {
            let (kept, flipped) =
                if opcode.stem == "abs" { (!format.sign(), 0) } else { (u64::MAX, format.sign()) };
            let change = move |[a]: [u64; 1]| match format {
                _ if !format.is_nan(a) => mode.flush(a) & kept ^ flipped,
                F64 => a | QUIET,
                _ => format.nan(),
            };
            let quick = move |[a]: [u64; 1]| {
                if F32.is_nan(a) { F32.nan() } else { (a & kept ^ flipped) & mask(32) }
            };
            (1, if format == F32 && !flushes { fast(quick) } else { elementwise(of, change) })
        }
        "copysign" if of.is_basic() && !flushes => {
            (2, each(move |[a, b]| a & format.sign() | format.magnitude(b)))
        }
        _ => return None,
    };
    Some(opaque(&[of; 3][..sources], of, compute))
}

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    Add,
    Subtract,
    Multiply,
    MultiplyAdd,
    Divide,
    Reciprocal,
    SquareRoot,
}

impl Operator {
    /// Also returns the number of sources.
    fn named(name: &str) -> Option<(Self, usize)> {
        Some(match name {
            "add" => (Self::Add, 2),
            "sub" => (Self::Subtract, 2),
            "mul" => (Self::Multiply, 2),
            "fma" | "mad" => (Self::MultiplyAdd, 3),
            "div" => (Self::Divide, 2),
            "rcp" => (Self::Reciprocal, 1),
            "sqrt" => (Self::SquareRoot, 1),
            _ => return None,
        })
    }

    fn take_rounding(self, opcode: &mut Opcode) -> Option<Rounding> {
        let is_optional = matches!(self, Self::Add | Self::Subtract | Self::Multiply);
        opcode.rounding().or(is_optional.then_some(Rounding::NearestEven))
    }

    fn exact(self, [a, b, c]: [Real; 3], rounding: Rounding) -> Real {
        match self {
            Self::Add => a.plus(b, rounding),
            Self::Subtract => a.plus(b.negated(), rounding),
            Self::Multiply => a.times(b),
            Self::MultiplyAdd => a.times(b).plus(c, rounding),
            Self::Divide => a.over(b),
            Self::Reciprocal => Real::ONE.over(a),
            Self::SquareRoot => a.square_root(),
        }
    }

    /// Gives a 64-bit NaN its payload. The sources that the operator lacks must not be NaNs.
    #[inline]
    fn with_payload(self, result: u64, [a, b, c]: [u64; 3]) -> u64 {
        match self {
            Self::Divide => with_payload(result, [a, b]),
            _ => with_payload(result, [b, c, a]),
        }
    }

    /// Works for every format and mode, but is many times slower than the host's arithmetic.
    fn in_software(self, mode: Mode, sources: [u64; 3]) -> u64 {
        if mode.format.bits() <= 32 {
            let read = |index: usize| mode.read_f64(sources[index]);
            match self {
                Self::Add => return mode.write_f64(sum_to_odd(read(0), read(1), mode.rounding)),
                Self::Subtract => {
                    return mode.write_f64(sum_to_odd(read(0), -read(1), mode.rounding));
                }
                // An `f64` holds the product of two such values exactly.
                Self::Multiply => return mode.write_f64(read(0) * read(1)),
                Self::MultiplyAdd => {
                    return mode.write_f64(sum_to_odd(read(0) * read(1), read(2), mode.rounding));
                }
                _ => {}
            }
        }
        let result = mode.write(self.exact(sources.map(|bits| mode.read(bits)), mode.rounding));
        if mode.format == F64 { self.with_payload(result, sources) } else { result }
    }
}

/// Adds, and where the sum is inexact, takes the neighbour whose last bit is odd. Rounding that to a
/// narrower format gives the same as rounding the exact sum, in any direction (Boldo and Melquiond).
#[inline]
fn sum_to_odd(a: f64, b: f64, rounding: Rounding) -> f64 {
    // The two differ only in the sign of a zero.
    let sum = if rounding == Rounding::Down { -(-a - b) } else { a + b };
    let part_of_b = sum - a;
    let error = (a - (sum - part_of_b)) + (b - part_of_b);
    if error == 0.0 || !sum.is_finite() {
        return sum;
    }
    let is_too_large = error.is_sign_negative() != sum.is_sign_negative();
    f64::from_bits((sum.to_bits() - u64::from(is_too_large)) | 1)
}

fn rounded(opcode: &mut Opcode, of: Type, mode: Mode) -> Option<(usize, Compute)> {
    let (operator, sources) = Operator::named(opcode.stem)?;
    let rounding = operator.take_rounding(opcode)?;
    let is_half = mode.format.bits() == 16;
    let is_simple = matches!(opcode.stem, "add" | "sub" | "mul" | "fma");
    require(of.is_basic() || is_simple)?;
    let is_half_fma = is_half && operator == Operator::MultiplyAdd;
    require(!is_half || rounding == Rounding::NearestEven)?;
    let allows_sat =
        (is_simple || opcode.stem == "mad") && (of == Type::Float(F32) || mode.format == F16);
    let limit = if allows_sat && opcode.take("sat") {
        Limit::ZeroToOne
    } else if is_half_fma && opcode.take("relu") {
        Limit::NotNegative
    } else {
        Limit::None
    };
    let mode = Mode { rounding, limit, ..mode };

    if is_half_fma && !mode.flushes && opcode.take("oob") {
        // A tensor copy fills what lies out of bounds with this NaN.
        let is_outside = move |bits| mode.format.magnitude(bits) == 0x7ff7;
        let compute = elementwise(of, move |[a, b, c]| {
            if is_outside(a) || is_outside(b) { 0 } else { operator.in_software(mode, [a, b, c]) }
        });
        return Some((3, compute));
    }
    let compute = match (of, rounding, limit, sources) {
        (Type::Float(F32), Rounding::NearestEven, Limit::None, _) if mode.flushes => {
            on_host_32::<true>(operator)
        }
        (Type::Float(F32), Rounding::NearestEven, Limit::None, _) => on_host_32::<false>(operator),
        (Type::Float(F64), Rounding::NearestEven, ..) => on_host_64(operator),
        (.., 1) => elementwise(of, move |[a]| operator.in_software(mode, [a, 0, 0])),
        (.., 2) => elementwise(of, move |[a, b]| operator.in_software(mode, [a, b, 0])),
        _ => elementwise(of, move |sources| operator.in_software(mode, sources)),
    };
    Some((sources, compute))
}

/// IEEE 754 fixes these results on every host, except for the bits of a NaN.
fn on_host_32<const FLUSHES: bool>(operator: Operator) -> Compute {
    let read = |bits: u64| {
        let value = f32::from_bits(bits as u32);
        if FLUSHES && value.abs() < f32::MIN_POSITIVE { 0_f32.copysign(value) } else { value }
    };
    // `doubled` is twice the result, rounded once. `Mode::write` says why that decides.
    let write = |value: f32, doubled: f32| {
        let is_flushed = FLUSHES && doubled.abs() < 2.0 * f32::MIN_POSITIVE;
        let value = if is_flushed { 0_f32.copysign(value) } else { value };
        u64::from(if value.is_nan() { F32.nan() as u32 } else { value.to_bits() })
    };
    // A sum that is subnormal is exact, and a square root is never subnormal.
    let write_sum = move |value: f32| write(value, 2.0 * value);
    let divide = move |a: f32, b: f32| write(a / b, 2.0 * a / b);
    match operator {
        Operator::Add => fast(move |[a, b]| write_sum(read(a) + read(b))),
        Operator::Subtract => fast(move |[a, b]| write_sum(read(a) - read(b))),
        Operator::Multiply => fast(move |[a, b]| write(read(a) * read(b), 2.0 * read(a) * read(b))),
        Operator::MultiplyAdd if has_fused_multiply_add() => fast(move |[a, b, c]| {
            let (a, b, c) = (read(a), read(b), read(c));
            write(a.mul_add(b, c), (2.0 * a).mul_add(b, 2.0 * c))
        }),
        Operator::MultiplyAdd => each(move |[a, b, c]| {
            let (a, b, c) = (read(a), read(b), read(c));
            write(libm::fmaf(a, b, c), if FLUSHES { libm::fmaf(2.0 * a, b, 2.0 * c) } else { 0.0 })
        }),
        Operator::Divide => each(move |[a, b]| divide(read(a), read(b))),
        Operator::Reciprocal => each(move |[a]| divide(1.0, read(a))),
        Operator::SquareRoot => each(move |[a]| write_sum(read(a).sqrt())),
    }
}

fn on_host_64(operator: Operator) -> Compute {
    use Operator::{Add, Divide, Multiply, MultiplyAdd, Reciprocal, SquareRoot, Subtract};
    let read = f64::from_bits;
    let write =
        |operator: Operator, value: f64, sources| operator.with_payload(value.to_bits(), sources);
    match operator {
        Add => fast(move |[a, b]| write(Add, read(a) + read(b), [a, b, 0])),
        Subtract => fast(move |[a, b]| write(Subtract, read(a) - read(b), [a, b, 0])),
        Multiply => fast(move |[a, b]| write(Multiply, read(a) * read(b), [a, b, 0])),
        MultiplyAdd if has_fused_multiply_add() => {
            fast(move |[a, b, c]| write(MultiplyAdd, read(a).mul_add(read(b), read(c)), [a, b, c]))
        }
        MultiplyAdd => each(move |[a, b, c]| {
            write(MultiplyAdd, libm::fma(read(a), read(b), read(c)), [a, b, c])
        }),
        Divide => each(move |[a, b]| write(Divide, read(a) / read(b), [a, b, 0])),
        Reciprocal => each(move |[a]| write(Reciprocal, 1.0 / read(a), [a, 0, 0])),
        SquareRoot => each(move |[a]| write(SquareRoot, read(a).sqrt(), [a, 0, 0])),
    }
}

/// The forms of sm_100 whose last source and result are `f32`, and whose others have 16 bits.
fn mixed(opcode: &mut Opcode, narrow: Format) -> Option<Operation> {
    require(matches!(opcode.stem, "add" | "sub" | "fma"))?;
    let (operator, sources) = Operator::named(opcode.stem)?;
    let rounding = operator.take_rounding(opcode)?;
    let limit = if opcode.take("sat") { Limit::ZeroToOne } else { Limit::None };
    let mode = Mode { rounding, limit, ..Mode::nearest(F32) };
    let apply = move |sources| mode.write(operator.exact(sources, rounding));
    let compute = if sources == 2 {
        each(move |[a, b]| apply([narrow.decode(a), F32.decode(b), Real::Nan]))
    } else {
        each(move |[a, b, c]| apply([narrow.decode(a), narrow.decode(b), F32.decode(c)]))
    };
    let types = [Type::Float(narrow), Type::Float(narrow), Type::Float(F32)];
    Some(opaque(&types[3 - sources..], Type::Float(F32), compute))
}

/// The lesser or the greater value, where -0 is less than +0. A NaN loses against a number.
#[inline]
pub fn extreme(format: Format, is_max: bool, a: u64, b: u64) -> u64 {
    let all = mask(format.bits());
    let rank =
        |bits: u64| (if bits & format.sign() == 0 { bits | format.sign() } else { !bits }) & all;
    all & match (format.is_nan(a), format.is_nan(b)) {
        (true, true) if format.bits() == 64 => b | QUIET,
        (true, true) => format.nan(),
        (false, true) => a,
        (false, false) if (rank(a) > rank(b)) == is_max => a,
        _ => b,
    }
}

fn extremes(opcode: &mut Opcode, of: Type, mode: Mode) -> Option<(usize, Compute)> {
    let (format, is_max) = (mode.format, opcode.stem == "max");
    let has_three = format == F32 && opcode.form.sources.len() == 3;
    let keeps_nan = format != F64 && opcode.take("NaN");
    let is_absolute = format != F64 && opcode.take("abs");
    let xors_signs = is_absolute && !has_three;
    require(!xors_signs || opcode.take("xorsign"))?;
    if format == F32 && !(has_three || keeps_nan || is_absolute) {
        let read = move |bits| if mode.flushes { F32.flush(bits) } else { bits };
        return Some((2, fast(move |[a, b]| extreme(F32, is_max, read(a), read(b)))));
    }
    let of_two = move |[a, b]: [u64; 2]| {
        let read = |bits| mode.flush(if is_absolute { format.magnitude(bits) } else { bits });
        let result = extreme(format, is_max, read(a), read(b));
        if keeps_nan && (format.is_nan(a) || format.is_nan(b)) {
            format.nan()
        } else if xors_signs && !format.is_nan(result) {
            result | (a ^ b) & format.sign()
        } else {
            result
        }
    };
    Some(if has_three {
        (3, each(move |[a, b, c]| of_two([of_two([a, b]), c])))
    } else {
        (2, elementwise(of, of_two))
    })
}
