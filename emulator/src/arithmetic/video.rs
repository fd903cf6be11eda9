//! The video instructions, which work on the bytes and halves of 32-bit registers.
//!
//! CUDA's SIMD intrinsics, such as `__vsubss4`, compile to the forms whose names end in 2 or 4.
//!
//! GPUs no longer have the scalar forms, so ptxas expands each into other instructions. Some of
//! those expansions disagree with the PTX manual. The emulator computes what the GPU does.

use super::compare::Relation;
use super::lanes::each;
use super::opcode::{Integer, Opcode, S32, Type, U32, mask, require};
use super::unwritten::{Partial, calculating, opaque, spread};
use crate::operation::Operation;

const WORD: Type = Type::Integer(U32);

#[derive(Clone, Copy)]
enum Operator {
    Add,
    Subtract,
    Average,
    Distance,
    Min,
    Max,
    Shift { is_left: bool, clamps: bool },
    Compare(Relation),
}

impl Operator {
    #[inline]
    fn apply(self, a: i64, b: i64) -> i64 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Average => (a + b + i64::from(a + b >= 0)) >> 1,
            Self::Distance => (a - b).abs(),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Shift { is_left, clamps } => {
                let by = if clamps { b.min(32) } else { b & 31 };
                if is_left { a << by } else { a >> by }
            }
            Self::Compare(relation) => relation.holds(a, b) as i64,
        }
    }
}

/// The types of the result and of the first two sources.
#[derive(Clone, Copy)]
struct Types {
    result: Integer,
    a: Integer,
    b: Integer,
}

pub fn decode(opcode: &mut Opcode, types: &[Type]) -> Option<Operation> {
    let (name, elements) = match opcode.stem.split_at_checked(opcode.stem.len() - 1)? {
        (name, "2") => (name, 2),
        (name, "4") => (name, 4),
        _ => (opcode.stem, 1),
    };
    require(types.iter().all(|of| matches!(of, Type::Integer(U32 | S32))))?;
    let types = match (name == "vset", types) {
        (true, [a, b]) => Types { result: a.as_integer(), a: a.as_integer(), b: b.as_integer() },
        (false, [result, a, b]) => {
            Types { result: result.as_integer(), a: a.as_integer(), b: b.as_integer() }
        }
        _ => return None,
    };
    let operator = match (name, elements) {
        ("vadd", _) => Operator::Add,
        ("vsub", _) => Operator::Subtract,
        ("vavrg", 2 | 4) => Operator::Average,
        ("vabsdiff", _) => Operator::Distance,
        ("vmin", _) => Operator::Min,
        ("vmax", _) => Operator::Max,
        ("vshl" | "vshr", 1) if types.b == U32 => {
            Operator::Shift { is_left: name == "vshl", clamps: opcode.clamps()? }
        }
        ("vset", _) => Operator::Compare(Relation::take(opcode, Type::Integer(S32))?),
        ("vmad", 1) => return multiply_add(opcode, types),
        _ => return None,
    };
    let saturates = name != "vset" && opcode.take("sat");
    if elements == 1 {
        scalar(opcode, operator, types, saturates)
    } else {
        simd(opcode, operator, types, saturates, elements)
    }
}

/// A byte, a half or all of a register.
#[derive(Clone, Copy)]
struct Part {
    shift: u32,
    of: Integer,
}

impl Part {
    fn parse(selector: &str, of: Integer) -> Option<Self> {
        let (shift, bits) = match selector.as_bytes() {
            [] => (0, 32),
            [b'.', b'b', index @ b'0'..=b'3'] => (8 * (index - b'0'), 8),
            [b'.', b'h', index @ b'0'..=b'1'] => (16 * (index - b'0'), 16),
            _ => return None,
        };
        Some(Self { shift: shift.into(), of: of.with_bits(bits) })
    }

    #[inline]
    fn read(self, register: u64) -> i64 {
        self.of.extend(register >> self.shift) as i64
    }

    fn mask(self) -> u64 {
        mask(self.of.bits) << self.shift
    }

