//! `cvt`, which converts between types.

use super::float::{BF16, F16, F32, F64, Format, Real, Rounding, TF32};
use super::lanes::{each, fast};
use super::mode::{Limit, Mode, QUIET};
use super::opcode::{Integer, Opcode, S32, Type, U32, mask, require};
use super::unwritten::{Partial, calculating, moving, opaque, spread};
use crate::operation::{Compute, Operation};

pub fn decode(opcode: &mut Opcode, types: &[Type]) -> Option<Operation> {
    if opcode.take("pack") {
        return pack(opcode, types);
    }
    let &[to, from] = types else { return None };
    require(to.bits() >= 8 && from.bits() >= 8)?;
    match (to, from) {
        (Type::Integer(to), Type::Integer(from)) => between_integers(opcode, to, from),
        (Type::Integer(to), Type::Float(from)) if from != TF32 => to_integer(opcode, to, from),
        (Type::Float(to), Type::Integer(from)) if to != TF32 => from_integer(opcode, to, from),
        (Type::Float(TF32), Type::Float(F32)) => to_tf32(opcode),
        (Type::Float(to), Type::Float(from)) if to != TF32 && from != TF32 => {
            between_floats(opcode, to, from)
        }
        (Type::ScalePair, _) | (_, Type::ScalePair) => scales(opcode, to, from),
        (Type::FloatPair(format), _) => to_pair(opcode, format, from),
        _ => None,
    }
}

fn between_integers(opcode: &mut Opcode, to: Integer, from: Integer) -> Option<Operation> {
    let sources = [Type::Integer(from)];
    let always_fits = if to.signed == from.signed {
        to.bits >= from.bits
    } else {
        to.signed && to.bits > from.bits
    };
    if !always_fits && opcode.take("sat") {
        return Some(opaque(
            &sources,
            Type::Integer(to),
            each(move |[a]| to.clamp(from.value(a)) as u64),
        ));
    }
    let rule = spread(move |&[a, ..]| a.extend(from).extend(to));
    Some(moving(&sources, fast(move |[a]| to.extend(from.extend(a))), rule))
}

/// Takes a modifier that rounds to a whole number.
fn take_whole(opcode: &mut Opcode) -> Option<Rounding> {
    use Rounding::{Down, NearestEven, Up, Zero};
    opcode.choose(&[("rni", NearestEven), ("rzi", Zero), ("rmi", Down), ("rpi", Up)])
}

fn to_integer(opcode: &mut Opcode, to: Integer, from: Format) -> Option<Operation> {
    let rounding = take_whole(opcode)?;
    let mode = Mode { flushes: from == F32 && opcode.take("ftz"), ..Mode::nearest(from) };
    // The result saturates with or without this modifier.
    if from != BF16 {
        opcode.take("sat");
    }
    let of_nan = if from == F64 || to.bits == 64 { to.extend(1 << (to.bits - 1)) } else { 0 };
    let compute = each(move |[a]| match mode.read(a).to_integer(rounding) {
        Some(value) => to.clamp(value) as u64,
        None => of_nan,
    });
    Some(opaque(&[Type::Float(from)], Type::Integer(to), compute))
}

fn from_integer(opcode: &mut Opcode, to: Format, from: Integer) -> Option<Operation> {
    let rounding = opcode.rounding()?;
    let flushes = to == F32 && opcode.take("ftz");
    let limit = if to != BF16 && opcode.take("sat") { Limit::ZeroToOne } else { Limit::None };
    let mode = Mode { format: to, rounding, flushes, limit };
    let compute =
        if (to, rounding, limit) == (F32, Rounding::NearestEven, Limit::None) && from.bits < 64 {
            each(move |[a]| (from.extend(a) as i64 as f32).to_bits().into())
        } else {
            each(move |[a]| mode.write(Real::of_integer(from.value(a))))
        };
    Some(opaque(&[Type::Integer(from)], Type::Float(to), compute))
}

/// The conversion of one element, with `.relu` and `.satfinite`.
#[derive(Clone, Copy)]
struct Narrowing {
    mode: Mode,
    stays_finite: bool,
}

impl Narrowing {
    fn take(opcode: &mut Opcode, format: Format, rounding: Rounding) -> Self {
        let limit = if opcode.take("relu") { Limit::NotNegative } else { Limit::None };
        Self {
            mode: Mode { format, rounding, flushes: false, limit },
            stays_finite: opcode.take("satfinite"),
        }
    }

