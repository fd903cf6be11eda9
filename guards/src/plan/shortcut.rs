//! A *shortcut* is a few tests which, if they all pass, show that many ranges are within bounds.
//!
//! It stands for the checks of all iterations of a loop, or for those of a large group. Unlike a
//! check it may fail for a correct kernel, since the thread then goes on to the exact checks.
//!
//! Each range gives a lowest and a highest byte, as sums. An affine address has them in its first
//! and last iteration, provided that the [assumptions](Assumption) hold and the step's sign is
//! known. Of several such bounds in one region, only those that may be outermost are tested.
//!
//! A missing test would be a hole. Three rules keep wrapping from causing one:
//!
//! - A test may narrow the range of an atom. Only later tests rely on that, so no two tests can
//!   vouch for each other.
//! - A range's highest byte lies at most 2^60 above its lowest, and a bound is replaced only by one
//!   that is at most 2^48 further out. So the bounds that are tested are less than 2^61 apart.
//! - The upper of those is compared without a sign, so it cannot have wrapped around.

use super::access_ranges::AccessRange;
use super::block::Block;
use super::comparisons::{FORWARD, is_a_buffer, size_of_variable};
use super::evaluation::{Affine, Assumption, Evaluation, Scope};
use super::sums::{Atom, Atoms, Limits, RANGE_LIMIT, Sum, Term};
use crate::analysis::{Candidates, Size};

/// Each atom of a step that is known only at run time must lie in this range.
const STRIDES: Limits = Limits::up_to(1 << 28);
const NEAR: Limits = Limits::up_to(1 << 48);
/// Two bounds that differ only in terms which span at most this many bytes are tested as one. They
/// are typically fields of one struct, which the lanes of a warp pick.
const LOOSEST: i64 = 256;
/// The most ranges of one shortcut. Each is compared with all the others.
const MOST_RANGES: usize = 64;

pub enum Test {
    /// A sum without a constant is at least `min` and at most `max`. `bits` are enough for it.
    Within { sum: Sum, min: Option<i64>, max: Option<i64>, bits: u32 },
    /// The byte at this address is not below a buffer.
    Start { region: usize, lowest: Sum },
    /// The byte at this address is below a buffer's end.
    End { region: usize, is_write: bool, highest: Sum },
    /// The bytes from `lowest` to `highest`, which has not wrapped, lie in one of a range's regions.
    Enclosed { range: Box<AccessRange>, lowest: Sum, highest: Sum },
}

/// The lowest or the highest byte of one or more ranges. For a variable it is an offset.
struct Bound {
    region: usize,
    size: Option<Size>,
    is_highest: bool,
    is_write: bool,
    sum: Sum,
}

#[derive(Default)]
pub struct Shortcut {
    pub atoms: Atoms,
    pub tests: Vec<Test>,
    /// What is assumed and not yet among the tests.
    pub assumptions: Vec<Assumption>,
    /// The most times that the loop branches back. It is 0 if there is no loop.
    pub repeats: Sum,
    bounds: Vec<Bound>,
    ranges: usize,
}

impl Shortcut {
    /// Adds the test that a sum lies within limits. `None` if it never does.
    pub fn require(&mut self, sum: &Sum, limits: Limits) -> Option<()> {
        if self.atoms.is_within(sum, limits) {
            return Some(());
        }
        let (terms, constant) = (sum.without_constant(), sum.constant);
        let known = self.atoms.range(&terms).unwrap_or(Limits { min: i64::MIN, max: i64::MAX });
        let min = limits.min.checked_sub(constant)?.max(known.min);
        let max = limits.max.checked_sub(constant)?.min(known.max);
        if min > max || min < -RANGE_LIMIT || max > RANGE_LIMIT {
            return None;
        }
        let is_narrow = self.atoms.is_within(&terms, Limits::I32);
        // The lowest 32 bits tell whether both limits hold, unless another value of the sum has the
        // same ones as a value within the limits.
        let is_ambiguous = known.min <= max - (1 << 32) || min + (1 << 32) <= known.max;
        let bits = if is_ambiguous { 64 } else { 32 };
        match terms.terms[..] {
            [Term { atom, factor: 1 }] => self.atoms.restrict(atom, Limits { min, max }),
            [Term { atom, factor: -1 }] => {
                self.atoms.restrict(atom, Limits { min: -max, max: -min })
            }
            _ => {}
        }
        let needs_both = !is_narrow && !is_ambiguous;
        let (min, max) = (
            (needs_both || min > known.min).then_some(min),
            (needs_both || max < known.max).then_some(max),
        );
        self.tests.push(Test::Within { sum: terms, min, max, bits });
        Some(())
    }

