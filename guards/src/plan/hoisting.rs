//! Hoists the checks out of a counted loop, without making a second copy of it.
//!
//! A [`Shortcut`] before the loop covers every iteration. If it fails, each iteration makes a detour
//! through its exact checks, which lie in the cold code:
//!
//! ```text
//!         ...                           // the shortcut, which sets `proved`
//! again:  @!proved bra exact;           // checks this load, and goes on at `body`
//! body:   ld.global.u32 x, [address];
//!         add.s64 address, address, 4;
//!         @repeats bra again;
//! ```
//!
//! Each group of checks has its own detour, in its own place. Every edge into the loop's first block,
//! but its own last, runs the shortcut anew.
//!
//! A grid-stride loop is not counted, since its step is known only at run time. A shortcut for it
//! would cost as much as the checks of several iterations, which is all that most launches give it.
//! Over many iterations its detour would cost about as much as the checks that it stands for.

use super::block::Block;
use super::comparisons::Comparison;
use super::evaluation::Scope;
use super::groups::Group;
use super::induction::Latch;
use super::shortcut::Shortcut;
use super::sums::Atoms;

/// The shortcut must cost less than the checks of this many iterations.
const EXPECTED_ITERATIONS: usize = 3;
/// A branch costs about as much as this many instructions.
const BRANCH: usize = 2;

pub struct Hoisted {
    pub shortcut: Shortcut,
    /// The groups that the shortcut stands for.
    pub groups: Vec<Group>,
    /// The groups that every iteration still checks.
    pub remaining: Vec<Group>,
}

/// Finds the ranges of a span's groups that are worth hoisting. `entry` is as in [`Scope::Loop`].
pub fn hoist<'s, 'a>(
    span: &Block<'s, 'a>,
    entry: Option<(&Block<'s, 'a>, usize)>,
    atoms: &mut Atoms,
    groups: &[Group],
) -> Option<Hoisted> {
    let (latch, scope, start) = (Latch::of(span)?, Scope::Loop { entry }, span.statements.start);
    let mut shortcut = Shortcut::default();
    shortcut.repeats = latch.repeats(span, scope, &mut shortcut)?;

    let (mut hoisted, mut remaining, mut saved) = (Vec::new(), Vec::new(), 0);
    for Group { at, ranges } in groups {
        let (mut covered, mut kept) = (Vec::new(), Vec::new());
        for range in ranges {
            let cost = Comparison::of(span, atoms, range, *at).cost();
            if cost > 0 && shortcut.cover(span, scope, range, start).is_some() {
                saved += cost;
                covered.push(range.clone());
            } else {
                kept.push(range.clone());
            }
        }
        if kept.is_empty() {
            saved += BRANCH;
        }
        for (list, ranges) in [(&mut hoisted, covered), (&mut remaining, kept)] {
            if !ranges.is_empty() {
                list.push(Group { at: *at, ranges });
            }
        }
    }
    let shortcut = shortcut.finish()?;
    // A shortcut without tests has proved its ranges.
    if shortcut.tests.is_empty() {
        hoisted.clear();
    }
    let most = shortcut.atoms.range(&shortcut.repeats)?.max as usize + 1;
    let saved = saved.saturating_sub(BRANCH * hoisted.len());
    if saved * most.min(EXPECTED_ITERATIONS) <= shortcut.cost() {
        return None;
    }
    Some(Hoisted { shortcut, groups: hoisted, remaining })
}
