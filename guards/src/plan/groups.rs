//! Gathers the accesses of a span into groups, and leaves out those that need no check.
//!
//! Each check ends with a branch, across which ptxas moves no load. So consecutive accesses form a
//! *group* with one check before the first of them, for as long as their addresses can be computed
//! there. The check's block dominates all of them. An access in a short arm of an `if` joins with
//! that arm's condition as its premise.
//!
//! An access needs no check if an earlier one dominates it and covers its range. The two sums then
//! have the same atoms. An atom is either a value of this span, or has a unique definition, which
//! cannot run again and change it unless the check does too.

use super::access_ranges::{self, AccessRange, Member, candidates_at};
use super::block::{Block, Value};
use super::evaluation::exact_sum;
use super::spans::{self, Premise, Runs};
use super::sums::{Atoms, Sum, Term};
use crate::analysis::{Candidates, Region, UnprovenAccess};
use crate::subset::accesses::Extent;
use crate::subset::function::Space;
use std::collections::HashMap;

/// The most ranges in one group. More would keep too many addresses in registers.
const MOST_RANGES: usize = 16;
/// How many earlier ranges are searched for one that covers an access.
const MOST_SEARCHED: usize = 24;

pub struct Group {
    /// The index of the statement that the check goes before.
    pub at: usize,
    pub ranges: Vec<AccessRange>,
}

/// What the planning of one span leaves for those after it.
#[derive(Default)]
pub struct Grouping {
    pub atoms: Atoms,
    /// The ranges without a premise that are checked so far, by their terms, each with its place.
    checked: HashMap<Vec<Term>, Vec<(usize, AccessRange)>>,
    /// The sums of the current span's latest bases.
    recent: Vec<(Value, Sum)>,
}

impl Grouping {
    /// Returns groups for these accesses of a span, and the accesses that cannot be in one.
    pub fn groups(
        &mut self,
        span: &Block,
        mut accesses: &[UnprovenAccess],
    ) -> (Vec<Group>, Vec<UnprovenAccess>) {
        self.recent.clear();
        let (mut groups, mut singles) = (Vec::new(), Vec::new());
        while let [first, later @ ..] = accesses {
            let Some(range) = self.range_of(span, first, first.at, None) else {
                singles.push(*first);
                accesses = later;
                continue;
            };
            if self.is_checked(span, &range, first.at) {
                accesses = later;
                continue;
            }
            let (mut group, count) = match self.gather_before_branch(span, accesses) {
                Some(gathered) => gathered,
                None => self.gather(span, accesses, first.at),
            };
            accesses = &accesses[count..];
            for range in group.ranges.iter().filter(|range| range.premise.is_none()) {
                self.checked
                    .entry(range.sum.terms.clone())
                    .or_default()
                    .push((group.at, range.clone()));
            }
            group.ranges = access_ranges::without_implied(group.ranges, &self.atoms);
            groups.push(group);
        }
        (groups, singles)
    }

    /// If the first access is in a short arm, a group before that arm's branch can take in accesses
    /// from beyond the arm. Returns that group if it does.
    fn gather_before_branch(
        &mut self,
        span: &Block,
        accesses: &[UnprovenAccess],
    ) -> Option<(Group, usize)> {
        let cfg = &span.analysis.cfg;
        let arm = cfg.block_at(accesses[0].at);
        let (parent, _) = spans::short_arm(span, arm)?;
        let (group, count) = self.gather(span, accesses, cfg.blocks[parent].end - 1);
        (accesses[..count].last()?.at >= cfg.blocks[arm].end).then_some((group, count))
    }

    /// Makes a group before the statement `at`, and returns how many accesses it has taken.
    fn gather(&mut self, span: &Block, accesses: &[UnprovenAccess], at: usize) -> (Group, usize) {
        let cfg = &span.analysis.cfg;
        let own_block = cfg.block_at(at);
        let (mut ranges, mut runs, mut previous, mut count) = (Vec::new(), Vec::new(), at, 0);
        for access in accesses {
            let mut premise = None;
            if access.at >= cfg.blocks[own_block].end {
                if runs.is_empty() {
                    runs = spans::runs_after(span, own_block);
                }
                premise = match runs.get(cfg.block_at(access.at) - own_block) {
                    Some(Runs::Always) => None,
                    Some(Runs::If(premise)) => Some(*premise),
                    _ => break,
                };
            }
            if spans::is_an_obstacle(span, previous..access.at) {
                break;
            }
            let Some(range) = self.range_of(span, access, at, premise) else { break };
            if !self.is_checked(span, &range, access.at)
                && (is_cheaper_later(&range, &ranges)
                    || !access_ranges::add(&mut ranges, range, MOST_RANGES))
            {
                break;
            }
            previous = access.at;
            count += 1;
        }
        (Group { at, ranges }, count)
    }

    /// The range of one access, for a check before the statement `at`. `None` if the access cannot
    /// be checked there, has two conditions, or has no constant number of bytes.
    fn range_of(
        &mut self,
        span: &Block,
        access: &UnprovenAccess,
        at: usize,
        mut premise: Option<Premise>,
    ) -> Option<AccessRange> {
        let instruction = span.analysis.function.instruction(access.at)?;
        let Extent::Aligned(bytes) = access.extent else { return None };
        if let Some(condition) = instruction.condition
            && premise.replace(Premise::of(span, condition, access.at)).is_some()
        {
            return None;
        }
        let address = span.value_at(access.register, access.at);
        if !span.is_computable(address, at)
            || premise.is_some_and(|it| !span.is_computable(it.predicate, at))
        {
            return None;
        }
        let candidates = candidates_at(span, address, access.space, at)?;
        let (base, offset) = span.fold_offset(address, access.offset, at);
        let is_a_writable_variable = matches!(candidates, Candidates::One(region)
            if matches!(span.analysis.regions.all[region], Region::Variable { is_writable: true, .. }));
        let only = Member { offset, line: instruction.line };
        Some(AccessRange {
            base,
            sum: self.sum_of(span, base),
            space: access.space,
            is_write: access.is_write,
            allows_writes: access.is_write || is_a_writable_variable,
            candidates,
            premise,
            first: only,
            last: only,
            end: offset + i64::from(bytes),
        })
    }

    fn sum_of(&mut self, span: &Block, base: Value) -> Sum {
        if let Some((_, sum)) =
            self.recent.iter().rev().take(MOST_SEARCHED).find(|(known, _)| *known == base)
        {
            return sum.clone();
        }
        let sum = exact_sum(span, &mut self.atoms, base);
        self.recent.push((base, sum.clone()));
        sum
    }

    /// Whether a check that dominates the statement `at` covers a range.
    fn is_checked(&self, span: &Block, range: &AccessRange, at: usize) -> bool {
        let Some(known) = self.checked.get(&range.sum.terms) else { return false };
        let cfg = &span.analysis.cfg;
        known.iter().rev().take(MOST_SEARCHED).any(|(place, known)| {
            known.covers(range) && {
                let (earlier, later) = (cfg.block_at(*place), cfg.block_at(at));
                if earlier == later { *place <= at } else { cfg.dominates(earlier, later) }
            }
        })
    }
}

/// Whether a range is a store to a buffer with a new base, after a group that starts with a load. Its check
/// then goes after that load, where it runs while the load is in flight and delays nothing.
fn is_cheaper_later(range: &AccessRange, group: &[AccessRange]) -> bool {
    range.is_write
        && !matches!(range.space, Space::Shared | Space::Local)
        && group.first().is_some_and(|first| !first.is_write)
        && group.iter().all(|known| known.sum.terms != range.sum.terms)
}
