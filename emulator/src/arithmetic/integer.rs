//! Integer arithmetic.

use super::lanes::{each, elementwise, fast, several};
use super::opcode::{Integer, Opcode, S32, Type, U32, mask, require};
use super::unwritten::{Partial, Partials, calculating, opaque, spread, spread_to_all};
use crate::operation::Operation;

pub fn decode(opcode: &mut Opcode, types: &[Type]) -> Option<Operation> {
    match *types {
        [Type::Integer(of)] if of.bits >= 16 => single(opcode, of),
        [Type::IntegerPair(of)] => pair(opcode, of),
        [Type::Integer(a @ (U32 | S32)), Type::Integer(b @ (U32 | S32))] => dot(opcode, a, b),
        _ => None,
    }
}

fn single(opcode: &mut Opcode, of: Integer) -> Option<Operation> {
    let typed = Type::Integer(of);
    let reads_carry = matches!(opcode.stem, "addc" | "subc" | "madc");
    let writes_carry = opcode.take("cc");
    if reads_carry || writes_carry {
        require(of.bits >= 32)?;
        let operation = with_carry(opcode, of, reads_carry)?;
        return Some(Operation { reads_carry, writes_carry, ..operation });
    }
    let saturates = matches!(opcode.stem, "add" | "sub") && of == S32 && opcode.take("sat");
    let (sources, compute) = match opcode.stem {
        _ if saturates => {
            let sign = if opcode.stem == "add" { 1 } else { -1 };
            (2, each(move |[a, b]| S32.clamp(S32.value(a) + sign * S32.value(b)) as u64))
        }
        "add" => {
            let compute = fast(move |[a, b]| of.extend(a.wrapping_add(b)));
            let rule = move |&[a, b, ..]: &Partials| a.plus(b).extend(of);
            return Some(calculating(&[typed; 2], compute, spread(rule)));
        }
        "sub" => {
            let compute = fast(move |[a, b]| of.extend(a.wrapping_sub(b)));
            let rule = move |&[a, b, ..]: &Partials| a.minus(b).extend(of);
            return Some(calculating(&[typed; 2], compute, spread(rule)));
        }
        "neg" if of.signed => {
            let compute = each(move |[a]| of.extend(a.wrapping_neg()));
            let rule = move |&[a, ..]: &Partials| Partial::known(0).minus(a).extend(of);
            return Some(calculating(&[typed], compute, spread(rule)));
        }
        "mul" | "mad" | "mul24" | "mad24" => return multiply(opcode, of),
        "abs" if of.signed => (1, each(move |[a]| of.extend(of.value(a).unsigned_abs() as u64))),
        "min" | "max" => {
            let (is_max, floor) = (opcode.stem == "max", floor(opcode, of, of == S32));
            (2, fast(move |[a, b]| extreme(of, is_max, floor, a, b)))
        }
        "sad" => {
            (3, each(move |[a, b, c]| of.extend(of.rank(a).abs_diff(of.rank(b)).wrapping_add(c))))
        }
        "div" => (2, each(move |[a, b]| divide(of, a, b).0)),
        "rem" => (2, each(move |[a, b]| divide(of, a, b).1)),
        _ => return None,
    };
    Some(opaque(&[typed; 3][..sources], typed, compute))
}

fn pair(opcode: &mut Opcode, of: Integer) -> Option<Operation> {
    let typed = Type::IntegerPair(of);
    let compute = match opcode.stem {
        "add" => elementwise(typed, |[a, b]| a + b),
        "min" | "max" => {
            let (is_max, floor) = (opcode.stem == "max", floor(opcode, of, of.signed));
            elementwise(typed, move |[a, b]| extreme(of, is_max, floor, a, b))
        }
        _ => return None,
    };
    Some(opaque(&[typed; 2], typed, compute))
}

/// The rank of the least result of `min` or `max`, which `.relu` raises to that of zero.
fn floor(opcode: &mut Opcode, of: Integer, allows_relu: bool) -> u64 {
    if allows_relu && opcode.take("relu") { of.rank(0) } else { 0 }
}

