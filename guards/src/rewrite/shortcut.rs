//! Writes the tests of a [`Shortcut`], and the instructions that compute their sums.
//!
//! A sum is computed modulo 2^32 or 2^64, from copies of the instructions that give its atoms. The
//! tests have no branch between them, so a later one may compute nonsense if an earlier one fails.
//! That does no harm, since they access no memory and all must pass.

use super::bounds::Footprint;
use super::rematerialize::Rematerializer;
use super::writer::{Writer, predicate, value};
use crate::analysis::Region;
use crate::plan::{
    Atom, Atoms, Block, FORWARD, Limits, Shortcut, Sum, Test, granule_of_length, lowest_bits,
};
use crate::subset::function::{Register, Symbol, Type};

impl Writer<'_, '_> {
    /// Returns a predicate that holds if all tests pass. They go before the statement `at`.
    pub fn write_shortcut(&mut self, span: &Block, at: usize, shortcut: &Shortcut) -> Register {
        let atoms = &shortcut.atoms;
        let mut sums =
            Sums { span, atoms, rematerializer: Rematerializer::new(span, at), known: Vec::new() };
        let mut passes = None;
        for test in &shortcut.tests {
            passes = Some(match test {
                Test::Within { sum, min, max, bits } => {
                    let number = sums.sum(self, sum, *bits);
                    self.is_within_limits(number, *min, *max, passes)
                }
                Test::Start { region, lowest } => {
                    let lowest = sums.sum(self, lowest, 64);
                    self.is_not_below(*region, lowest, passes)
                }
                Test::End { region, is_write, highest } => {
                    let offset = sums.offset_in(*region, highest);
                    let is_forward =
                        offset.as_ref().is_some_and(|offset| atoms.is_within(offset, FORWARD));
                    if let Some(granule) = granule_of_length(span, *region, *is_write)
                        && let Some(last) =
                            offset.and_then(|it| it.shifted(1 - granule).divided(granule))
                        && atoms.is_within(&last, Limits::up_to(Limits::I32.max))
                    {
                        let last = sums.sum(self, &last, 32);
                        self.is_an_element(*region, last, passes)
                    } else if is_forward {
                        let granule = self.granule_of(*region);
                        let last = sums.sum(self, &highest.shifted(1 - granule), 64);
                        let end = self.end_of(*region, *is_write);
                        self.compare_and(passes, "lt", 's', last, &end)
                    } else {
                        let highest = sums.sum(self, highest, 64);
                        self.is_below_end(*region, *is_write, highest, passes)
                    }
                }
                Test::Enclosed { range, lowest, highest } => {
                    let low = sums.sum(self, lowest, range.bits());
                    let high = sums.sum(self, highest, range.bits());
                    let footprint =
                        Footprint { start: 0, high, end: 1, ..Footprint::of(range, low) };
                    self.is_within(footprint, range.candidates, passes)
                }
            });
        }
        passes.unwrap_or_else(|| predicate!(self, "mov.pred", "-1"))
    }

    fn is_within_limits(
        &mut self,
        number: Register,
        min: Option<i64>,
        max: Option<i64>,
        so_far: Option<Register>,
    ) -> Register {
        match (min, max) {
            // ptxas would move a subtraction that two loops share to the kernel's start.
            (Some(min @ 1..), Some(max @ ..=0x7fff_ffff)) if number.of.bits() == 64 => {
                let is_below = self.compare_and(so_far, "le", 'u', number, &max);
                let narrow = value!(self, Type::B32, "cvt.u32.u64", "{number}");
                self.compare_and(Some(is_below), "ge", 'u', narrow, &min)
            }
            (Some(min), Some(max)) => {
                let above = self.add_constant(number, lowest_bits(-min, number.of.bits()));
                self.compare_and(so_far, "le", 'u', above, &(max - min))
            }
            (Some(min), None) => self.compare_and(so_far, "ge", 's', number, &min),
            (None, Some(max)) => self.compare_and(so_far, "le", 's', number, &max),
            (None, None) => unreachable!("a test that always passes is left out"),
        }
    }
}

