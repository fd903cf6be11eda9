//! Recognizes a span that is a counted loop, and works out how often it repeats at most.
//!
//! The loop's test compares a *counter*, which changes by a constant step, with a loop-invariant
//! bound. Other exits only make the loop shorter. A count that was too low would be a hole. So the
//! shortcut tests that the counter starts before its bound, and that its first value, its last and
//! the bound all lie within their type, so that nothing wraps. A loop that ends at equality must hit
//! its bound exactly.

use super::block::Block;
use super::comparisons::FORWARD;
use super::evaluation::{Affine, Evaluation, Scope};
use super::shortcut::Shortcut;
use super::sums::{Limits, Sum};
use crate::subset::function::{Condition, Operand, Statement};

/// The most that a loop's counter may change in one iteration.
const LARGEST_STEP: i64 = 1 << 20;
/// The most that a loop repeats, and the furthest that its counter goes, if its shortcut passes.
const MOST_REPEATS: i64 = 1 << 26;
const LONGEST_DISTANCE: i64 = 1 << 30;

/// The end of a loop: `@p bra start`, or `@p bra exit` followed by `bra start`.
#[derive(Clone, Copy)]
pub struct Latch {
    /// The index of the branch that has the condition.
    decides_at: usize,
    repeats_if: Condition,
}

/// How a counter compares with its bound for as long as the loop repeats.
enum Relation {
    Unequal,
    /// `<` or `<=` for a counter that rises, and `>` or `>=` for one that falls.
    Before {
        is_inclusive: bool,
    },
}

impl Latch {
    /// `None` unless the span is a loop. A loop with a pragma is left out: the front end does not
    /// want it unrolled, mostly because it is the short remainder of an unrolled loop.
    pub fn of(span: &Block) -> Option<Self> {
        let (function, cfg) = (&span.analysis.function, &span.analysis.cfg);
        let last = span.statements.clone().next_back()?;
        let back = function.instruction(last)?;
        let is_a_pragma = |statement: &Statement| matches!(statement, Statement::Pragma(_));
        if cfg.block_of(back.target()?) != span.index
            || function.statements[span.statements.clone()].iter().any(is_a_pragma)
        {
            return None;
        }
        if let Some(repeats_if) = back.condition {
            return Some(Self { decides_at: last, repeats_if });
        }
        // The closing `bra` has no label, so only the branch before it leads there.
        let exit = function.instruction(last - 1)?;
        let (condition, _) = (exit.condition?, exit.target()?);
        let repeats_if = Condition { is_negated: !condition.is_negated, ..condition };
        Some(Self { decides_at: last - 1, repeats_if })
    }

    /// The most times that the loop branches back, given the tests that this adds to the shortcut.
    pub fn repeats<'s, 'a>(
        self,
        span: &Block<'s, 'a>,
        scope: Scope<'_, 's, 'a>,
        shortcut: &mut Shortcut,
    ) -> Option<Sum> {
        let outcome = span.value_at(self.repeats_if.predicate, self.decides_at);
        let test = span.instruction(outcome)?;
        let (comparison, of) = test.opcode.strip_prefix("setp.")?.split_once('.')?;
        let (None, [Operand::Register(_), left, right]) = (test.condition, &test.operands[..])
        else {
            return None;
        };
        let bits = match of {
            "s32" | "u32" | "b32" => 32,
            "s64" | "u64" | "b64" => 64,
            _ => return None,
        };
        let mut evaluation = Evaluation::new(span, &mut shortcut.atoms, scope);
        let (left, right) =
            (evaluation.operand(outcome, left, bits)?, evaluation.operand(outcome, right, bits)?);
        shortcut.assumptions.append(&mut evaluation.assumptions);
        let is_swapped = left.step.is_zero();
        let (Affine { first, step }, bound) =
            if is_swapped { (right, left) } else { (left, right) };
        let step = step.as_constant()?;
        if step == 0 || !(-LARGEST_STEP..=LARGEST_STEP).contains(&step) || !bound.step.is_zero() {
            return None;
        }

        let narrowed = |shortcut: &mut Shortcut, sum: &Sum| {
            if bits == 32 { shortcut.atoms.narrowed(sum) } else { sum.clone() }
        };
        let is_inclusive = match self.relation(comparison, is_swapped == (step < 0))? {
            Relation::Before { is_inclusive } => is_inclusive,
            Relation::Unequal => {
                let distance = narrowed(shortcut, &bound.first.minus(&first).times(step.signum()));
                let (repeats, distance) = divide(shortcut, &distance, step.abs())?;
                shortcut.require(&distance.plus(&repeats, -step.abs()), Limits::up_to(0))?;
                return Some(repeats);
            }
        };
        let (first, bound) = (narrowed(shortcut, &first), narrowed(shortcut, &bound.first));
        let of_type = match (bits, of.starts_with('s')) {
            (32, true) => Limits::I32,
            (32, false) => Limits::U32,
            (_, true) => Limits::around_zero(FORWARD.max),
            (_, false) => FORWARD,
        };
        let rounding = step.abs() - i64::from(!is_inclusive);
        let distance = bound.minus(&first).times(step.signum()).shifted(rounding);
        let (repeats, _) = divide(shortcut, &distance, step.abs())?;
        for number in [&first, &bound, &first.plus(&repeats, step)] {
            shortcut.require(number, of_type)?;
        }
        Some(repeats)
    }

    /// `rises_to_the_right` says that the test's left side is less than its right at first.
    fn relation(self, comparison: &str, rises_to_the_right: bool) -> Option<Relation> {
        // Whether the test holds when its left side is less than its right, equal, and greater.
        let (less, equal, greater) = match comparison {
            "eq" => (false, true, false),
            "ne" => (true, false, true),
            "lt" => (true, false, false),
            "le" => (true, true, false),
            "gt" => (false, false, true),
            "ge" => (false, true, true),
            _ => return None,
        };
        let (before, after) = if rises_to_the_right { (less, greater) } else { (greater, less) };
        let repeats = |holds: bool| holds != self.repeats_if.is_negated;
        match (repeats(before), repeats(equal), repeats(after)) {
            (true, false, true) => Some(Relation::Unequal),
            (true, is_inclusive, false) => Some(Relation::Before { is_inclusive }),
            _ => None,
        }
    }
}

/// Requires a distance to be small and not negative. Returns it divided by `step` and rounded down,
/// and the distance itself, both as sums whose range is known.
fn divide(shortcut: &mut Shortcut, distance: &Sum, step: i64) -> Option<(Sum, Sum)> {
    let limits = Limits::up_to(LONGEST_DISTANCE.min(MOST_REPEATS * step));
    let distance = shortcut.required(distance, limits)?;
    let quotient = match (distance.as_constant(), distance.divided(step)) {
        (Some(constant), _) => Sum::of_constant(constant / step),
        (_, Some(quotient)) => quotient,
        _ => shortcut.atoms.quotient(distance.clone(), step),
    };
    Some((quotient, distance))
}
