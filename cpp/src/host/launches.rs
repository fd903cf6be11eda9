//! Finds the `<<<>>>` launches in a user's host code, and the conditions that they stand under.

use super::conditions;
use super::conditions::Condition;
use super::coverage::{ConditionSet, Coverage, Mention, Place};
use super::dead_code::DeadCode;
use super::functions::{Function, parameter_name};
use super::locals::Locals;
use crate::syntax::blocks;
use crate::syntax::brackets::{find, inside, is_group, list_items, span, top_level};
use crate::tokens::{Kind, Token, spelled};
use std::collections::{HashMap, HashSet};
use std::ops::Range;

/// A launch that names its kernel directly, rather than through a pointer.
#[derive(Clone)]
pub struct Site {
    /// The kernel's name, without namespaces.
    pub kernel: String,
    pub template_arguments: Vec<String>,
    /// An expression for each axis of the grid and the block, and then for the shared memory. An
    /// item is `None` if a condition above the launch tests that size, since the condition may rule
    /// out an invalid value.
    pub sizes: Vec<Option<String>>,
    /// The bytes of the grid's expression.
    pub grid: Range<usize>,
}

/// Lists the launches, except those that may be dead code. The `Coverage` tells which conditions
/// they stand under, and refers to each launch by its index in the list.
pub fn of(tokens: &[Token], functions: &[Function]) -> (Vec<Site>, Coverage) {
    let kernels = unambiguous_kernels(tokens, functions);
    let no_return = conditions::no_return_words(functions);
    // Calls are matched by name alone, so overloads share one number.
    let (mut on_host, mut numbers) = (Vec::new(), HashMap::new());
    for function in functions {
        if !function.body.is_empty() && !function.runs_on_device() {
            numbers.insert(function.name, on_host.len());
            on_host.push(function);
        }
    }

    let (mut found, mut coverage, mut may_not_be_called) =
        (Vec::new(), Coverage::default(), Vec::new());
    for Function { name, signature, body, .. } in on_host {
        let blocks = blocks::of(body);
        let locals = Locals::of(body, &blocks);
        let dead_code = DeadCode::of(body, &blocks);
        let conditions = conditions::of(body, &blocks, &locals, &no_return);
        let tested_words = tested_words(body, &conditions);
        let place_of = |token: &Token| Place {
            function: numbers[name],
            offset: token.start,
            after_lambda: dead_code
                .named_lambda_end(token.start)
                .map_or(0..0, |end| end..span(body).end),
        };
        // The calls of an operator do not name it, so the conditions above them are unknown.
        let is_operator = signature.says(&["operator"]);
        let may_be_skipped = |token: &Token| is_operator || dead_code.may_skip(token.start);
        for (at, token) in body.iter().enumerate().take(body.len() - 1) {
            if let Some(&callee) = numbers.get(token.text()) {
                coverage.mentions.push(Mention { callee, place: place_of(token) });
                if may_be_skipped(token) {
                    may_not_be_called.push(callee);
                }
            } else if token.is("<<") && body[at + 1].is("<") && !may_be_skipped(token) {
                let place = place_of(token);
                let sizes = Sizes { locals: &locals, tested_words: &tested_words, place: &place };
                if let Some(site) = Site::read(&body[..at], &body[at + 2..], &sizes)
                    && kernels.contains(&*site.kernel)
                {
                    found.push((site, place));
                }
            }
        }
        coverage.conditions.extend(conditions);
    }

    let (mut sites, may_not_be_called) = (Vec::new(), coverage.with_callees(may_not_be_called));
    for (site, place) in found {
        if !may_not_be_called.contains(&place.function) {
            sites.push(site);
            coverage.launches.push(place);
        }
    }
    (sites, coverage)
}

/// For each word, number or literal, the conditions whose parentheses contain it.
fn tested_words<'a>(
    body: &[Token<'a>],
    conditions: &[Condition],
) -> HashMap<&'a str, ConditionSet> {
    let mut by_word: HashMap<&str, Vec<&Condition>> = HashMap::new();
    for condition in conditions {
        let index_of = |offset| body.partition_point(|token| token.start < offset);
        for token in &body[index_of(condition.head.start)..index_of(condition.head.end)] {
            if matches!(token.kind, Kind::Word | Kind::Number | Kind::Literal) {
                by_word.entry(token.text()).or_default().push(condition);
            }
        }
    }
    let mut sets = HashMap::new();
    for (word, conditions) in &by_word {
        sets.insert(*word, ConditionSet::of(conditions));
    }
    sets
}