struct Sums<'b, 's, 'a> {
    span: &'b Block<'s, 'a>,
    atoms: &'b Atoms,
    rematerializer: Rematerializer<'b, 's, 'a>,
    /// The atoms that have been computed, and the registers that hold them.
    known: Vec<(usize, Register)>,
}

impl Sums<'_, '_, '_> {
    /// An address less a buffer's pointer, if that is one of its terms.
    fn offset_in(&self, region: usize, address: &Sum) -> Option<Sum> {
        let term = address
            .terms
            .iter()
            .find(|term| *self.atoms.get(term.atom) == Atom::Pointer(region))?;
        Some(address.minus(&Sum::of_atom(term.atom)))
    }

    /// Returns a register with the lowest 32 or 64 bits of a sum.
    fn sum(&mut self, writer: &mut Writer, sum: &Sum, bits: u32) -> Register {
        let (of, sum) = (if bits == 64 { Type::B64 } else { Type::B32 }, sum.clone().reduced(bits));
        let mut total = value!(writer, of, "mov.b{bits}", "{}", sum.constant);
        for term in &sum.terms {
            let (mut atom, factor) = (self.atom(writer, term.atom), term.factor);
            let is_signed =
                !matches!(self.atoms.get(term.atom), Atom::Value { is_signed: false, .. });
            let sign = if is_signed { 's' } else { 'u' };
            if atom.of.bits() < bits && (2..1 << 31).contains(&factor) {
                total = value!(writer, of, "mad.wide.{sign}32", "{atom}, {factor}, {total}");
                continue;
            }
            if atom.of.bits() != bits {
                let from = atom.of.bits();
                atom = value!(writer, of, "cvt.{sign}{bits}.{sign}{from}", "{atom}");
            }
            total = match factor {
                1 => value!(writer, of, "add.s{bits}", "{atom}, {total}"),
                -1 => value!(writer, of, "sub.s{bits}", "{total}, {atom}"),
                _ => value!(writer, of, "mad.lo.s{bits}", "{atom}, {factor}, {total}"),
            };
        }
        total
    }

    fn atom(&mut self, writer: &mut Writer, atom: usize) -> Register {
        if let Some((_, register)) = self.known.iter().find(|(known, _)| *known == atom) {
            return *register;
        }
        let regions = &self.span.analysis.regions;
        let register = match self.atoms.get(atom) {
            Atom::Value { value, .. } => {
                self.rematerializer.value(writer, self.span.localized(*value))
            }
            Atom::Pointer(region) => {
                let reference = regions.references[*region];
                let parameter = Symbol::Own(reference.parameter);
                value!(writer, Type::B64, "ld.param.b64", "[{parameter}+{}]", reference.offset)
            }
            Atom::Variable(region) => {
                let Region::Variable { symbol, .. } = regions.all[*region] else {
                    unreachable!("only a variable has a symbol")
                };
                value!(writer, Type::B64, "mov.u64", "{symbol}")
            }
            Atom::DynamicSharedSize => value!(writer, Type::B32, "mov.u32", "%dynamic_smem_size"),
            Atom::Narrowed(sum) => self.sum(writer, sum, 32),
            Atom::Product(a, b) => {
                let (a, b) = (self.sum(writer, a, 64), self.sum(writer, b, 64));
                value!(writer, Type::B64, "mul.lo.s64", "{a}, {b}")
            }
            Atom::Quotient(dividend, divisor) => {
                let dividend = self.sum(writer, dividend, 32);
                // ptxas would emit a real division even for a power of two.
                if divisor.count_ones() == 1 {
                    value!(writer, Type::B32, "shr.u32", "{dividend}, {}", divisor.trailing_zeros())
                } else {
                    value!(writer, Type::B32, "div.u32", "{dividend}, {divisor}")
                }
            }
        };
        self.known.push((atom, register));
        register
    }
}
