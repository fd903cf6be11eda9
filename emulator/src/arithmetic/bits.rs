//! The instructions that move, combine, shift and count bits.

use super::lanes::{Scalar, each, fast, several};
use super::opcode::{Integer, Opcode, Type, U32, mask, require};
use super::unwritten::{Partial, Partials, moving, opaque, spread, spread_to_all};
use crate::operation::{Operation, Spread};
use std::array;

const WORD: Type = Type::Integer(U32);

/// `mov`, which also packs and unpacks. The numbers of operands tell how wide each one is.
pub fn copy(opcode: &mut Opcode, of: Type) -> Option<Operation> {
    let (sources, results) = (opcode.form.sources.len(), opcode.form.results.len());
    let vector = opcode.choose(&[("v2", 2), ("v4", 4)]);
    let registers = vector.unwrap_or(if of == Type::Bits(128) { 2 } else { 1 });
    if (sources, results) == (registers, registers) {
        require(
            of.is_basic() || vector.is_none() && matches!(of, Type::Predicate | Type::Bits(128)),
        )?;
        require(vector.unwrap_or(1) as u32 * of.bits() <= 128)?;
        let width = of.as_integer().with_bits(of.bits().min(64));
        let compute = if registers == 1 {
            fast(move |[a]| width.extend(a))
        } else {
            several(move |sources, results| {
                for (result, source) in results.iter_mut().zip(sources) {
                    *result = width.extend(*source);
                }
            })
        };
        let rule = move |sources: &Partials, results: &mut Partials| {
            *results = sources.map(|source| source.extend(width));
        };
        return Some(moving(&[of; 4][..sources], compute, spread_to_all(rule)));
    }

    let (Type::Bits(bits), None) = (of, vector) else { return None };
    let parts = sources.max(results);
    require(
        sources.min(results) == registers && matches!(parts, 2 | 4) && bits as usize >= 8 * parts,
    )?;
    let (from, to) = (bits / sources as u32, bits / results as u32);
    let repack = move |inputs: &[u64], outputs: &mut [u64]| {
        let mut all = 0;
        for (index, input) in inputs[..sources].iter().enumerate() {
            all |= u128::from(input & mask(from)) << (index as u32 * from);
        }
        for (index, output) in outputs[..results].iter_mut().enumerate() {
            *output = (all >> (index as u32 * to)) as u64 & mask(to);
        }
    };
    let rule = move |inputs: &Partials, outputs: &mut Partials| {
        let mut unwritten = outputs.map(|_| 0);
        repack(&inputs.map(|input| input.unwritten), &mut unwritten);
        *outputs = unwritten.map(|unwritten| Partial { value: 0, unwritten });
    };
    Some(moving(&[Type::Bits(from); 4][..sources], several(repack), spread_to_all(rule)))
}

/// `and`, `or`, `xor`, `not` and `cnot`.
pub fn logic(opcode: &Opcode, of: Type) -> Option<Operation> {
    require(matches!(of, Type::Predicate | Type::Bits(16..=64)))?;
    let all = mask(of.bits());
    let (sources, compute, rule): (_, _, fn(Partial, Partial) -> Partial) = match opcode.stem {
        "and" => (2, fast(move |[a, b]| a & b & all), |a, b| a & b),
        "or" => (2, fast(move |[a, b]| (a | b) & all), |a, b| a | b),
        "xor" => (2, fast(move |[a, b]| (a ^ b) & all), |a, b| a ^ b),
        "not" => (1, each(move |[a]| !a & all), |a, _| !a),
        "cnot" if of != Type::Predicate => {
            (1, each(move |[a]| u64::from(a & all == 0)), |a, _| a.is_not_zero())
        }
        _ => return None,
    };
    let width = of.as_integer();
    let rule = spread(move |&[a, b, ..]| rule(a.extend(width), b.extend(width)));
    Some(moving(&[of; 2][..sources], compute, rule))
}