    fn write(self, value: f64) -> u64 {
        let (bits, format) = (self.mode.write_f64(value), self.mode.format);
        let is_infinite = matches!(format.decode(bits), Real::Infinite { .. });
        bits - u64::from(self.stays_finite && is_infinite)
    }
}

fn between_floats(opcode: &mut Opcode, to: Format, from: Format) -> Option<Operation> {
    let finish = |compute| Some(opaque(&[Type::Float(from)], Type::Float(to), compute));
    let whole = if to == from { take_whole(opcode) } else { None };
    let rounding = if to.bits() < from.bits() {
        opcode.rounding()?
    } else if to != from && (to == BF16 || from == BF16) {
        opcode.rounding().unwrap_or(Rounding::NearestEven)
    } else {
        Rounding::NearestEven
    };
    if from == F32 && to.bits() == 16 && matches!(rounding, Rounding::NearestEven | Rounding::Zero)
    {
        let narrowing = Narrowing::take(opcode, to, rounding);
        if narrowing.stays_finite || narrowing.mode.limit != Limit::None {
            return finish(each(move |[a]| narrowing.write(F32.to_f64(a))));
        }
    }
    let flushes = (to == F32 || from == F32) && opcode.take("ftz");
    let saturates = to != BF16 && from != BF16 && opcode.take("sat");
    let limit = if saturates { Limit::ZeroToOne } else { Limit::None };
    let is_plain = whole.is_none() && !flushes && !saturates;
    if is_plain && (to == from && to.bits() >= 32 || (to, from) == (F32, BF16)) {
        // The GPU only moves these bits, so a NaN keeps its payload.
        return finish(each(move |[a]| (a & mask(from.bits())) << (to.bits() - from.bits())));
    }
    if is_plain
        && rounding == Rounding::NearestEven
        && let Some(compute) = commonest(to, from)
    {
        return finish(compute);
    }
    // The GPU does not flush a source that it converts to `f16`.
    let source = Mode { flushes: flushes && from == F32 && to != F16, ..Mode::nearest(from) };
    let result = Mode { format: to, rounding, flushes: flushes && to == F32, limit };
    finish(each(move |[a]| match whole {
        // The GPU flushes with a 32-bit operation, which loses a NaN's payload.
        _ if from.is_nan(a) && !saturates => {
            convert_nan(to, from, if source.flushes { F32.nan() } else { a })
        }
        Some(rounding) => result.write(source.read(a).whole(rounding)),
        None => result.write_f64(source.read_f64(a)),
    }))
}

/// The conversions to nearest that kernels run most. Constant formats make them many times faster.
fn commonest(to: Format, from: Format) -> Option<Compute> {
    #[inline(always)]
    fn convert(to: Format, from: Format, bits: u64) -> u64 {
        let rounded = to.round_f64(from.to_f64(bits), Rounding::NearestEven);
        if from.is_nan(bits) { convert_nan(to, from, bits) } else { rounded }
    }
    Some(match (to, from) {
        (F32, F16) => each(|[a]| convert(F32, F16, a)),
        (F16, F32) => each(|[a]| convert(F16, F32, a)),
        (BF16, F32) => each(|[a]| convert(BF16, F32, a)),
        (F64, F32) => each(|[a]| convert(F64, F32, a)),
        (F32, F64) => each(|[a]| convert(F32, F64, a)),
        _ => return None,
    })
}

#[inline]
fn convert_nan(to: Format, from: Format, bits: u64) -> u64 {
    if to != F64 && from != F64 {
        return to.nan();
    }
    let sign = if bits & from.sign() == 0 { 0 } else { to.sign() };
    let payload = (bits & mask(from.fraction_bits)) << (52 - from.fraction_bits) | QUIET;
    sign | to.infinity() | payload >> (52 - to.fraction_bits)
}

fn to_tf32(opcode: &mut Opcode) -> Option<Operation> {
    use Rounding::{NearestAway, NearestEven, Zero};
    let rounding = opcode.choose(&[("rna", NearestAway), ("rn", NearestEven), ("rz", Zero)])?;
    let narrowing = Narrowing::take(opcode, TF32, rounding);
    require(rounding != NearestAway || narrowing.mode.limit == Limit::None)?;
    let compute = each(move |[a]| {
        if rounding == NearestAway && F32.is_nan(a) {
            // ptxas expands this form into integer arithmetic, which cuts a NaN's payload. Then
            // `.satfinite` takes one off, as it does to infinity.
            ((a & mask(32)) >> 13).wrapping_sub(narrowing.stays_finite.into()) << 13
        } else {
            narrowing.write(F32.to_f64(a)) << 13
        }
    });
    Some(opaque(&[Type::Float(F32)], Type::Float(TF32), compute))
}

