//! Writes the check of a group of ranges, each with the [`Comparison`] that `plan` chose.

use super::bounds::Footprint;
use super::failure::Diagnostic;
use super::rematerialize::Rematerializer;
use super::writer::{Writer, predicate, value};
use crate::analysis::{Candidates, Region, Size};
use crate::plan::{AccessRange, Comparison, Index};
use crate::subset::function::{Operand, Register, Type};

impl Writer<'_, '_> {
    /// Checks all the ranges with one branch, at the place of `values`.
    pub fn check_group(
        &mut self,
        values: &mut Rematerializer,
        ranges: &[(AccessRange, Comparison)],
    ) {
        let (mut diagnostics, mut passes) = (Vec::new(), None);
        for (range, comparison) in ranges {
            let AccessRange { base, candidates, first, last, end, premise, .. } = *range;
            let footprint = Footprint::of(range, values.value(self, base));
            let mut is_skipped = None;
            if let Some(premise) = premise {
                let holds = values.value(self, premise.predicate);
                let skips = if premise.is_negated {
                    holds
                } else {
                    predicate!(self, "not.pred", "{holds}")
                };
                let is_within = self.compare(values, footprint, candidates, comparison, None);
                let own = predicate!(self, "or.pred", "{is_within}, {skips}");
                passes = Some(
                    passes.map_or(own, |so_far| predicate!(self, "and.pred", "{own}, {so_far}")),
                );
                is_skipped = Some(skips);
            } else {
                passes = Some(self.compare(values, footprint, candidates, comparison, passes));
            }
            diagnostics.push(Diagnostic {
                footprint,
                candidates,
                spread: Operand::Integer(last.offset - first.offset),
                width: (end - last.offset) as u32,
                first_line: first.line,
                last_line: last.line,
                is_skipped,
            });
        }
        if let Some(passes) = passes {
            self.stop_unless(passes, &diagnostics);
        }
    }

    /// Returns a predicate that holds if `so_far` does and a footprint is within bounds.
    fn compare(
        &mut self,
        values: &mut Rematerializer,
        footprint: Footprint,
        candidates: Candidates,
        comparison: &Comparison,
        so_far: Option<Register>,
    ) -> Register {
        let Footprint { low: base, end, is_write, .. } = footprint;
        match *comparison {
            Comparison::Needless => unreachable!("`plan` leaves such a range out"),
            Comparison::Addresses => self.is_within(footprint, candidates, so_far),
            Comparison::End(region) => {
                let (limit, granule) = (self.end_of(region, is_write), self.granule_of(region));
                let last = self.add_constant(base, end - granule);
                self.compare_and(so_far, "lt", 's', last, &limit)
            }
            Comparison::EndOfEither(predicate, regions) => {
                let is_first = values.value(self, predicate);
                let [first, second] = regions.map(|region| {
                    let (limit, granule) = (self.end_of(region, is_write), self.granule_of(region));
                    self.add_constant(limit, granule - end)
                });
                let limit = value!(self, Type::B64, "selp.b64", "{first}, {second}, {is_first}");
                self.compare_and(so_far, "lt", 's', base, &limit)
            }
            Comparison::Element { region, index, may_be_negative } => {
                let mut index = self.index(values, index);
                if may_be_negative {
                    // No length exceeds -1 without its sign, so that index counts as -2.
                    index = value!(self, Type::B32, "min.u32", "{index}, {}", u32::MAX - 1);
                }
                self.is_an_element(region, index, so_far)
            }
            Comparison::WideElement(region, index) => {
                // The shift to a byte offset drops the highest bits, and nvcc may leave any there.
                let (index, kept) =
                    (values.value(self, index), u64::MAX / self.granule_of(region) as u64);
                let index = value!(self, Type::B64, "and.b64", "{index}, {kept}");
                self.is_an_element(region, index, so_far)
            }
            Comparison::Below { index, count } => {
                let index = self.index(values, index);
                self.compare_and(so_far, "lt", 'u', index, &count)
            }
            Comparison::Offset(region, start) => {
                self.is_offset_within(region, start, footprint, so_far)
            }
        }
    }

    fn index(&mut self, values: &mut Rematerializer, index: Index) -> Register {
        let Some(value) = index.value else {
            return value!(self, Type::B32, "mov.b32", "{}", index.added);
        };
        let mut value = values.value(self, value);
        if value.of.bits() == 64 {
            value = value!(self, Type::B32, "cvt.u32.u64", "{value}");
        }
        self.add_constant(value, (index.added as i32).into())
    }

    /// Compares the offset of a footprint from a variable in the same state space. An offset below
    /// the variable wraps to a huge one, so one comparison without a sign covers both ends.
    fn is_offset_within(
        &mut self,
        region: usize,
        start: Option<Register>,
        footprint: Footprint,
        so_far: Option<Register>,
    ) -> Register {
        let Region::Variable { symbol, size, .. } = self.analysis.regions.all[region] else {
            unreachable!("`plan` compares only a variable's offsets")
        };
        let (bits, length) = (footprint.low.of.bits(), footprint.end - footprint.start);
        let of = if bits == 64 { Type::B64 } else { Type::B32 };
        let start = start.unwrap_or_else(|| value!(self, of, "mov.u{bits}", "{symbol}"));
        let offset = value!(self, of, "sub.s{bits}", "{}, {start}", footprint.low);
        let offset = self.add_constant(offset, footprint.start);
        let count = match size {
            Size::Bytes(bytes) => {
                value!(self, of, "mov.b{bits}", "{}", (bytes as i64 - length + 1).max(0))
            }
            Size::DynamicShared => {
                let bytes = value!(self, Type::B32, "mov.u32", "%dynamic_smem_size");
                let count = self.add_constant(bytes, 1 - length);
                let count = value!(self, Type::B32, "max.s32", "{count}, 0");
                value!(self, of, "cvt.u{bits}.u32", "{count}")
            }
        };
        self.compare_and(so_far, "lt", 'u', offset, &count)
    }
}
