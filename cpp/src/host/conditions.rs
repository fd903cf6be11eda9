//! Finds the conditions that may keep a statement of host code from running.

use super::functions::Function;
use super::locals::Locals;
use crate::syntax::blocks::{Block, CONTROL_KEYWORDS};
use crate::syntax::brackets::{after, inside, is_group, span, split, top_level};
use crate::tokens::{Token, spelled};
use std::collections::HashSet;
use std::ops::Range;
use warpsmith_util::lists::sort;
use warpsmith_util::ranges::Ranges;

#[rustfmt::skip]
const NO_RETURN: [&str; 11] = [
    "throw", "exit", "_exit", "_Exit", "quick_exit", "abort", "terminate", "longjmp",
    "__assert_fail", "__builtin_trap", "__builtin_unreachable",
];

/// The words that leave a function without returning: `throw`, and the names of the standard
/// library's and the user's functions that never return.
pub(super) fn no_return_words<'a>(functions: &[Function<'a>]) -> HashSet<&'a str> {
    let mut words = HashSet::from(NO_RETURN);
    for function in functions {
        // A function that exits only under a condition is most often a check for errors, and
        // normally returns. So only the code before its first `if` or `?` counts.
        let mut unconditional =
            function.body.iter().take_while(|token| !token.is("if") && !token.is("?"));
        if function.signature.says(&["noreturn", "__noreturn__"])
            || unconditional.any(|token| words.contains(token.text()))
        {
            words.insert(function.name);
        }
    }
    words
}

/// The head of an `if`, a `switch` or a loop, or an `assert`. Its ranges are byte offsets into the
/// text.
#[derive(Clone)]
pub struct Condition {
    /// The operands of the `&&` and `||` in the test, and in the initial values of the variables
    /// that the test names. If one is constant, the compiler may be able to decide the condition.
    /// The list is empty if the test may declare a variable, since a probe can wrap its question
    /// only around an expression.
    pub operands: Vec<String>,
    /// The test, without any initializer.
    pub bytes: Range<usize>,
    /// The parentheses after the keyword.
    pub(super) head: Range<usize>,
    /// The code that it may keep from running.
    pub(super) covers: Range<usize>,
}

/// Lists the conditions of a function's body, in the order of the text.
pub(super) fn of(
    body: &[Token],
    blocks: &[Block],
    locals: &Locals,
    no_return: &HashSet<&str>,
) -> Vec<Condition> {
    let body_end = span(body).end;
    let (mut conditions, mut function_exits, mut loop_exits) = (Vec::new(), Vec::new(), Vec::new());
    // An `assert` expands to `static_cast<bool>(test) ? void(0) : __assert_fail(..)`.
    let mut casts_in_statement = Vec::new();
    for (at, token) in body.iter().enumerate() {
        match token.bytes {
            b"bool" if body[at - 1].is("<") => casts_in_statement.push(at),
            b";" => casts_in_statement.clear(),
            b"__assert_fail" => {
                for cast in casts_in_statement.drain(..) {
                    conditions.extend(Condition::read(&body[cast..], 2, body_end, locals));
                }
            }
            b"break" | b"continue" => loop_exits.push(token.start..token.end()),
            _ => {}
        }
        if matches!(token.bytes, b"return" | b"goto") || no_return.contains(token.text()) {
            function_exits.push(token.start..token.end());
        }
    }

    let (function_exits, loop_exits) = (Ranges::of(&function_exits), Ranges::of(&loop_exits));
    for statement in blocks.iter().flat_map(|block| &block.statements) {
        for (at, keyword) in top_level(statement) {
            if !keyword.is_any(&CONTROL_KEYWORDS) {
                continue;
            }
            let controlled = span(&statement[at..]);
            // A statement that may jump away also decides whether the code after it runs.
            let may_jump = function_exits.overlap(&controlled)
                || keyword.is("if") && loop_exits.overlap(&controlled);
            let end = if may_jump { body_end } else { controlled.end };
            let is_constexpr = statement.get(at + 1).is_some_and(|next| next.is("constexpr"));
            let open = if is_constexpr { 2 } else { 1 };
            if let Some(mut condition) = Condition::read(&statement[at..], open, end, locals) {
                // The compiler discards the branch that `if constexpr` does not take, so the
                // condition covers only the code after the statement.
                if is_constexpr {
                    condition.covers.start = controlled.end;
                }
                conditions.push(condition);
            }
        }
    }
    sort(&mut conditions, &|a, b| a.head.start.cmp(&b.head.start));
    conditions
}

impl Condition {
    /// Reads the condition whose keyword is the first of `tokens`, and whose `(` is at the index
    /// `open`. It covers the code from its `)` to the byte offset `end`.
    fn read(tokens: &[Token], open: usize, end: usize, locals: &Locals) -> Option<Self> {
        tokens.get(open)?;
        let head = span(&tokens[open..after(tokens, open)]);
        let clauses = split(inside(tokens, open), &[";"]);
        let test = if tokens[0].is("for") { clauses.get(1) } else { clauses.last() };
        let test = test.copied().unwrap_or_default();
        let mut operands = Vec::new();
        if !test.is_empty() && !test.iter().any(|token| token.is("=") || token.is("{")) {
            operands = operands_of(test);
            for value in locals.values_behind(test) {
                operands.extend(operands_of(value));
            }
        }
        Some(Self { operands, bytes: span(test), covers: head.end..end, head })
    }
}

/// Splits a test at each `&&` and `||`, also inside parentheses and after `!`.
fn operands_of(test: &[Token]) -> Vec<String> {
    let (mut operands, mut pending) = (Vec::new(), vec![test]);
    while let Some(expression) = pending.pop() {
        let negated = &expression[expression.iter().take_while(|token| token.is("!")).count()..];
        if negated.len() > 2 && is_group(negated, "(") {
            pending.push(inside(negated, 0));
            continue;
        }
        match &split(expression, &["&&", "||"])[..] {
            [only] => operands.push(spelled(only)),
            several => pending.extend(several.iter().rev()),
        }
    }
    operands
}
