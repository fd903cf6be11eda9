//! Linear sums of *atoms*, in which the plan reasons about addresses.
//!
//! An atom is a number that the plan does not take apart, such as a parameter or a loaded index. A
//! sum is computed modulo 2^64, as an address is, so adding and scaling sums is always exact. Only
//! a sum's [range](Atoms::range) says more: if it has one, its terms add up without wrapping.

use super::block::Value;
use std::collections::HashMap;

/// A range lies within this distance of 0, so two or three of them add up without overflow.
pub const RANGE_LIMIT: i64 = 1 << 61;

const MOST_SEARCHED: usize = 32;

/// The numbers from `min` to `max`, with both.
#[derive(Clone, Copy, PartialEq)]
pub struct Limits {
    pub min: i64,
    pub max: i64,
}

impl Limits {
    pub const I32: Self = Self { min: i32::MIN as i64, max: i32::MAX as i64 };
    pub const U32: Self = Self::up_to(u32::MAX as i64);

    pub const fn up_to(max: i64) -> Self {
        Self { min: 0, max }
    }

    pub const fn around_zero(distance: i64) -> Self {
        Self { min: -distance, max: distance }
    }

    fn of(min: i128, max: i128) -> Option<Self> {
        let fits = min >= (-RANGE_LIMIT).into() && max <= RANGE_LIMIT.into();
        fits.then_some(Self { min: min as i64, max: max as i64 })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Term {
    /// An index into [`Atoms`].
    pub atom: usize,
    pub factor: i64,
}

#[derive(Clone, Default, PartialEq)]
pub struct Sum {
    /// They are in the order of their atoms, and no factor is 0.
    pub terms: Vec<Term>,
    pub constant: i64,
}

impl Sum {
    pub fn of_constant(constant: i64) -> Self {
        Self { terms: Vec::new(), constant }
    }

    pub fn of_atom(atom: usize) -> Self {
        Self { terms: vec![Term { atom, factor: 1 }], constant: 0 }
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn is_zero(&self) -> bool {
        self.as_constant() == Some(0)
    }

    /// This sum plus `other` times `factor`.
    pub fn plus(&self, other: &Self, factor: i64) -> Self {
        let mut sum = self.shifted(other.constant.wrapping_mul(factor));
        for term in &other.terms {
            let added = term.factor.wrapping_mul(factor);
            let mut place = 0;
            while place < sum.terms.len() && sum.terms[place].atom < term.atom {
                place += 1;
            }
            match sum.terms.get_mut(place) {
                Some(known) if known.atom == term.atom => {
                    known.factor = known.factor.wrapping_add(added)
                }
                _ => sum.terms.insert(place, Term { factor: added, ..*term }),
            }
            if sum.terms[place].factor == 0 {
                sum.terms.remove(place);
            }
        }
        sum
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.plus(other, -1)
    }

    pub fn times(&self, factor: i64) -> Self {
        Self::default().plus(self, factor)
    }

    pub fn shifted(&self, constant: i64) -> Self {
        Self { terms: self.terms.clone(), constant: self.constant.wrapping_add(constant) }
    }

    pub fn without_constant(&self) -> Self {
        Self { terms: self.terms.clone(), constant: 0 }
    }

    /// The sum that is the same in its lowest `bits`, and has the factors nearest to 0.
    pub fn reduced(mut self, bits: u32) -> Self {
        self.constant = lowest_bits(self.constant, bits);
        self.terms.retain_mut(|term| {
            term.factor = lowest_bits(term.factor, bits);
            term.factor != 0
        });
        self
    }

    /// How many of the sum's lowest bits are 0, whatever its atoms are.
    pub fn trailing_zeros(&self) -> u32 {
        self.terms.iter().fold(self.constant, |bits, term| bits | term.factor).trailing_zeros()
    }

    /// `None` unless each factor and the constant are multiples of the positive `divisor`.
    pub fn divided(&self, divisor: i64) -> Option<Self> {
        let mut quotient = self.clone();
        let factors = quotient.terms.iter_mut().map(|term| &mut term.factor);
        for number in factors.chain([&mut quotient.constant]) {
            if *number % divisor != 0 {
                return None;
            }
            *number /= divisor;
        }
        Some(quotient)
    }
}

/// The lowest `bits` of a number, extended by their sign.
pub fn lowest_bits(number: i64, bits: u32) -> i64 {
    number << (64 - bits) >> (64 - bits)
}

#[derive(Clone, PartialEq)]
pub enum Atom {
    /// What a register holds. One of 32 bits is extended to 64, with or without its sign.
    Value {
        value: Value,
        is_signed: bool,
    },
    /// The pointer that the launch passes for the buffer that is this region.
    Pointer(usize),
    /// The address of the variable that is this region, in its own state space.
    Variable(usize),
    DynamicSharedSize,
    /// The lowest 32 bits of a sum, extended by their sign.
    Narrowed(Sum),
    Product(Sum, Sum),
    /// A sum in `0..2^31` divided by a positive number, rounding down.
    Quotient(Sum, i64),
}

/// What tells the atoms of registers apart. Two that have the same key are the same number.
#[derive(PartialEq, Eq, Hash)]
pub struct Key {
    pub register: usize,
    pub definition: Option<usize>,
    pub is_merged: bool,
    pub is_signed: bool,
    /// The first block of the span to which `definition` refers, or `None` if the register has a
    /// unique definition.
    pub span: Option<usize>,
    /// Whether the atom is what a changing register holds in a loop's first iteration.
    pub is_first: bool,
}

#[derive(Default)]
pub struct Atoms {
    /// Each atom, with its range if it has one.
    all: Vec<(Atom, Option<Limits>)>,
    of_registers: HashMap<Key, usize>,
    /// The indices of the quotients, of which a long kernel may have thousands.
    quotients: Vec<usize>,
    /// The indices of the other atoms. There are few of them.
    others: Vec<usize>,
}

impl Atoms {
    pub fn get(&self, atom: usize) -> &Atom {
        &self.all[atom].0
    }

    pub fn of_register(&mut self, key: Key, describe: &dyn Fn() -> (Atom, Option<Limits>)) -> Sum {
        Sum::of_atom(*self.of_registers.entry(key).or_insert_with(|| {
            self.all.push(describe());
            self.all.len() - 1
        }))
    }

    /// The sum that has only this atom, which must be neither a register's nor a quotient.
    pub fn sum(&mut self, atom: Atom) -> Sum {
        if let Some(known) = self.others.iter().find(|known| self.all[**known].0 == atom) {
            return Sum::of_atom(*known);
        }
        let range = match &atom {
            Atom::Narrowed(_) => Some(Limits::I32),
            Atom::DynamicSharedSize => Some(Limits::up_to(1 << 28)),
            Atom::Product(a, b) => self.range_of_product(a, b),
            Atom::Value { .. } | Atom::Quotient(..) | Atom::Pointer(_) | Atom::Variable(_) => None,
        };
        self.others.push(self.all.len());
        self.all.push((atom, range));
        Sum::of_atom(self.all.len() - 1)
    }

    /// A sum in `0..2^31` divided by a positive number. Only the latest quotients are searched for an
    /// equal one, since missing it merely costs a comparison.
    pub fn quotient(&mut self, dividend: Sum, divisor: i64) -> Sum {
        let Limits { min, max } = self.range(&dividend).unwrap_or(Limits::I32);
        let atom = Atom::Quotient(dividend, divisor);
        for &known in self.quotients.iter().rev().take(MOST_SEARCHED) {
            if self.all[known].0 == atom {
                return Sum::of_atom(known);
            }
        }
        self.quotients.push(self.all.len());
        self.all.push((atom, Some(Limits { min: min.max(0) / divisor, max: max / divisor })));
        Sum::of_atom(self.all.len() - 1)
    }

    /// Whether each register's value that a sum depends on passes a test.
    pub fn has_only_values(&self, sum: &Sum, passes: &dyn Fn(Value) -> bool) -> bool {
        sum.terms.iter().all(|term| match self.get(term.atom) {
            Atom::Value { value, .. } => passes(*value),
            Atom::Narrowed(inner) | Atom::Quotient(inner, _) => self.has_only_values(inner, passes),
            Atom::Product(a, b) => {
                self.has_only_values(a, passes) && self.has_only_values(b, passes)
            }
            Atom::Pointer(_) | Atom::Variable(_) | Atom::DynamicSharedSize => true,
        })
    }

    pub fn product(&mut self, a: &Sum, b: &Sum) -> Sum {
        match (a.as_constant(), b.as_constant()) {
            (Some(a), _) => b.times(a),
            (_, Some(b)) => a.times(b),
            _ => self.sum(Atom::Product(a.clone(), b.clone())),
        }
    }

    /// A sum with the same lowest 32 bits, which is likely to be those bits as a signed number. It
    /// keeps the constant apart, so that neighbouring addresses keep the same terms.
    pub fn narrowed(&mut self, sum: &Sum) -> Sum {
        let terms = sum.without_constant();
        if matches!(terms.terms[..], [Term { factor: 1, .. }])
            || self.is_within(&terms, Limits::I32)
        {
            return sum.clone();
        }
        self.sum(Atom::Narrowed(terms)).shifted(sum.constant)
    }

    /// The least and the greatest value of a sum, or `None` if it may wrap or be huge.
    pub fn range(&self, sum: &Sum) -> Option<Limits> {
        let mut range = Limits::of(sum.constant.into(), sum.constant.into())?;
        for term in &sum.terms {
            let Limits { min, max } = self.all[term.atom].1?;
            let (a, b) = (
                i128::from(min) * i128::from(term.factor),
                i128::from(max) * i128::from(term.factor),
            );
            range = Limits::of(i128::from(range.min) + a.min(b), i128::from(range.max) + a.max(b))?;
        }
        Some(range)
    }

    pub fn is_within(&self, sum: &Sum, limits: Limits) -> bool {
        self.range(sum).is_some_and(|range| limits.min <= range.min && range.max <= limits.max)
    }

    /// Records that an atom lies in a range, which is proved, or which a test establishes.
    pub fn restrict(&mut self, atom: usize, range: Limits) {
        self.all[atom].1 = Some(range);
    }

    fn range_of_product(&self, a: &Sum, b: &Sum) -> Option<Limits> {
        let (a, b) = (self.range(a)?, self.range(b)?);
        let corners = [(a.min, b.min), (a.min, b.max), (a.max, b.min), (a.max, b.max)];
        let (mut min, mut max) = (i128::MAX, i128::MIN);
        for (a, b) in corners {
            let product = i128::from(a) * i128::from(b);
            (min, max) = (min.min(product), max.max(product));
        }
        Limits::of(min, max)
    }
}