    /// Like [`require`](Self::require), for limits of 32 bits. Returns an equal sum whose range is
    /// within them.
    pub fn required(&mut self, sum: &Sum, limits: Limits) -> Option<Sum> {
        self.require(sum, limits)?;
        if self.atoms.is_within(sum, limits) {
            return Some(sum.clone());
        }
        let narrowed = self.atoms.sum(Atom::Narrowed(sum.clone()));
        self.atoms.restrict(narrowed.terms[0].atom, limits);
        Some(narrowed)
    }

    /// Makes the shortcut stand for a range too, or returns `None`. The tests go before the
    /// statement `at`.
    pub fn cover<'s, 'a>(
        &mut self,
        span: &Block<'s, 'a>,
        scope: Scope<'_, 's, 'a>,
        range: &AccessRange,
        at: usize,
    ) -> Option<()> {
        if self.ranges == MOST_RANGES {
            return None;
        }
        let candidates = range.candidates_before(span, at)?;
        let mut evaluation = Evaluation::new(span, &mut self.atoms, scope);
        let Affine { mut first, mut step } = evaluation.value(range.base, range.bits())?;
        let mut assumptions = evaluation.assumptions;
        let (region, size) = match candidates {
            Candidates::One(region) => {
                let size = size_of_variable(span, range, region);
                (
                    (size.is_some() || is_a_buffer(span.analysis, range.base.register, region))
                        .then_some(region),
                    size,
                )
            }
            _ => (None, None),
        };
        if let (Some(region), Some(_)) = (region, size) {
            first = first.minus(&self.atoms.sum(Atom::Variable(region)));
        }
        if range.bits() == 32 {
            (first, step) = (self.atoms.narrowed(&first), self.atoms.narrowed(&step));
        }
        let (lowest, highest) = self.extremes(&Affine { first, step })?;
        let (lowest, highest) =
            (lowest.shifted(range.first.offset), highest.shifted(range.end - 1));
        match region {
            Some(region) => {
                self.add(Bound { region, size, is_highest: false, is_write: false, sum: lowest });
                let is_write = range.is_write && size.is_none();
                self.add(Bound { region, size, is_highest: true, is_write, sum: highest });
            }
            None => {
                let unwrapped = if range.bits() == 32 { Limits::up_to(1 << 30) } else { FORWARD };
                self.require(&lowest, unwrapped)?;
                self.require(&highest, unwrapped)?;
                let range = Box::new(AccessRange { candidates, ..range.clone() });
                self.tests.push(Test::Enclosed { range, lowest, highest });
            }
        }
        self.assumptions.append(&mut assumptions);
        self.ranges += 1;
        Some(())
    }

    /// The least and the greatest value that an affine one has in any iteration.
    fn extremes(&mut self, value: &Affine) -> Option<(Sum, Sum)> {
        for term in &value.step.terms {
            self.require(&Sum::of_atom(term.atom), STRIDES)?;
        }
        let distance = self.atoms.product(&value.step, &self.repeats);
        let (step, last) = (self.atoms.range(&value.step)?, value.first.plus(&distance, 1));
        let longest = self.atoms.range(&self.repeats)?.max.checked_mul(step.max.max(-step.min))?;
        match (step.min >= 0, step.max <= 0) {
            _ if longest > FORWARD.max / 2 => None,
            (true, _) => Some((value.first.clone(), last)),
            (_, true) => Some((last, value.first.clone())),
            _ => None,
        }
    }

