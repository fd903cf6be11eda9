//! The conditions that may keep a statement of host code from running.

use super::functions::Function;
use super::locals::Locals;
use super::tokens::{Token, closing, spelled};
use std::collections::HashSet;
use std::ops::Range;

#[rustfmt::skip]
const WAYS_OUT: [&str; 11] = [
    "throw", "exit", "_exit", "_Exit", "quick_exit", "abort", "terminate", "longjmp",
    "__assert_fail", "__builtin_trap", "__builtin_unreachable",
];

/// The words after which a function may not go on, the user's own functions among them.
pub(super) fn ways_out<'a>(tokens: &[Token<'a>], functions: &[Function<'a>]) -> HashSet<&'a str> {
    let mut ways = HashSet::from(WAYS_OUT);
    for function in functions {
        let body = function.body.clone().map_or(&[][..], |body| &tokens[body]);
        // One that leaves only under a condition of its own is most often a check for errors.
        let mut sure = body.iter().take_while(|token| !token.is("if") && !token.is("?"));
        if function.says(&["noreturn", "__noreturn__"])
            || sure.any(|token| ways.contains(token.text()))
        {
            ways.insert(function.name);
        }
    }
    ways
}

/// The head of an `if`, a `switch` or a loop, or an `assert`.
#[derive(Clone)]
pub struct Condition {
    /// The operands of its `&&` and `||`, and of what its variables were set to. If one is constant,
    /// the compiler may be able to decide it. None if it declares something.
    pub operands: Vec<String>,
    /// The bytes of its test.
    pub bytes: Range<usize>,
    /// The indices of the tokens that it may keep from running.
    pub(super) covers: Range<usize>,
    /// The indices of its test's.
    pub(super) test: Range<usize>,
}

impl Condition {
    /// The one whose keyword has the index `at`, if any. `tokens` ends with the function.
    pub(super) fn at(
        tokens: &[Token],
        at: usize,
        locals: &Locals,
        ways_out: &HashSet<&str>,
    ) -> Option<Self> {
        // An `assert` becomes `static_cast<bool>(test) ? void(0) : __assert_fail(..)`.
        let is_assert = tokens[at].is("bool") && tokens[at - 1].is("<") && {
            let mut statement = tokens[at..].iter().take_while(|token| !token.is(";"));
            statement.any(|token| token.is("__assert_fail"))
        };
        if !is_assert && !matches!(tokens[at].bytes, b"if" | b"switch" | b"while" | b"for") {
            return None;
        }
        let is_constexpr = tokens.get(at + 1).is_some_and(|next| next.is("constexpr"));
        let open = (at + 1 + usize::from(is_constexpr || is_assert)).min(tokens.len() - 1);
        let (close, end) = (closing(tokens, open), statement_end(tokens, at));
        let is_if = tokens[at].is("if");
        let leaves = |token: &Token| {
            matches!(token.bytes, b"return" | b"goto")
                || is_if && matches!(token.bytes, b"break" | b"continue")
                || ways_out.contains(token.text())
        };
        // The compiler itself leaves out the branch that `if constexpr` does not take.
        let first = if is_constexpr { end } else { close };
        let last = if tokens[at..end].iter().any(leaves) { tokens.len() } else { end };

        // The test follows any initializer.
        let mut parts =
            tokens.get(open + 1..close).unwrap_or_default().split(|token| token.is(";"));
        let test =
            if tokens[at].is("for") { parts.nth(1) } else { parts.next_back() }.unwrap_or_default();
        let mut condition =
            Self { operands: Vec::new(), bytes: 0..0, covers: first..last, test: open..close };
        if let [first, .., last] | [first @ last] = test
            && !test.iter().any(|token| token.is("=") || token.is("{"))
        {
            condition.bytes = first.start..last.end();
            condition.operands =
                [test].into_iter().chain(locals.behind(test)).flat_map(operands).collect();
        }
        Some(condition)
    }
}

fn operands(condition: &[Token]) -> Vec<String> {
    let bare = &condition[condition.iter().take_while(|token| token.is("!")).count()..];
    if bare.len() > 2 && bare[0].is("(") && closing(bare, 0) == bare.len() - 1 {
        return operands(&bare[1..bare.len() - 1]);
    }
    // Not by `tokens::split`, which would take `a < b && c > d` for a template.
    let (mut parts, mut start, mut at) = (Vec::new(), 0, 0);
    while at < condition.len() {
        match condition[at].bytes {
            b"(" | b"[" => at = closing(condition, at),
            b"&&" | b"||" => {
                parts.extend(operands(&condition[start..at]));
                start = at + 1;
            }
            _ => {}
        }
        at += 1;
    }
    parts.extend(if start == 0 { vec![spelled(condition)] } else { operands(&condition[start..]) });
    parts
}

/// The index after the statement that starts at `at`, with all its `else` branches.
fn statement_end(tokens: &[Token], mut at: usize) -> usize {
    while let Some(token) = tokens.get(at) {
        let ends = token.is(";")
            || token.is("{") && at > 0 && matches!(tokens[at - 1].bytes, b")" | b"else");
        if matches!(token.bytes, b"(" | b"[" | b"{") {
            at = closing(tokens, at);
        }
        at += 1;
        if ends && !tokens.get(at).is_some_and(|next| next.is("else")) {
            break;
        }
    }
    at.min(tokens.len())
}
