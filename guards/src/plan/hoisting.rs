//! Hoists the checks out of a counted loop, without making a second copy of it.
//!
//! A [`Shortcut`] before the loop covers every iteration. If it fails, the loop goes round through
//! the exact checks of each iteration, which lie in the cold code:
//!
//! ```text
//!         ...                           // the shortcut, which sets `proved`
//! again:  @!proved bra exact;           // checks one iteration, and goes on at `body`
//! body:   ld.global.u32 x, [address];
//!         add.s64 address, address, 4;
//!         @repeats && proved bra body;
//!         @repeats bra again;
//! ```
//!
//! A check that cannot move to the start of the iteration stays where it is, and is skipped if the
//! shortcut has passed. Every edge into the loop's first block, but its own last, runs the shortcut
//! anew.
//!
//! The shortcut may pass for only some threads of a warp. The two branches back then let those run
//! ahead, so a loop in which threads may wait for each other has only the second.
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
use super::sums::Atoms;
use crate::subset::function::Kind;

/// The shortcut must cost less than the checks of this many iterations.
const EXPECTED_ITERATIONS: usize = 3;

pub struct Hoisted {
    pub shortcut: Shortcut,
    /// `None` if the threads of a warp must stay together.
    pub latch: Option<Latch>,
    /// The groups that the shortcut stands for. The first is at the start of the iteration.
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
    let (mut hoisted, mut remaining) = (vec![Group { at: start, ranges: Vec::new() }], Vec::new());
    let mut saved = 0;
    for Group { at, ranges } in groups.iter() {
        let always_runs = runs.get(cfg.block_at(*at) - span.index) == Some(&Runs::Always)
            && first_obstacle.is_none_or(|obstacle| *at <= obstacle);
        let (mut skipped, mut kept) = (Vec::new(), Vec::new());
        for range in ranges {
            let cost = Comparison::of(span, atoms, range, *at).cost();
            let moved = if always_runs { moved_to(span, range, start) } else { None };
            if cost == 0 || shortcut.cover(span, scope, range, start).is_none() {
                kept.push(range.clone());
                continue;
            }
            saved += cost;
            match moved {
                Some(moved) => hoisted[0].ranges.push(moved),
                None => skipped.push(range.clone()),
            }
        }
        if kept.is_empty() && skipped.is_empty() {
            saved += 2;
        }
        for (list, ranges) in [(&mut hoisted, skipped), (&mut remaining, kept)] {
            if !ranges.is_empty() {
                list.push(Group { at: *at, ranges });
            }
        }
    }
    let shortcut = shortcut.finish()?;
    let most = shortcut.atoms.range(&shortcut.repeats)?.max as usize + 1;
    if saved * most.min(EXPECTED_ITERATIONS) <= shortcut.cost() {
        return None;
    }
    *groups = remaining;
    let latch = if may_wait(span) { None } else { Some(latch) };
    Some(Hoisted { shortcut, latch, groups: hoisted })
}

fn may_wait(span: &Block) -> bool {
    let mut instructions =
        span.statements.clone().filter_map(|at| span.analysis.function.instruction(at));
    instructions.any(|instruction| match instruction.kind {
        Kind::Synchronizes { .. } | Kind::Calls => true,
        Kind::Accesses { .. } => {
            instruction.stem() == "mbarrier"
                || instruction.modifiers().any(|it| matches!(it, "sync" | "volatile"))
        }
        _ => false,
    })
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