fn to_pair(opcode: &mut Opcode, to: Format, from: Type) -> Option<Operation> {
    let rounding = opcode.choose(&[("rn", Rounding::NearestEven), ("rz", Rounding::Zero)])?;
    let (narrowing, format) = (Narrowing::take(opcode, to, rounding), from.format()?);
    let is_nearest = rounding == Rounding::NearestEven;
    require(match (to.bits(), from) {
        (16, Type::Float(F32)) => true,
        (16, Type::FloatPair(_)) => {
            to == F16 && format.bits() <= 8 && is_nearest && !narrowing.stays_finite
        }
        (..=8, Type::Float(F32) | Type::FloatPair(F16 | BF16)) => {
            is_nearest && narrowing.stays_finite
        }
        _ => false,
    })?;
    Some(pairwise(
        Type::FloatPair(to),
        from,
        Box::new(move |bits| narrowing.write(format.to_f64(bits))),
    ))
}

/// Converts to or from `ue8m0`, which is the exponent of an `f32` with no sign and no fraction.
fn scales(opcode: &mut Opcode, to: Type, from: Type) -> Option<Operation> {
    if to == Type::FloatPair(BF16) {
        require(opcode.take("rn"))?;
        // The least scale is subnormal as a `bf16`, and the greatest code is a NaN.
        let widen = |scale: u64| if scale == 0xff { BF16.nan() } else { (scale << 7).max(1 << 6) };
        return Some(pairwise(to, from, Box::new(widen)));
    }
    let (Type::Float(format @ F32) | Type::FloatPair(format @ BF16)) = from else { return None };
    let rounds_up = opcode.choose(&[("rz", false), ("rp", true)])?;
    let greatest = if opcode.take("satfinite") { 0xfe } else { 0xff };
    let narrow = move |bits: u64| {
        let magnitude = format.magnitude(bits);
        let grows = rounds_up && magnitude > format.smallest_normal() / 2;
        let scale = (magnitude + if grows { mask(format.fraction_bits) } else { 0 })
            >> format.fraction_bits;
        if format.is_nan(bits) { 0xff } else { scale.min(greatest) }
    };
    Some(pairwise(to, from, Box::new(narrow)))
}

/// Makes a pair from another pair, or from two sources of which the first goes to the upper half.
fn pairwise(to: Type, from: Type, convert: Box<dyn Fn(u64) -> u64 + Send + Sync>) -> Operation {
    let (bits, from_bits) = (to.element_bits(), from.element_bits());
    let join =
        move |high, low| convert(high & mask(from_bits)) << bits | convert(low & mask(from_bits));
    if from.elements() == 2 {
        return opaque(&[from], to, each(move |[a]| join(a >> from_bits, a)));
    }
    let rule = spread(move |&[a, b, ..]| whole_element(a, bits) << bits | whole_element(b, bits));
    calculating(&[from; 2], each(move |[a, b]| join(a, b)), rule)
}

/// An element that is unwritten if any bit of its 32-bit source is.
fn whole_element(source: Partial, bits: u32) -> Partial {
    Partial { value: 0, unwritten: if source.unwritten & mask(32) == 0 { 0 } else { mask(bits) } }
}

/// `cvt.pack`, which saturates two integers and puts them below the low bits of a third source.
fn pack(opcode: &mut Opcode, types: &[Type]) -> Option<Operation> {
    require(opcode.take("sat"))?;
    let to = match *types {
        [Type::Integer(to), Type::Integer(S32)] if to.bits == 16 => to,
        [Type::Integer(to), Type::Integer(S32), Type::Bits(32)] if to.bits < 16 => to,
        _ => return None,
    };
    let bits = to.bits;
    let narrow = move |value| to.clamp(S32.value(value)) as u64 & mask(bits);
    let join = move |[a, b, c]: [u64; 3]| U32.extend((c << bits | narrow(a)) << bits | narrow(b));
    let compute = if bits == 16 { each(move |[a, b]| join([a, b, 0])) } else { each(join) };
    let rule = spread(move |&[a, b, c, ..]| {
        ((c << bits | whole_element(a, bits)) << bits | whole_element(b, bits)).extend(U32)
    });
    Some(calculating(types, compute, rule))
}
