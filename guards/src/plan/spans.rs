//! Divides a kernel into *spans*, and tells which of a span's basic blocks run together.
//!
//! A span is a run of basic blocks that follow each other in the text. It is entered only at its
//! first block, and only its last may branch backward. nvcc lays an `if` out in that way, and the
//! body of an innermost loop. Checks move only within a span.

use super::block::{Block, Value};
use crate::analysis::Analysis;
use crate::subset::function::{Condition, Instruction, Kind};
use std::ops::Range;

/// How many blocks after one are examined. A limit keeps the time linear.
const MOST_EXAMINED: usize = 64;
/// The most statements of an arm whose accesses are checked before its branch. ptxas turns so short
/// an arm into predicated instructions, which a check inside it would prevent.
const LONGEST_ARM: usize = 24;

/// The condition of a branch or an instruction.
#[derive(Clone, Copy, PartialEq)]
pub struct Premise {
    pub predicate: Value,
    pub is_negated: bool,
}

/// When a block runs, given that an earlier one does.
#[derive(Clone, Copy, PartialEq)]
pub enum Runs {
    Always,
    If(Premise),
    Sometimes,
}

impl Premise {
    pub fn of(span: &Block, condition: Condition, at: usize) -> Self {
        Self { predicate: span.value_at(condition.predicate, at), is_negated: condition.is_negated }
    }
}

/// The blocks of each span, in the order of the text.
pub fn all(analysis: &Analysis) -> Vec<Range<usize>> {
    let cfg = &analysis.cfg;
    let (mut spans, mut start) = (Vec::new(), 0);
    for block in 1..cfg.blocks.len() {
        let follows_a_loop = cfg.successors[block - 1].iter().any(|next| *next < block);
        if follows_a_loop
            || cfg.predecessors[block].iter().any(|from| !(start..block).contains(from))
        {
            spans.push(start..block);
            start = block;
        }
    }
    spans.push(start..cfg.blocks.len());
    spans
}

/// Tells when `first` and each block after it run, as far as `first` dominates them within the
/// span. `Runs::Always` and `Runs::If` are exact, or a check could stop a correct kernel.
pub fn runs_after(span: &Block, first: usize) -> Vec<Runs> {
    let cfg = &span.analysis.cfg;
    let mut runs = vec![Runs::Always];
    // The last block that always runs, and the furthest that a block so far may go to.
    let (mut certain, mut furthest) = (first, first);
    for block in first + 1..cfg.blocks.len().min(first + MOST_EXAMINED) {
        if cfg.blocks[block].start >= span.statements.end {
            break;
        }
        if cfg.is_reachable(block - 1) {
            let may_end = last_instruction(span, block - 1)
                .is_some_and(|last| matches!(last.kind, Kind::Returns | Kind::Stops));
            for &next in &cfg.successors[block - 1] {
                furthest = furthest.max(next);
            }
            if may_end {
                furthest = usize::MAX;
            }
        }
        if !cfg.is_reachable(block) {
            runs.push(Runs::Sometimes);
        } else if !cfg.dominates(first, block) {
            break;
        } else if furthest <= block {
            certain = block;
            runs.push(Runs::Always);
        } else {
            runs.push(match short_arm(span, block) {
                Some((parent, premise)) if parent == certain => Runs::If(premise),
                _ => Runs::Sometimes,
            });
        }
    }
    runs
}

/// If a block is a short arm of an `if`, the block that ends with the `if`'s branch, and the
/// premise under which the arm runs after it.
pub fn short_arm(span: &Block, arm: usize) -> Option<(usize, Premise)> {
    let cfg = &span.analysis.cfg;
    if arm == span.index || cfg.blocks[arm].len() > LONGEST_ARM || cfg.successors[arm].len() != 1 {
        return None;
    }
    let [mut parent] = cfg.predecessors[arm][..] else { return None };
    let mut entered = arm;
    // nvcc reaches the `else` arm through a block that has only a `bra`.
    let only_jumps = |last: &Instruction| last.target().is_some() && last.condition.is_none();
    if parent != span.index
        && cfg.blocks[parent].len() == 1
        && last_instruction(span, parent).is_some_and(only_jumps)
    {
        let [before] = cfg.predecessors[parent][..] else { return None };
        (entered, parent) = (parent, before);
    }
    let [falls_to, _] = cfg.successors[parent][..] else { return None };
    let taken =
        Premise::of(span, last_instruction(span, parent)?.condition?, cfg.blocks[parent].end - 1);
    Some((parent, Premise { is_negated: taken.is_negated != (entered == falls_to), ..taken }))
}

fn last_instruction<'s, 'a>(span: &Block<'s, 'a>, block: usize) -> Option<&'s Instruction<'a>> {
    span.analysis.function.instruction(span.analysis.cfg.blocks[block].clone().next_back()?)
}

/// Whether a check may not move up across these statements. The output of a `printf` or `assert`
/// should still appear if a later access overruns, and a warpgroup's products are checked on their
/// own.
pub fn is_an_obstacle(span: &Block, mut statements: Range<usize>) -> bool {
    statements.any(|at| {
        (span.analysis.function.instruction(at))
            .is_some_and(|it| matches!(it.kind, Kind::Calls) || it.is_of_a_warpgroup())
    })
}