    /// Puts a value in this part's place.
    #[inline]
    fn merge(self, value: i64, register: u64) -> u64 {
        (value as u64) << self.shift & self.mask() | register & !self.mask()
    }

    #[inline]
    fn clamp(self, value: i64) -> i64 {
        let sign = self.of.sign() as i64;
        value.max(-sign).min(mask(self.of.bits) as i64 - sign)
    }
}

/// The result of a scalar form's first operation, with `.sat` as ptxas expands it.
fn first_result(operator: Operator, a: i64, b: i64, to: Part, saturates: bool) -> i64 {
    let is_shift = matches!(operator, Operator::Shift { .. });
    let mut value = operator.apply(a, b);
    if saturates {
        value = match to.of {
            // A shift keeps 34 bits, and saturates to 32 even if only a part of them is merged.
            _ if is_shift => {
                to.of.with_bits(32).clamp(S32.with_bits(34).value(value as u64)) as i64
            }
            // A negative value saturates upwards.
            Integer { bits: ..32, .. } => (value as u64).min(to.clamp(i64::MAX) as u64) as i64,
            // A value that is too large wraps around.
            U32 => value.max(0),
            _ => to.clamp(value),
        };
    }
    // A second operation sees only 32 bits of these results, and takes them as signed.
    let is_cut = matches!(operator, Operator::Add | Operator::Subtract) || is_shift && saturates;
    if is_cut { (value as i32).into() } else { value }
}

fn scalar(
    opcode: &mut Opcode,
    operator: Operator,
    types: Types,
    saturates: bool,
) -> Option<Operation> {
    let (&[result], &[a, b, ref rest @ ..]) = (opcode.form.results, opcode.form.sources) else {
        return None;
    };
    let (to, of_a, of_b) =
        (Part::parse(result, types.result)?, Part::parse(a, types.a)?, Part::parse(b, types.b)?);
    let second =
        opcode.choose(&[("add", Operator::Add), ("min", Operator::Min), ("max", Operator::Max)]);
    let merges = !result.is_empty();
    require(!(merges && second.is_some()))?;
    let has_third = merges || second.is_some();
    require(if has_third { rest == [""] } else { rest.is_empty() })?;
    let apply = move |[a, b, c]: [u64; 3]| {
        let value = first_result(operator, of_a.read(a), of_b.read(b), to, saturates);
        types.result.extend(match second {
            Some(Operator::Add) => (value as u64).wrapping_add(c),
            Some(second) => {
                // An unsigned result is compared as 64 unsigned bits.
                let bias = if types.result.signed { 0 } else { i64::MIN };
                second.apply(value ^ bias, to.read(c) ^ bias) as u64
            }
            // `.h1` gets the upper half of the value, where the manual says the lower.
            None if to.mask() == 0xffff_0000 => to.merge(value >> 16, c),
            None => to.merge(value, c),
        })
    };
    let compute = if has_third { each(apply) } else { each(move |[a, b]| apply([a, b, 0])) };
    let rule = spread(move |&[a, b, c, ..]| {
        let third = if second.is_some() { c.unwritten & mask(32) } else { 0 };
        let is_unwritten = a.unwritten & of_a.mask() | b.unwritten & of_b.mask() | third != 0;
        Partial { value: 0, unwritten: to.merge(-i64::from(is_unwritten), c.unwritten) }
            .extend(types.result)
    });
    Some(calculating(&[WORD; 3][..2 + usize::from(has_third)], compute, rule))
}