#[inline]
fn extreme(of: Integer, is_max: bool, floor: u64, a: u64, b: u64) -> u64 {
    let (a, b) = (of.rank(a), of.rank(b));
    (if is_max { a.max(b) } else { a.min(b) }).max(floor).wrapping_sub(of.sign())
}

/// The quotient and the remainder. PTX leaves division by zero open, so that follows sm_90.
#[inline]
fn divide(of: Integer, a: u64, b: u64) -> (u64, u64) {
    let (a, b) = (of.extend(a), of.extend(b));
    let (quotient, remainder) = if b == 0 {
        (u64::MAX, u64::MAX)
    } else if (a | b) >> 32 == 0 {
        // Most processors divide 32 bits much faster than 64.
        (u64::from(a as u32 / b as u32), u64::from(a as u32 % b as u32))
    } else if of.signed {
        ((a as i64).wrapping_div(b as i64) as u64, (a as i64).wrapping_rem(b as i64) as u64)
    } else {
        (a / b, a % b)
    };
    (of.extend(quotient), of.extend(remainder))
}

/// The part of a product that an instruction keeps.
#[derive(Clone, Copy)]
struct Product {
    factors: Integer,
    /// The number of low bits that are dropped.
    shift: u32,
}

impl Product {
    #[inline]
    fn of(self, a: u64, b: u64) -> u64 {
        (self.factors.value(a).wrapping_mul(self.factors.value(b)) >> self.shift) as u64
    }

    fn of_partial(self, a: Partial, b: Partial) -> Partial {
        let (a, b) = (a.extend(self.factors), b.extend(self.factors));
        if self.shift < 64 {
            a.times(b) >> self.shift
        } else if a.unwritten | b.unwritten == 0 || a.most() == 0 || b.most() == 0 {
            Partial::known(self.of(a.value, b.value))
        } else {
            Partial::UNKNOWN
        }
    }
}

fn multiply(opcode: &mut Opcode, of: Integer) -> Option<Operation> {
    let (adds, is_24) = (opcode.stem.starts_with("mad"), opcode.stem.ends_with("24"));
    require(!is_24 || of.bits == 32)?;
    let (factors, high) = if is_24 { (of.with_bits(24), 16) } else { (of, of.bits) };
    let (shift, result) = if !is_24 && of.bits < 64 && opcode.take("wide") {
        (0, of.with_bits(2 * of.bits))
    } else {
        (opcode.choose(&[("lo", 0), ("hi", high)])?, of)
    };
    let product = Product { factors, shift };
    let types = [Type::Integer(of), Type::Integer(of), Type::Integer(result)];
    if adds && shift > 0 && of == S32 && opcode.take("sat") {
        let sum =
            move |[a, b, c]: [u64; 3]| S32.clamp(S32.value(product.of(a, b)) + S32.value(c)) as u64;
        return Some(opaque(&types, types[2], each(sum)));
    }

    // Vector units multiply 32-bit factors in one step, but need three for 64 bits.
    let narrow = |a: u64, b: u64| (i64::from(a as i32) * i64::from(b as i32)) as u64;
    let is_narrow = shift == 0 && factors.bits == 32 && (of.signed || result.bits == 32);
    let low = move |a, b| factors.extend(a).wrapping_mul(factors.extend(b));
    let compute = match (adds, shift) {
        (false, _) if is_narrow => fast(move |[a, b]| result.extend(narrow(a, b))),
        (true, _) if is_narrow => {
            fast(move |[a, b, c]| result.extend(narrow(a, b).wrapping_add(c)))
        }
        (false, 0) => fast(move |[a, b]| result.extend(low(a, b))),
        (true, 0) => fast(move |[a, b, c]| result.extend(low(a, b).wrapping_add(c))),
        (false, _) => each(move |[a, b]| result.extend(product.of(a, b))),
        (true, _) => each(move |[a, b, c]| result.extend(product.of(a, b).wrapping_add(c))),
    };
    // A source that `mul` lacks is a known zero here.
    let rule = move |&[a, b, c, ..]: &Partials| product.of_partial(a, b).plus(c).extend(result);
    Some(calculating(&types[..2 + usize::from(adds)], compute, spread(rule)))
}