/// `lop3`, whose fourth source is a truth table. It may also say whether its result is not zero.
pub fn truth_table(opcode: &mut Opcode) -> Option<Operation> {
    let is_and = opcode.choose(&[("and", true), ("or", false)]);
    require(opcode.form.results.len() == 1 + usize::from(is_and.is_some()))?;
    let look_up = |[a, b, c, table]: [u64; 4]| {
        let select = |by: u64, one: u64, zero: u64| by & one | !by & zero;
        let entry = |index: u32| (table >> index & 1).wrapping_neg();
        let by_c = |index| select(c, entry(index + 1), entry(index));
        select(a, select(b, by_c(6), by_c(4)), select(b, by_c(2), by_c(0))) & mask(32)
    };
    let rule = spread_to_all(move |&[a, b, c, table, other, ..], results| {
        let entry = |index: u32| (table >> index).everywhere();
        let by_c = |index| c.select(entry(index + 1), entry(index));
        results[0] = a.select(b.select(by_c(6), by_c(4)), b.select(by_c(2), by_c(0))).extend(U32);
        let (any, other) = (results[0].is_not_zero(), other & Partial::known(1));
        results[1] = if is_and == Some(true) { any & other } else { any | other };
    });
    let Some(is_and) = is_and else { return Some(moving(&[WORD; 4], fast(look_up), rule)) };
    let compute = several(move |sources, results| {
        results[0] = look_up(array::from_fn(|index| sources[index]));
        let (any, other) = (u64::from(results[0] != 0), sources[4] & 1);
        results[1] = if is_and { any & other } else { any | other };
    });
    Some(moving(&[WORD; 5], compute, rule))
}

/// The spread of an instruction that moves the bits of its first sources as its last ones say.
/// `controls` has the bits that matter in each of the last ones.
fn steered<const N: usize>(result: Integer, controls: &[u64], scalar: impl Scalar<N>) -> Spread {
    let (data, controls) = (N - controls.len(), controls.to_vec());
    spread(move |sources| {
        if sources[data..].iter().zip(&controls).any(|(source, bits)| source.unwritten & bits != 0)
        {
            return Partial::UNKNOWN.extend(result);
        }
        let operand = |index: usize| {
            if index < data { sources[index].unwritten } else { sources[index].value }
        };
        Partial { value: 0, unwritten: scalar(array::from_fn(operand)) }
    })
}

/// The shifts, and the other instructions that rearrange bits.
pub fn rearrange(opcode: &mut Opcode, typed: Type) -> Option<Operation> {
    let of = typed.as_integer();
    // The manual says that 8 bits of a field's start and length count, but for 64 bits all do.
    let of_field = if of.bits == 64 { mask(32) } else { 0xff };
    let (sources, compute, rule) = match (opcode.stem, typed) {
        ("shl", Type::Bits(16..=64)) => {
            let shift = move |[a, by]: [u64; 2]| a.unbounded_shl(by as u32) & mask(of.bits);
            (2, fast(shift), steered(of, &[mask(32)], shift))
        }
        ("shr", Type::Bits(16..=64) | Type::Integer(Integer { bits: 16.., .. })) => {
            let shift = move |[a, by]: [u64; 2]| {
                let fill = if a & of.sign() != 0 { u64::MAX } else { 0 };
                (of.extend(a) ^ fill).unbounded_shr(by as u32) ^ fill
            };
            (2, fast(shift), steered(of, &[mask(32)], shift))
        }
        ("shf", Type::Bits(32)) => {
            let is_left = opcode.choose(&[("l", true), ("r", false)])?;
            let counted = if opcode.clamps()? { mask(32) } else { 31 };
            let shift = move |[low, high, by]: [u64; 3]| {
                let (both, by) = (high << 32 | low & mask(32), (by & counted).min(32));
                both >> (if is_left { 32 - by } else { by }) & mask(32)
            };
            (3, each(shift), steered(of, &[counted], shift))
        }
        ("prmt", Type::Bits(32)) => {
            let mode = opcode.choose(&PERMUTATIONS);
            let permute = move |[a, b, c]: [u64; 3]| {
                permute(
                    b << 32 | a & mask(32),
                    mode.map_or(c, |selectors| selectors[c as usize & 3].into()),
                )
            };
            (3, each(permute), steered(of, &[if mode.is_some() { 3 } else { 0xffff }], permute))
        }
        ("bfe", Type::Integer(Integer { bits: 32.., .. })) => {
            let extract = move |[a, start, length]: [u64; 3]| match (length & of_field) as u32 {
                0 => 0,
                length => {
                    let shifted = (of.value(a) >> (start & of_field).min(64)) as u64;
                    of.with_bits(of.bits.min(length)).extend(shifted)
                }
            };
            (3, each(extract), steered(of, &[of_field; 2], extract))
        }
        ("bfi", Type::Bits(32 | 64)) => {
            let insert = move |[field, base, start, length]: [u64; 4]| {
                let start = (start & of_field) as u32;
                let place = mask((length & of_field) as u32).unbounded_shl(start);
                (field.unbounded_shl(start) & place | base & !place) & mask(of.bits)
            };
            (4, each(insert), steered(of, &[of_field; 2], insert))
        }
        ("szext", Type::Integer(Integer { bits: 32, .. })) => {
            let counted = if opcode.clamps()? { mask(32) } else { 31 };
            let extend = move |[a, bits]: [u64; 2]| match (bits & counted).min(32) {
                0 => 0,
                bits => of.with_bits(bits as u32).extend(a),
            };
            (2, each(extend), steered(of, &[counted], extend))
        }
        ("brev", Type::Bits(32 | 64)) => {
            let reverse = move |[a]: [u64; 1]| a.reverse_bits() >> (64 - of.bits);
            (1, each(reverse), steered(of, &[], reverse))
        }
        _ => return None,
    };
    Some(moving(&[WORD; 4][..sources], compute, rule))
}