    fn add(&mut self, new: Bound) {
        for index in 0..self.bounds.len() {
            let known = &self.bounds[index];
            if (known.region, known.is_highest, known.is_write)
                == (new.region, new.is_highest, new.is_write)
                && let Some(sum) = self.outermost(&known.sum, &new.sum, new.is_highest)
            {
                // Threads use a variable up to its ends, so its bounds must stay tight.
                let is_tight = new.size.is_some();
                self.bounds[index].sum =
                    if is_tight { sum } else { self.loosened(sum, new.is_highest) };
                return;
            }
        }
        self.bounds.push(new);
    }

    /// A bound without its smallest terms, which makes it cheaper and a little further out.
    fn loosened(&self, bound: Sum, is_highest: bool) -> Sum {
        let mut loose = bound.clone();
        let mut room = LOOSEST;
        for term in &bound.terms {
            let part = Sum::of_atom(term.atom).times(term.factor);
            if let Some(Limits { min, max }) = self.atoms.range(&part)
                && max - min <= room
            {
                room -= max - min;
                loose = loose.minus(&part).shifted(if is_highest { max } else { min });
            }
        }
        loose
    }

    /// A bound that is at least as far out as two others, and hardly further.
    fn outermost(&self, a: &Sum, b: &Sum, is_highest: bool) -> Option<Sum> {
        for (inner, outer) in [(a, b), (b, a)] {
            let beyond = if is_highest { outer.minus(inner) } else { inner.minus(outer) };
            if self.atoms.is_within(&beyond, NEAR) {
                return Some(outer.clone());
            }
        }
        let mut common = a.without_constant();
        common.terms.retain(|term| b.terms.contains(term));
        let (a, b) = (self.atoms.range(&a.minus(&common))?, self.atoms.range(&b.minus(&common))?);
        let is_tight = a.max - a.min <= LOOSEST
            && b.max - b.min <= LOOSEST
            && (a.min - b.min).abs() <= NEAR.max / 2;
        is_tight
            .then(|| common.shifted(if is_highest { a.max.max(b.max) } else { a.min.min(b.min) }))
    }

    /// Turns the assumptions and the bounds into tests. `None` if those could never all pass.
    pub fn finish(mut self) -> Option<Self> {
        let mut limited: Vec<(Sum, Limits)> = Vec::new();
        for Assumption { value, limits } in std::mem::take(&mut self.assumptions) {
            let (least, greatest) = self.extremes(&value)?;
            for sum in [least, greatest] {
                let min = limits.min.checked_sub(sum.constant)?;
                let max = limits.max.checked_sub(sum.constant)?;
                match limited.iter_mut().find(|(known, _)| known.terms == sum.terms) {
                    Some((_, known)) => {
                        *known = Limits { min: known.min.max(min), max: known.max.min(max) }
                    }
                    None => limited.push((sum.without_constant(), Limits { min, max })),
                }
            }
        }
        for (sum, limits) in limited {
            self.require(&sum, limits)?;
        }
        for Bound { region, size, is_highest, is_write, sum } in std::mem::take(&mut self.bounds) {
            match size {
                Some(Size::Bytes(bytes)) => self.require(&sum, Limits::up_to(bytes as i64 - 1))?,
                Some(Size::DynamicShared) => {
                    let offset = self.required(&sum, Limits::up_to(1 << 28))?;
                    if is_highest {
                        let room = self.atoms.sum(Atom::DynamicSharedSize).minus(&offset);
                        self.require(&room, Limits { min: 1, ..Limits::I32 })?;
                    }
                }
                None if is_highest => self.tests.push(Test::End { region, is_write, highest: sum }),
                None => {
                    let offset = sum.minus(&self.atoms.sum(Atom::Pointer(region)));
                    if !self.atoms.is_within(&offset, FORWARD) {
                        self.tests.push(Test::Start { region, lowest: sum });
                    }
                }
            }
        }
        Some(self)
    }

    /// Roughly how many instructions the tests and their branch take.
    pub fn cost(&self) -> usize {
        let mut cost = if self.tests.is_empty() { 0 } else { 4 };
        for test in &self.tests {
            cost += match test {
                Test::Within { sum, bits, .. } => sum.terms.len() * *bits as usize / 32 + 1,
                Test::Start { lowest: sum, .. } | Test::End { highest: sum, .. } => {
                    sum.terms.len() + 3
                }
                Test::Enclosed { .. } => 10,
            };
        }
        cost
    }
}
