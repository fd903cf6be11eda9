//! Decides which checks a kernel needs, and where they go.
//!
//! Every access that `analysis` could not prove must be covered by a check that runs before it. A
//! check of each address against two bounds would be slow, so the plan saves work in these ways:
//!
//! | Module | Saves |
//! |---|---|
//! | `access_ranges` | Comparisons, by merging accesses at constant distances into one range |
//! | `comparisons` | Instructions, by comparing only a range's end, or an index with a length |
//! | `groups` | Branches, by checking several ranges of a span at once |
//! | `shortcut` | Comparisons, by first trying a few tests that stand for many ranges |
//! | `hoisting` | The checks of a loop's iterations, by one shortcut before the loop |
//!
//! They reason with the `sums` that `evaluation` makes of addresses.
//!
//! A failed [`Check`] ends the thread, so it must be exact: it fails only if one of its accesses
//! would have gone out of bounds. A [`Shortcut`] may also fail for a correct kernel, because failing
//! only leads to the checks that it stands for.

mod access_ranges;
mod block;
mod comparisons;
mod evaluation;
mod groups;
mod hoisting;
mod induction;
mod registers;
mod shortcut;
mod spans;
mod sums;

pub(crate) use access_ranges::AccessRange;
pub(crate) use block::{Block, Value};
pub(crate) use comparisons::{Comparison, FORWARD, Index, granule_of_length};
pub(crate) use shortcut::{Shortcut, Test};
pub(crate) use sums::{Atom, Atoms, Limits, Sum, lowest_bits};

use crate::analysis::{Analysis, UnprovenAccess};
use evaluation::Scope;
use groups::{Group, Grouping};
use registers::VariableAddresses;
use std::ops::Range;
use warpsmith_util::lists::sort;

/// A loop with this many checks in arms is branchy. nvcc unrolls a short loop this often, so one in
/// the source is enough.
const CHECKS_OF_A_BRANCHY_LOOP: usize = 4;
/// A loop is not branchy if one check has more ranges. The loads behind such a check do overlap, and
/// its addresses would spill if the twin's registers were capped.
const MOST_RANGES_IN_A_BRANCHY_LOOP: usize = 2;

pub(crate) struct SpanPlan {
    pub blocks: Range<usize>,
    /// The checks, in the order of their statements.
    pub checks: Vec<PlacedCheck>,
    /// If the span is a loop with hoisted checks, the shortcut that goes before it.
    pub shortcut: Option<Shortcut>,
    /// Whether the span is a *branchy loop*: one with many checks in the arms of its `if`s that can
    /// move neither out of the loop nor ahead of their arms. An arm that follows an index which it
    /// loads itself has such a check.
    pub is_branchy: bool,
}

pub(crate) struct PlacedCheck {
    /// The index of the statement that the check goes before.
    pub at: usize,
    pub check: Check,
}

/// Ranges, each with its comparison.
pub(crate) type Compared = Vec<(AccessRange, Comparison)>;

pub(crate) enum Check {
    Group(Compared),
    /// A group that is checked only if its own shortcut fails.
    Unless(Box<Shortcut>, Compared),
    /// A group that is checked only if its loop's shortcut has failed.
    Hoisted(Compared),
    /// An access whose extent is not a constant number of bytes.
    Single(UnprovenAccess),
}

/// Returns a plan for each reachable span, in the order of the text.
pub(crate) fn of(analysis: &Analysis) -> Vec<SpanPlan> {
    let (cfg, spans) = (&analysis.cfg, spans::all(analysis));
    let span_of = |block: usize| &spans[spans.partition_point(|span| span.end <= block)];
    let (mut plans, mut grouping) = (Vec::new(), Grouping::default());
    let addresses = VariableAddresses::of(analysis);
    // In this order, a span's checks are known to the spans that it dominates.
    for &first in &cfg.reverse_postorder {
        let blocks = span_of(first).clone();
        if blocks.start != first {
            continue;
        }
        let span = Block::of_span(analysis, &blocks);
        let mut entries = cfg.predecessors[first].iter().filter(|from| **from != blocks.end - 1);
        let entry = match (entries.next(), entries.next()) {
            (Some(&from), None) if from != 0 => {
                Some((Block::of_span(analysis, span_of(from)), cfg.blocks[from].end - 1))
            }
            _ => None,
        };
        let entry = entry.as_ref().map(|(before, last)| (before, *last));
        plans.push(plan_span(&span, blocks, entry, &mut grouping, &addresses));
    }
    sort(&mut plans, &|a, b| a.blocks.start.cmp(&b.blocks.start));
    plans
}