/// For each mode of `prmt`, the plain selectors that the four values of its control stand for.
const PERMUTATIONS: [(&str, [u16; 4]); 6] = [
    ("f4e", [0x3210, 0x4321, 0x5432, 0x6543]),
    ("b4e", [0x5670, 0x6701, 0x7012, 0x0123]),
    ("rc8", [0x0000, 0x1111, 0x2222, 0x3333]),
    ("ecl", [0x3210, 0x3211, 0x3222, 0x3333]),
    ("ecr", [0x0000, 0x1110, 0x2210, 0x3210]),
    ("rc16", [0x1010, 0x3232, 0x1010, 0x3232]),
];

/// Each four bits of `selectors` choose a byte. The highest of them asks for the byte's sign.
#[inline]
fn permute(bytes: u64, selectors: u64) -> u64 {
    let mut result = 0;
    for index in 0..4 {
        let selector = selectors >> (4 * index);
        let byte = (bytes >> (8 * (selector & 7))) as i8;
        result |=
            u64::from((if selector & 8 == 0 { byte } else { byte >> 7 }) as u8) << (8 * index);
    }
    result
}

/// The instructions that count bits, find one, or make a mask.
pub fn count(opcode: &mut Opcode, typed: Type) -> Option<Operation> {
    let of = typed.as_integer();
    let (sources, compute) = match (opcode.stem, typed) {
        ("popc", Type::Bits(32 | 64)) => (1, each(move |[a]| of.extend(a).count_ones().into())),
        ("clz", Type::Bits(32 | 64)) => {
            (1, each(move |[a]| (of.extend(a).leading_zeros() - (64 - of.bits)).into()))
        }
        ("bfind", Type::Integer(Integer { bits: 32.., .. })) => {
            let from_top = opcode.take("shiftamt");
            let find = move |[a]: [u64; 1]| {
                let differing = if a & of.sign() != 0 { !of.extend(a) } else { of.extend(a) };
                match differing.checked_ilog2() {
                    None => mask(32),
                    Some(bit) => (if from_top { of.bits - 1 - bit } else { bit }).into(),
                }
            };
            (1, each(find))
        }
        ("fns", Type::Bits(32)) => (
            3,
            each(|[bits, base, offset]| {
                nth_set_bit(bits as u32, base as u32, offset as i32).into()
            }),
        ),
        ("bmsk", Type::Bits(32)) => {
            let counted = if opcode.clamps()? { u32::MAX } else { 31 };
            let make = move |[start, length]: [u64; 2]| {
                mask(length as u32 & counted).unbounded_shl(start as u32 & counted) & mask(32)
            };
            (2, each(make))
        }
        _ => return None,
    };
    Some(opaque(&[typed; 3][..sources], WORD, compute))
}

/// Counts set bits from `base`, upwards or downwards as the sign of `offset` says.
fn nth_set_bit(bits: u32, base: u32, offset: i32) -> u32 {
    if offset == i32::MIN {
        // The GPU's search overflows on this offset.
        return 0;
    }
    let (mut position, mut left) = (base, offset.unsigned_abs().max(1));
    while position < 32 {
        left -= bits >> position & 1;
        if left == 0 {
            return position;
        }
        if offset == 0 {
            break;
        }
        position = position.wrapping_add_signed(offset.signum());
    }
    u32::MAX
}
