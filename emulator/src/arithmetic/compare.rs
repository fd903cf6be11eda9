//! Comparisons, and the instructions that select one of two values.

use super::float::{BF16, F16, F32, F64, Format};
use super::lanes::{each, fast, several};
use super::opcode::{Integer, Opcode, S32, Type, U32, mask, require};
use super::unwritten::{Partial, Partials, calculating, moving, opaque, spread, spread_to_all};
use crate::operation::{Compute, Operation};

/// The outcomes for which a comparison holds, as a set of the four bits below.
#[derive(Clone, Copy)]
pub struct Relation(u8);

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

impl Relation {
    /// Takes one of the comparisons that the type allows.
    pub fn take(opcode: &mut Opcode, of: Type) -> Option<Self> {
        let (le, ge, ne) = (LESS | EQUAL, GREATER | EQUAL, LESS | GREATER);
        let mut choices = vec![("eq", EQUAL), ("ne", ne)];
        if !matches!(of, Type::Bits(_)) {
            choices.extend([("lt", LESS), ("le", le), ("gt", GREATER), ("ge", ge)]);
        }
        if matches!(of, Type::Integer(Integer { signed: false, .. })) {
            choices.extend([("lo", LESS), ("ls", le), ("hi", GREATER), ("hs", ge)]);
        }
        if of.format().is_some() {
            let unordered = [
                ("equ", EQUAL),
                ("neu", ne),
                ("ltu", LESS),
                ("leu", le),
                ("gtu", GREATER),
                ("geu", ge),
                ("nan", 0),
            ];
            choices.extend(unordered.map(|(name, outcomes)| (name, outcomes | UNORDERED)));
            choices.push(("num", le | ge));
        }
        opcode.choose(&choices).map(Self)
    }

    /// It has no branch, so that a loop over lanes is vectorized.
    #[inline]
    pub fn holds<T: PartialOrd>(self, a: T, b: T) -> u64 {
        let (less, equal, greater) = (u64::from(a < b), u64::from(a == b), u64::from(a > b));
        let wanted = |outcome: u8| u64::from(self.0 & outcome != 0);
        let ordered = less & wanted(LESS) | equal & wanted(EQUAL) | greater & wanted(GREATER);
        ordered | !(less | equal | greater) & wanted(UNORDERED)
    }

    /// The answer is written if every outcome that the unwritten bits allow gives the same one.
    fn of_partial(self, of: Integer, a: Partial, b: Partial) -> Partial {
        let rank = |it: Partial| Partial {
            value: of.rank(it.value),
            unwritten: it.unwritten & mask(of.bits),
        };
        let (a, b) = (rank(a), rank(b));
        let possible = (u8::from(a.least() < b.most()) * LESS)
            | (u8::from((a ^ b).least() == 0) * EQUAL)
            | (u8::from(a.most() > b.least()) * GREATER);
        let is_open = possible & self.0 != 0 && possible & !self.0 != 0;
        Partial { value: self.holds(a.value, b.value), unwritten: is_open.into() }
    }
}

/// The comparison of `set` or `setp`, and how it is combined with a third source.
#[derive(Clone, Copy)]
struct Test {
    of: Type,
    relation: Relation,
    flushes: bool,
    /// The truth table of `.and`, `.or` or `.xor`, by the number of operands that are true.
    combination: Option<u64>,
}

impl Test {
    fn take(opcode: &mut Opcode, of: Type, allows_ftz: bool) -> Option<Self> {
        require(of.is_basic() || matches!(of.format(), Some(F16 | BF16)))?;
        let relation = Relation::take(opcode, of)?;
        let combination = opcode.choose(&[("and", 0b100), ("or", 0b110), ("xor", 0b010)]);
        Some(Self { of, relation, flushes: allows_ftz && opcode.take("ftz"), combination })
    }

    fn sources(self) -> Vec<Type> {
        [self.of, self.of, Type::Predicate][..2 + usize::from(self.combination.is_some())].to_vec()
    }

    fn compare(self, a: u64, b: u64, element: u32) -> u64 {
        let Some(format) = self.of.format() else {
            return self.relation.holds(self.of.as_integer().rank(a), self.of.as_integer().rank(b));
        };
        let read = |bits: u64| {
            let bits = bits >> (element * format.bits());
            format.to_f64(if self.flushes { format.flush(bits) } else { bits })
        };
        self.relation.holds(read(a), read(b))
    }

    fn compare_partial(self, a: Partial, b: Partial, element: u32) -> Partial {
        let Some(format) = self.of.format() else {
            return self.relation.of_partial(self.of.as_integer(), a, b);
        };
        let unwritten =
            (a.unwritten | b.unwritten) >> (element * format.bits()) & mask(format.bits());
        Partial {
            value: self.compare(a.value, b.value, element),
            unwritten: u64::from(unwritten != 0),
        }
    }

    fn combine(self, answer: u64, other: u64) -> u64 {
        self.combination.map_or(answer, |table| table >> (answer + (other & 1)) & 1)
    }

    fn combine_partial(self, answer: Partial, other: Partial) -> Partial {
        let entry = |answer, other| Partial::known(self.combine(answer, other));
        answer
            .select(other.select(entry(1, 1), entry(1, 0)), other.select(entry(0, 1), entry(0, 0)))
    }