/// `entry` is as in [`Scope::Loop`].
fn plan_span<'s, 'a>(
    span: &Block<'s, 'a>,
    blocks: Range<usize>,
    entry: Option<(&Block<'s, 'a>, usize)>,
    grouping: &mut Grouping,
    addresses: &VariableAddresses,
) -> SpanPlan {
    let (mut groups, singles) =
        grouping.groups(span, &span.analysis.unproven[blocks.clone()].concat());
    let (atoms, mut checks, mut shortcut) = (&mut grouping.atoms, Vec::new(), None);
    let hoisted =
        if groups.is_empty() { None } else { hoisting::hoist(span, entry, atoms, &groups) };
    let is_branchy =
        is_a_branchy_loop(span, &blocks, hoisted.as_ref().map_or(&groups, |it| &it.remaining));
    // Detours between the arms of a branchy loop cost more than the checks that they stand for.
    if let Some(hoisted) = hoisted
        && !is_branchy
    {
        groups = hoisted.remaining;
        shortcut = (!hoisted.groups.is_empty()).then_some(hoisted.shortcut);
        for group in hoisted.groups {
            checks.push(PlacedCheck {
                at: group.at,
                check: Check::Hoisted(compared(span, atoms, addresses, group)),
            });
        }
    }
    for group in groups {
        let (at, ranges) = (group.at, compared(span, atoms, addresses, group));
        let check = match shortcut_for(span, &ranges, at) {
            _ if ranges.is_empty() => continue,
            Some(shortcut) => Check::Unless(Box::new(shortcut), ranges),
            None => Check::Group(ranges),
        };
        checks.push(PlacedCheck { at, check });
    }
    for access in singles {
        checks.push(PlacedCheck { at: access.at, check: Check::Single(access) });
    }
    sort(&mut checks, &|a, b| a.at.cmp(&b.at));
    SpanPlan { blocks, checks, shortcut, is_branchy }
}

/// `groups` are those that cannot be hoisted.
fn is_a_branchy_loop(span: &Block, blocks: &Range<usize>, groups: &[Group]) -> bool {
    let (cfg, last) = (&span.analysis.cfg, blocks.end - 1);
    let is_in_an_arm = |group: &&Group| !cfg.dominates(cfg.block_at(group.at), last);
    cfg.successors[last].contains(&blocks.start)
        && groups.iter().all(|group| group.ranges.len() <= MOST_RANGES_IN_A_BRANCHY_LOOP)
        && groups.iter().filter(is_in_an_arm).count() >= CHECKS_OF_A_BRANCHY_LOOP
}

/// The ranges of a group that need a comparison, each with that comparison.
fn compared(
    span: &Block,
    atoms: &mut Atoms,
    addresses: &VariableAddresses,
    group: Group,
) -> Compared {
    let mut compared = Vec::new();
    for range in group.ranges {
        match Comparison::of(span, atoms, &range, group.at) {
            Comparison::Needless => {}
            Comparison::Offset(region, _) => {
                let start = addresses.find(span.analysis, region, range.bits(), group.at);
                compared.push((range, Comparison::Offset(region, start)));
            }
            comparison => compared.push((range, comparison)),
        }
    }
    compared
}

/// A shortcut for a group, if that costs much less than its comparisons.
fn shortcut_for(span: &Block, ranges: &Compared, at: usize) -> Option<Shortcut> {
    if ranges.len() < 3 {
        return None;
    }
    let (mut shortcut, mut cost) = (Shortcut::default(), 0);
    for (range, comparison) in ranges {
        shortcut.cover(span, Scope::Before(at), range, at)?;
        cost += comparison.cost() + usize::from(range.premise.is_some());
    }
    // The costs are rough, so the shortcut must save at least a quarter.
    shortcut.finish().filter(|shortcut| 4 * shortcut.cost() < 3 * cost)
}