/// The names that can mean only kernels of this text: no variable has the name, and no overload
/// lacks a definition.
fn unambiguous_kernels<'a>(tokens: &[Token<'a>], functions: &[Function<'a>]) -> HashSet<&'a str> {
    let (mut names, mut defined, mut only_declared) = (HashSet::new(), HashSet::new(), Vec::new());
    for kernel in functions.iter().filter(|function| function.signature.is_kernel()) {
        if kernel.body.is_empty() {
            only_declared.push(kernel);
        } else {
            names.insert(kernel.name);
            defined.insert(overload_key(kernel));
        }
    }
    for kernel in only_declared {
        if !defined.contains(&overload_key(kernel)) {
            names.remove(kernel.name);
        }
    }
    for at in 1..tokens.len() {
        if tokens[at].kind == Kind::Word && may_name_a_variable(tokens, at) {
            names.remove(tokens[at].text());
        }
    }
    names
}

/// A kernel's name with its namespaces and the types of its parameters.
fn overload_key(kernel: &Function) -> String {
    let mut key = format!("{}{}", kernel.namespaces, kernel.name);
    for parameter in kernel.signature.parameters() {
        let name = parameter_name(parameter);
        key.push(',');
        key.extend(parameter.iter().map(Token::text).filter(|word| Some(*word) != name));
    }
    key
}

/// Whether the word at the index `at` may name a variable: it follows what may be a type, is a
/// member, or is assigned to.
fn may_name_a_variable(tokens: &[Token], at: usize) -> bool {
    let may_follow_a_type = match tokens[at - 1].bytes {
        b"void" | b"else" | b"do" | b"return" => false,
        b"*" | b">" | b"&&" | b"." | b"->" => true,
        // `T& name` declares a reference, but `&name` only takes the kernel's address.
        b"&" => at > 1 && tokens[at - 2].kind == Kind::Word && !tokens[at - 2].is("return"),
        _ => tokens[at - 1].kind == Kind::Word,
    };
    may_follow_a_type || tokens.get(at + 1).is_some_and(|next| next.is("="))
}

impl Site {
    /// Reads a launch from the tokens of a body before and after its `<<<`.
    fn read(before: &[Token], after: &[Token], sizes: &Sizes) -> Option<Self> {
        let (mut name, mut angles) = (before.len().checked_sub(1)?, 0);
        while angles > 0 || before[name].is(">") {
            angles += i32::from(before[name].is(">")) - i32::from(before[name].is("<"));
            name = name.checked_sub(1).filter(|name| !before[*name].is(";"))?;
        }
        // A launch inside parentheses is left out, since an operator before it may skip it.
        if before[..name].iter().rfind(|token| token.is_any(&["(", ")", "{", "}", ";"]))?.is("(") {
            return None;
        }
        let template_arguments = before.get(name + 2..before.len() - 1).unwrap_or_default();

        let configuration = expressions(configuration(after)?)?;
        let [grid, block, optional @ ..] = &configuration[..] else { return None };
        // A probe wraps its question around the grid's expression. A list in braces is not an
        // expression, so such a launch is left out.
        if grid.first()?.is("{") {
            return None;
        }
        let shared = optional.first().map_or(Some("0".into()), |bytes| sizes.scalar(bytes));
        Some(Self {
            kernel: before[name].text().to_owned(),
            template_arguments: list_items(template_arguments).into_iter().map(spelled).collect(),
            sizes: [sizes.axes(grid), sizes.axes(block), vec![shared]].concat(),
            grid: span(grid),
        })
    }
}

/// Takes the tokens after a `<<<`, and returns those before its `>>>`.
fn configuration<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<&'t [Token<'a>]> {
    for (at, token) in top_level(tokens) {
        if token.is(";") {
            break;
        }
        if tokens.get(at..at + 4)?.iter().map(Token::text).eq([">", ">", ">", "("]) {
            return Some(&tokens[..at]);
        }
    }
    None
}

/// Splits a list of expressions. Returns `None` if a comma stands between a `<` and a `>` that may
/// be comparisons, since the list can then be read in two ways.
fn expressions<'t, 'a>(list: &'t [Token<'a>]) -> Option<Vec<&'t [Token<'a>]>> {
    let items = list_items(list);
    for item in items.iter().filter(|item| find(item, &[","]).is_some()) {
        for (at, token) in top_level(item) {
            let ends_a_template =
                item.get(at + 1).is_none_or(|next| next.is_any(&["::", "(", "{", ">", ","]));
            if token.is("?") || token.is(">") && !ends_a_template {
                return None;
            }
        }
    }
    Some(items)
}