/// `vmad`.
fn multiply_add(opcode: &mut Opcode, types: Types) -> Option<Operation> {
    let (&[""], &[a, b, c @ ("" | "-")]) = (opcode.form.results, opcode.form.sources) else {
        return None;
    };
    let (negates_product, negates_c) = (a.starts_with('-') != b.starts_with('-'), c == "-");
    let adds_one = !(a.starts_with('-') || b.starts_with('-') || negates_c) && opcode.take("po");
    require(!(negates_product && negates_c))?;
    let of_a = Part::parse(a.strip_prefix('-').unwrap_or(a), types.a)?;
    let of_b = Part::parse(b.strip_prefix('-').unwrap_or(b), types.b)?;
    let shift = opcode.choose(&[("shr7", 7), ("shr15", 15)]).unwrap_or(0);
    let saturates = opcode.take("sat");
    let sum =
        if types.a.signed || types.b.signed || negates_product || negates_c { S32 } else { U32 };
    let compute = each(move |[a, b, c]| {
        // The expansion takes all three sources as signed, whatever their types.
        let product = i64::from(of_a.read(a) as i32) * i64::from(of_b.read(b) as i32);
        let product = if negates_product { -product } else { product };
        let addend = if negates_c { -i64::from(c as i32) } else { i64::from(c as i32) };
        let total = product + addend + i64::from(adds_one);
        let value = if sum.signed { total >> shift } else { (total as u64 >> shift) as i64 };
        types.result.extend(if saturates { sum.clamp(value.into()) as u64 } else { value as u64 })
    });
    Some(opaque(&[WORD; 3], Type::Integer(types.result), compute))
}

/// The digits of a selector such as `.b3210`, from the last to the first.
fn digits(selector: &str, elements: u32) -> Option<Vec<u32>> {
    let digits = selector.strip_prefix(if elements == 2 { ".h" } else { ".b" })?;
    digits.chars().rev().map(|digit| digit.to_digit(2 * elements)).collect()
}

/// The parts that a source's selector picks from `a` and `b`, taken together as 64 bits.
fn picked(selector: &str, elements: u32, first: u32, of: Integer) -> Option<Vec<Part>> {
    let indices = if selector.is_empty() {
        (first..first + elements).collect()
    } else {
        digits(selector, elements)?
    };
    require(indices.len() == elements as usize)?;
    let of = of.with_bits(32 / elements);
    Some(indices.into_iter().map(|index| Part { shift: index * of.bits, of }).collect())
}

fn simd(
    opcode: &mut Opcode,
    operator: Operator,
    types: Types,
    saturates: bool,
    elements: u32,
) -> Option<Operation> {
    let (&[result], &[a, b, ""]) = (opcode.form.results, opcode.form.sources) else { return None };
    let accumulates = !saturates && opcode.take("add");
    let written =
        if result.is_empty() { (0..elements).collect() } else { digits(result, elements)? };
    require(written.is_sorted_by(|low, high| low < high) && *written.last()? < elements)?;
    let (of_a, of_b) = (picked(a, elements, 0, types.a)?, picked(b, elements, elements, types.b)?);
    let of = types.result.with_bits(32 / elements);
    let parts_of = |index: u32| {
        (Part { shift: index * of.bits, of }, of_a[index as usize], of_b[index as usize])
    };
    let parts: Vec<(Part, Part, Part)> = written.into_iter().map(parts_of).collect();

    let parts_to_compute = parts.clone();
    let compute = each(move |[a, b, mut result]| {
        let both = b << 32 | a & mask(32);
        for &(to, of_a, of_b) in &parts_to_compute {
            let value = operator.apply(of_a.read(both), of_b.read(both));
            result = if accumulates {
                result.wrapping_add(value as u64)
            } else {
                to.merge(if saturates { to.clamp(value) } else { value }, result)
            };
        }
        types.result.extend(result)
    });
    let rule = spread(move |&[a, b, c, ..]| {
        let (both, mut unwritten) =
            (b.unwritten << 32 | a.unwritten & mask(32), c.unwritten & mask(32));
        for &(to, of_a, of_b) in &parts {
            let is_unwritten = both & (of_a.mask() | of_b.mask()) != 0;
            if !accumulates {
                unwritten = to.merge(-i64::from(is_unwritten), unwritten);
            } else if is_unwritten || unwritten != 0 {
                unwritten = u64::MAX;
            }
        }
        Partial { value: 0, unwritten }.extend(types.result)
    });
    Some(calculating(&[WORD; 3], compute, rule))
}