    /// The loop for a plain comparison with one result, which is by far the commonest kind.
    fn plain(self) -> Option<Compute> {
        require(self.combination.is_none())?;
        let (relation, of) = (self.relation, self.of.as_integer());
        Some(match self.of {
            Type::Bits(_) | Type::Integer(_) => {
                fast(move |[a, b]| relation.holds(of.rank(a), of.rank(b)))
            }
            Type::Float(F32) => {
                let read = move |bits| {
                    f32::from_bits(if self.flushes { F32.flush(bits) } else { bits } as u32)
                };
                fast(move |[a, b]| relation.holds(read(a), read(b)))
            }
            Type::Float(F64) => {
                fast(move |[a, b]| relation.holds(f64::from_bits(a), f64::from_bits(b)))
            }
            _ => return None,
        })
    }
}

/// `setp`. Its second result is for the upper halves of pairs, and otherwise for the opposite.
pub fn set_predicate(opcode: &mut Opcode, of: Type) -> Option<Operation> {
    let test = Test::take(opcode, of, matches!(of.format(), Some(F32 | F16)))?;
    let results = opcode.form.results.len();
    let is_pair = of.elements() == 2;
    require(results == 1 || results == 2 && (is_pair || of.is_basic()))?;
    let compute = match test.plain() {
        Some(compute) if results == 1 => compute,
        _ => several(move |sources, results| {
            let first = test.compare(sources[0], sources[1], 0);
            let second = if is_pair { test.compare(sources[0], sources[1], 1) } else { first ^ 1 };
            results[0] = test.combine(first, sources[2]);
            results[1] = test.combine(second, sources[2]);
        }),
    };
    let rule = spread_to_all(move |&[a, b, other, ..], results| {
        let first = test.compare_partial(a, b, 0);
        let second = if is_pair { test.compare_partial(a, b, 1) } else { !first };
        results[0] = test.combine_partial(first, other);
        results[1] = test.combine_partial(second, other);
    });
    Some(calculating(&test.sources(), compute, rule))
}

/// `set`, whose true is 1.0 in a floating-point result, and all ones in an integer.
pub fn set(opcode: &mut Opcode, result: Type, of: Type) -> Option<Operation> {
    let is_half = matches!(of.format(), Some(F16 | BF16));
    require(match result {
        Type::Integer(U32 | S32) => true,
        Type::Integer(Integer { bits: 16, .. }) => is_half && of.elements() == 1,
        Type::Float(F32) => !is_half,
        Type::Float(F16 | BF16) => of.is_basic() || of == Type::Float(F16) || of == result,
        Type::FloatPair(_) => result == of,
        _ => false,
    })?;
    let allows_ftz = matches!(of.format(), Some(F32 | F16)) && result.format() != Some(BF16);
    let test = Test::take(opcode, of, allows_ftz)?;
    let bits = result.bits() / of.elements();
    let truth = result.format().map_or(mask(bits), Format::one);
    let compute = several(move |sources, results| {
        for element in 0..of.elements() {
            let answer = test.combine(test.compare(sources[0], sources[1], element), sources[2]);
            results[0] |= (answer * truth) << (element * bits);
        }
        results[0] = result.as_integer().extend(results[0]);
    });
    let rule = spread(move |&[a, b, other, ..]| {
        let mut unwritten = 0;
        for element in 0..of.elements() {
            let answer = test.combine_partial(test.compare_partial(a, b, element), other);
            unwritten |= (answer.unwritten * truth) << (element * bits);
        }
        Partial { value: 0, unwritten }.extend(result.as_integer())
    });
    Some(calculating(&test.sources(), compute, rule))
}

/// `selp`.
pub fn select(typed: Type) -> Option<Operation> {
    require(typed.is_basic())?;
    let of = typed.as_integer();
    let compute =
        fast(move |[a, b, predicate]| of.extend(b ^ (a ^ b) & (predicate & 1).wrapping_neg()));
    let rule =
        move |&[a, b, predicate, ..]: &Partials| predicate.everywhere().select(a, b).extend(of);
    Some(moving(&[typed, typed, Type::Predicate], compute, spread(rule)))
}

/// `slct`, which takes its first source if the third is at least zero.
pub fn select_by_sign(opcode: &mut Opcode, typed: Type, by: Type) -> Option<Operation> {
    require(typed.is_basic() && matches!(by, Type::Integer(S32) | Type::Float(F32)))?;
    let flushes = by == Type::Float(F32) && opcode.take("ftz");
    let test = Test { of: by, relation: Relation(GREATER | EQUAL), flushes, combination: None };
    let of = typed.as_integer();
    let compute = each(move |[a, b, c]| of.extend(if test.compare(c, 0, 0) == 1 { a } else { b }));
    let rule = spread(move |&[a, b, c, ..]| {
        test.compare_partial(c, Partial::known(0), 0).everywhere().select(a, b).extend(of)
    });
    Some(moving(&[typed, typed, by], compute, rule))
}

/// `testp`.
pub fn classify(opcode: &mut Opcode, of: Type) -> Option<Operation> {
    let Type::Float(format @ (F32 | F64)) = of else { return None };
    let (normal, infinity) = (format.smallest_normal(), format.infinity());
    // Each class is a range of magnitudes. PTX also counts zero as normal.
    let (least, most, has_zero) = opcode.choose(&[
        ("finite", (0, infinity - 1, true)),
        ("infinite", (infinity, infinity, false)),
        ("number", (0, infinity, true)),
        ("notanumber", (infinity + 1, u64::MAX, false)),
        ("normal", (normal, infinity - 1, true)),
        ("subnormal", (1, normal - 1, false)),
    ])?;
    let compute = each(move |[a]| match format.magnitude(a) {
        0 => has_zero.into(),
        magnitude => (least..=most).contains(&magnitude).into(),
    });
    Some(opaque(&[of], Type::Predicate, compute))
}