/// Writes the sizes of one launch as C++ expressions, for a probe to evaluate.
struct Sizes<'a> {
    locals: &'a Locals<'a>,
    tested_words: &'a HashMap<&'a str, ConditionSet>,
    place: &'a Place,
}

impl Sizes<'_> {
    /// Writes one size, with initial values in place of the variables that never change. Returns
    /// `None` if a condition above the launch tests something that the size is made of.
    fn scalar(&self, expression: &[Token]) -> Option<String> {
        let is_tested = |token: &Token| {
            self.tested_words.get(token.text()).is_some_and(|set| set.applies_to(self.place))
        };
        if expression.iter().any(is_tested) {
            return None;
        }
        // The values behind a `dim3` variable are looked at axis by axis, in `axes`.
        if self.locals.dim3_list(expression).is_none() {
            for value in self.locals.values_behind(expression) {
                if value.iter().any(|token| token.kind == Kind::Word && is_tested(token)) {
                    return None;
                }
            }
        }
        Some(self.locals.substituted(expression))
    }

    /// The three axes of a grid or block. Those of `dim3(n, 4)` are taken one by one, since only
    /// some may be constant.
    fn axes(&self, shape: &[Token]) -> Vec<Option<String>> {
        let whole = self.scalar(shape);
        let list = match shape {
            [dim3, list @ ..] if dim3.is("dim3") => list,
            [_] if whole.is_some() => self.locals.dim3_list(shape).unwrap_or_default(),
            _ if is_group(shape, "{") => shape,
            _ => &[],
        };
        let mut axes = Vec::new();
        if (is_group(list, "(") || is_group(list, "{"))
            && let Some(given @ [_, _, ..]) = expressions(inside(list, 0)).as_deref()
        {
            for at in 0..3 {
                let size = given.get(at).map_or(Some("1".into()), |axis| self.scalar(axis));
                axes.push(size.map(|size| format!("(unsigned)({size})")));
            }
        } else {
            for axis in ["x", "y", "z"] {
                axes.push(whole.as_ref().map(|whole| format!("::dim3({whole}).{axis}")));
            }
        }
        axes
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::functions;
    use crate::syntax::brackets::matched;

    /// Shows `block.x` of each launch in a function's body, with `?` if a condition covers the
    /// launch.
    fn blocks_in(body: &str) -> String {
        let text = format!("__attribute__((global)) void k() {{}} void f(int n) {{ {body} }}");
        let tokens = matched(&crate::tokens::all(text.as_bytes()));
        let (sites, coverage) = of(&tokens, &functions::of(&tokens));
        let mut shown = Vec::new();
        for (site, is_covered) in sites.iter().zip(coverage.launches_under(&|_| true)) {
            let size = site.sizes[3].as_deref().unwrap_or("tested");
            shown.push(format!("{size}{}", if is_covered { "?" } else { "" }));
        }
        shown.join(" ").replace("::dim3", "").replace(".x", "")
    }

    #[test]
    fn a_size_is_followed_through_variables_that_never_change() {
        assert_eq!(blocks_in("int t = 8; k<<<1, t>>>();"), "( ((int)(8)))");
        assert_eq!(blocks_in("dim3 b(8, n); k<<<1, b>>>();"), "(unsigned)(8)");
        assert_eq!(blocks_in("int t = 8; g(t); k<<<1, t>>>();"), "(t)");
        assert_eq!(blocks_in("int t = 8; if (t < n) k<<<1, t>>>();"), "tested?");
    }

    #[test]
    fn a_condition_covers_its_branches_and_what_a_jump_skips() {
        let branches = "if (n) k<<<1, 2>>>(); else { k<<<1, 3>>>(); } k<<<1, 4>>>();";
        assert_eq!(blocks_in(branches), "(2)? (3)? (4)");
        assert_eq!(blocks_in("if (n) return; k<<<1, 2>>>();"), "(2)?");
        assert_eq!(blocks_in("if constexpr (N) k<<<1, 2>>>();"), "(2)");
        assert_eq!(blocks_in("auto go = [] { k<<<1, 2>>>(); }; if (n) go();"), "(2)?");
    }

    #[test]
    fn a_launch_that_may_be_dead_code_is_left_out() {
        assert_eq!(blocks_in("n ? k<<<1, 2>>>() : void(); g([] { k<<<1, 3>>>(); });"), "");
        assert_eq!(blocks_in("auto go = [] { k<<<1, 2>>>(); }; n && go();"), "");
        assert_eq!(
            blocks_in("switch (n) { return; k<<<1, 2>>>(); case 1: k<<<1, 3>>>(); }"),
            "(3)?"
        );
    }
}