/// The forms that read or write the carry flag.
///
/// The manual calls the flag a borrow after `sub.cc`. A GPU subtracts by adding the complement and
/// one, and keeps that sum's carry. The difference shows when `addc` follows `sub.cc`.
fn with_carry(opcode: &mut Opcode, of: Integer, reads_carry: bool) -> Option<Operation> {
    let (product, subtracts) = match opcode.stem {
        "add" | "addc" => (None, false),
        "sub" | "subc" => (None, true),
        "mad" | "madc" => {
            let shift = opcode.choose(&[("lo", 0), ("hi", of.bits)])?;
            (Some(Product { factors: of, shift }), false)
        }
        _ => return None,
    };
    let sources = if product.is_some() { 3 } else { 2 };
    let compute = several(move |inputs, results| {
        let first = product.map_or(inputs[0], |product| product.of(inputs[0], inputs[1]));
        let second = if subtracts { !inputs[1] } else { inputs[sources - 1] };
        let carry = if reads_carry { inputs[sources] & 1 } else { u64::from(subtracts) };
        let sum = u128::from(first & mask(of.bits))
            + u128::from(second & mask(of.bits))
            + u128::from(carry);
        results[0] = of.extend(sum as u64);
        results[1] = (sum >> of.bits) as u64;
    });
    let rule = move |inputs: &Partials, results: &mut Partials| {
        let first = product.map_or(inputs[0], |product| product.of_partial(inputs[0], inputs[1]));
        let second = if subtracts { !inputs[1] } else { inputs[sources - 1] };
        let carry = if reads_carry { inputs[sources] } else { Partial::known(subtracts.into()) };
        let bits = Integer::unsigned(of.bits);
        let (sum, out) =
            first.extend(bits).carrying_add(second.extend(bits), carry & Partial::known(1));
        results[0] = sum.extend(of);
        results[1] = if of.bits == 64 { out } else { sum >> of.bits };
    };
    Some(calculating(&[Type::Integer(of); 3][..sources], compute, spread_to_all(rule)))
}

/// `dp4a` and `dp2a`, which add the products of the bytes or halves of `a` with bytes of `b`.
fn dot(opcode: &mut Opcode, of_a: Integer, of_b: Integer) -> Option<Operation> {
    let (terms, skipped) = match opcode.stem {
        "dp4a" => (4, 0),
        "dp2a" => (2, opcode.choose(&[("lo", 0), ("hi", 16)])?),
        _ => return None,
    };
    let result = if of_a.signed || of_b.signed { S32 } else { U32 };
    let (of_a, of_b) = (of_a.with_bits(32 / terms), of_b.with_bits(8));
    let term =
        move |a: u64, b: u64| (of_a.extend(a) as i32).wrapping_mul(of_b.extend(b) as i32) as u64;
    let compute = if terms == 4 {
        fast(move |[a, b, c]| {
            let products = [0, 8, 16, 24].map(|shift| term(a >> shift, b >> shift));
            result.extend(products.into_iter().fold(c, u64::wrapping_add))
        })
    } else {
        each(move |[a, b, c]| {
            let sum = term(a, b >> skipped).wrapping_add(term(a >> 16, b >> (skipped + 8)));
            result.extend(sum.wrapping_add(c))
        })
    };
    let rule = move |&[a, b, mut sum, ..]: &Partials| {
        for index in 0..terms {
            let (a, b) = (a >> (index * of_a.bits), b >> (skipped + index * 8));
            sum = sum.plus(a.extend(of_a).times(b.extend(of_b)));
        }
        sum.extend(result)
    };
    Some(calculating(&[Type::Integer(result); 3], compute, spread(rule)))
}
