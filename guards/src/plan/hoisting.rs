//! Hoists the checks out of a counted loop, without making a second copy of it.
//!
//! A [`Shortcut`] before the loop covers every iteration. If it fails, each iteration makes a detour
//! through its exact checks, which lie in the cold code:
//!
//! ```text
//!         ...                           // the shortcut, which sets `proved`
//! again:  @!proved bra exact;           // checks one iteration, and goes on at `body`
//! body:   ld.global.u32 x, [address];
//!         add.s64 address, address, 4;
//!         @repeats bra again;
//! ```
//!
//! A check that cannot move to the start of the iteration gets a detour of its own. Every edge into
//! the loop's first block, but its own last, runs the shortcut anew.
//!
//! A grid-stride loop is not counted, since its step is known only at run time. Real launches give
//! such a loop one iteration or a few, for which a shortcut would cost more than it saves.

use super::access_ranges::AccessRange;
use super::block::Block;
use super::comparisons::Comparison;
use super::evaluation::Scope;
use super::groups::Group;
use super::induction::Latch;
use super::shortcut::Shortcut;
use super::spans::{self, Runs};
use super::sums::{Atom, Atoms, Term};

/// The shortcut must cost less than the checks of this many iterations.
const EXPECTED_ITERATIONS: usize = 3;
/// A branch costs about as much as this many instructions.
const BRANCH: usize = 2;

pub struct Hoisted {
    pub shortcut: Shortcut,
    /// The groups that the shortcut stands for.
    pub groups: Vec<Group>,
}

/// Takes the ranges that are worth hoisting out of a span's groups. `entry` is as in [`Scope::Loop`].
pub fn hoist<'s, 'a>(
    span: &Block<'s, 'a>,
    entry: Option<(&Block<'s, 'a>, usize)>,
    atoms: &mut Atoms,
    groups: &mut Vec<Group>,
) -> Option<Hoisted> {
    let (latch, scope, start) = (Latch::of(span)?, Scope::Loop { entry }, span.statements.start);
    let mut shortcut = Shortcut::default();
    shortcut.repeats = latch.repeats(span, scope, &mut shortcut)?;

    let (cfg, runs) = (&span.analysis.cfg, spans::runs_after(span, span.index));
    let first_obstacle =
        span.statements.clone().find(|at| spans::is_an_obstacle(span, *at..at + 1));
    let detour = cost_of_a_detour(span, &shortcut);
    let (mut at_start, mut hoisted, mut remaining) = (Vec::new(), Vec::new(), Vec::new());
    let mut saved = 0;
    for Group { at, ranges } in groups.iter() {
        let always_runs = runs.get(cfg.block_at(*at) - span.index) == Some(&Runs::Always)
            && first_obstacle.is_none_or(|obstacle| *at <= obstacle);
        let costs = Vec::from_iter(
            ranges.iter().map(|range| Comparison::of(span, atoms, range, *at).cost()),
        );
        let repays_a_detour = costs.iter().sum::<usize>() + BRANCH > detour;
        let (mut skipped, mut kept) = (Vec::new(), Vec::new());
        for (range, cost) in ranges.iter().zip(costs) {
            let moved = if always_runs { moved_to(span, range, start) } else { None };
            let is_wanted = cost > 0 && (moved.is_some() || repays_a_detour);
            if !is_wanted || shortcut.cover(span, scope, range, start).is_none() {
                kept.push(range.clone());
                continue;
            }
            saved += cost;
            match moved {
                Some(moved) => at_start.push(moved),
                None => skipped.push(range.clone()),
            }
        }
        if kept.is_empty() {
            saved += BRANCH;
        }
        for (list, ranges) in [(&mut hoisted, skipped), (&mut remaining, kept)] {
            if !ranges.is_empty() {
                list.push(Group { at: *at, ranges });
            }
        }
    }
    if !at_start.is_empty() {
        // A loop has at least its branch, so this finds an instruction.
        let at =
            span.statements.clone().find(|at| span.analysis.function.instruction(*at).is_some())?;
        hoisted.push(Group { at, ranges: at_start });
    }
    let shortcut = shortcut.finish()?;
    // A shortcut without tests has proved its ranges.
    if shortcut.tests.is_empty() {
        hoisted.clear();
    }
    let most = shortcut.atoms.range(&shortcut.repeats)?.max as usize + 1;
    let saved = saved.saturating_sub(detour * hoisted.len());
    if saved * most.min(EXPECTED_ITERATIONS) <= shortcut.cost() {
        return None;
    }
    *groups = remaining;
    Some(Hoisted { shortcut, groups: hoisted })
}

/// Roughly how many instructions it takes to pass a detour by. A loop whose count follows from the
/// parameters alone mostly has a shortcut that does too, so ptxas knows that no warp diverges there.
fn cost_of_a_detour(span: &Block, shortcut: &Shortcut) -> usize {
    let is_a_parameter = |term: &Term| match shortcut.atoms.get(term.atom) {
        Atom::Value { value, .. } => {
            span.source(span.localized(*value)).is_some_and(|load| span.loads_a_parameter(load))
        }
        _ => false,
    };
    let terms = &shortcut.repeats.terms;
    if !terms.is_empty() && terms.iter().all(is_a_parameter) { BRANCH } else { 3 * BRANCH }
}

/// A range as a check before an earlier statement needs it, if it can be checked there.
fn moved_to(span: &Block, range: &AccessRange, at: usize) -> Option<AccessRange> {
    let has_its_premise =
        range.premise.is_none_or(|premise| span.is_computable(premise.predicate, at));
    if !has_its_premise || !span.is_computable(range.base, at) {
        return None;
    }
    Some(AccessRange { candidates: range.candidates_before(span, at)?, ..range.clone() })
}
