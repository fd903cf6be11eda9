//! The `<<<>>>` launches in a user's host code, and the conditions that they stand under.

use super::doubts::Doubts;
use super::functions::Function;
use super::guards::{Condition, ways_out};
use super::locals::Locals;
use super::tokens::{self, Kind, Token, closing, spelled};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

/// A launch of a kernel that is written by its name.
#[derive(Clone)]
pub struct Site {
    /// Without namespaces.
    pub kernel: String,
    pub template_arguments: Vec<String>,
    /// An expression for each axis of the grid and the block, and then for the shared memory.
    /// `None` where a condition above the launch looks at it.
    pub sizes: Vec<Option<String>>,
    /// The bytes of the grid's expression.
    pub grid: Range<usize>,
    /// The indices of the conditions that may keep it from running, its callers' included.
    pub conditions: BTreeSet<usize>,
}

/// Where a function is named, or a kernel launched.
struct Occasion<'a> {
    owner: &'a str,
    /// The conditions that may keep it from running. `None` if something else may.
    conditions: Option<BTreeSet<usize>>,
}

pub fn of(tokens: &[Token], functions: &[Function]) -> (Vec<Site>, Vec<Condition>) {
    let kernels = plainly_named_kernels(tokens, functions);
    let on_host =
        functions.iter().filter(|function| function.runs_on_host() && !function.runs_on_device());
    let bodies: Vec<_> = on_host.filter_map(|each| Some((each, each.body.clone()?))).collect();
    let names: HashSet<&str> = bodies.iter().map(|(function, _)| function.name).collect();
    let ways_out = ways_out(tokens, functions);

    let (mut sites, mut conditions) = (Vec::new(), Vec::<Condition>::new());
    let mut mentions: HashMap<&str, Vec<Occasion>> = HashMap::new();
    for (function, body) in &bodies {
        let (tokens, first) = (&tokens[..body.end], conditions.len());
        let (locals, doubts) =
            (Locals::of(&tokens[body.clone()]), Doubts::of(tokens, body.clone()));
        conditions
            .extend(body.clone().filter_map(|at| Condition::at(tokens, at, &locals, &ways_out)));
        let occasion = |at: usize| {
            let later = doubts.named_lambda_end(at).unwrap_or(usize::MAX);
            let applies = |index: &usize| {
                conditions[*index].covers.contains(&at) || conditions[*index].test.start > later
            };
            // Nothing names an operator where it is called.
            let is_sure = !doubts.may_skip(at) && !function.says(&["operator"]);
            let conditions = is_sure.then(|| (first..conditions.len()).filter(applies).collect());
            Occasion { owner: function.name, conditions }
        };
        for at in body.clone() {
            if tokens[at].kind == Kind::Word && names.contains(tokens[at].text()) {
                mentions.entry(tokens[at].text()).or_default().push(occasion(at));
            } else if tokens[at].is("<<")
                && tokens.get(at + 1).is_some_and(|next| next.is("<"))
                && let Some(covering) = occasion(at).conditions
                && let Some(site) = Site::at(tokens, at, covering, &conditions, &locals)
            {
                sites.extend(kernels.contains(&*site.kernel).then_some((function.name, site)));
            }
        }
    }
    let mut of_callers: HashMap<&str, Option<BTreeSet<usize>>> = HashMap::new();
    let with_callers = |(owner, mut site): (_, Site)| {
        let inherited = of_callers.entry(owner).or_insert_with(|| above(owner, &mentions));
        site.conditions.extend(inherited.as_ref()?);
        Some(site)
    };
    (sites.into_iter().filter_map(with_callers).collect(), conditions)
}

/// The conditions under which a function, or any caller of it, is mentioned.
fn above(function: &str, mentions: &HashMap<&str, Vec<Occasion>>) -> Option<BTreeSet<usize>> {
    let (mut conditions, mut pending, mut seen) = (BTreeSet::new(), vec![function], HashSet::new());
    while let Some(name) = pending.pop() {
        for mention in mentions.get(name).filter(|_| seen.insert(name)).into_iter().flatten() {
            conditions.extend(mention.conditions.as_ref()?);
            pending.push(mention.owner);
        }
    }
    Some(conditions)
}

/// The names that can mean only kernels of this text: no variable has one, and no overload lacks a
/// definition.
fn plainly_named_kernels<'a>(tokens: &[Token<'a>], functions: &[Function<'a>]) -> HashSet<&'a str> {
    let types = |kernel: &Function<'a>| {
        let parameters = kernel.each_parameter().into_iter();
        let unnamed = |(name, tokens): (&str, &[Token<'a>])| {
            tokens.iter().map(Token::text).filter(|word| *word != name).collect::<String>()
        };
        (kernel.name, kernel.namespaces.clone(), parameters.map(unnamed).collect::<Vec<_>>())
    };
    let kernels = || functions.iter().filter(|function| function.is_kernel());
    let defined: HashSet<_> = kernels().filter(|kernel| kernel.body.is_some()).map(types).collect();
    let mut names: HashSet<&str> = defined.iter().map(|(name, ..)| *name).collect();
    for declared in kernels().map(types).filter(|declared| !defined.contains(declared)) {
        names.remove(declared.0);
    }
    for pair in tokens.windows(2) {
        let may_end_a_type = match pair[0].kind {
            Kind::Word => !matches!(pair[0].bytes, b"void" | b"else" | b"do" | b"return"),
            _ => matches!(pair[0].bytes, b"*" | b">" | b"&&" | b"." | b"->"),
        };
        if may_end_a_type && pair[1].kind == Kind::Word {
            names.remove(pair[1].text());
        }
    }
    // A reference, or a lambda's capture; `&kernel` is neither.
    for three in tokens.windows(3) {
        let follows_a_type =
            three[0].kind == Kind::Word && three[1].is("&") && !three[0].is("return");
        if follows_a_type || three[2].is("=") {
            names.remove(three[if follows_a_type { 2 } else { 1 }].text());
        }
    }
    names
}

impl Site {
    /// `at` is the index of its `<<`.
    fn at(
        tokens: &[Token],
        at: usize,
        covering: BTreeSet<usize>,
        conditions: &[Condition],
        locals: &Locals,
    ) -> Option<Self> {
        let options = options_after(tokens, at)?;
        let (grid, block) = (*options.first()?, *options.get(1)?);
        let tests = covering.iter().flat_map(|index| &tokens[conditions[*index].test.clone()]);
        let tested: HashSet<&str> =
            tests.filter(|token| token.kind != Kind::Punctuation).map(Token::text).collect();
        let size = |expression: &[Token]| {
            // The axes of a shape are asked about one by one.
            let behind =
                locals.shape(expression).map_or_else(|| locals.behind(expression), |_| Vec::new());
            let behind = behind.into_iter().flatten();
            let is_tested =
                (expression.iter().chain(behind.filter(|token| token.kind == Kind::Word)))
                    .any(|token| tested.contains(token.text()));
            (!is_tested).then(|| locals.filled_in(expression))
        };
        let shared = options.get(2).map_or(Some("0".into()), |bytes| size(bytes));

        let (mut name, mut depth) = (at.checked_sub(1)?, 0);
        while depth > 0 || tokens[name].is(">") {
            depth += i32::from(tokens[name].is(">")) - i32::from(tokens[name].is("<"));
            name = name.checked_sub(1).filter(|name| !tokens[*name].is(";"))?;
        }
        // An operator before it may decide whether it runs.
        let statement =
            tokens[..name].rsplit(|token| matches!(token.bytes, b";" | b"{" | b"}")).next()?;
        let is_in_brackets = statement
            .iter()
            .rfind(|token| token.is("(") || token.is(")"))
            .is_some_and(|last| last.is("("));
        if is_in_brackets {
            return None;
        }
        let arguments = tokens::split(tokens.get(name + 2..at - 1).unwrap_or_default(), &[","]);
        Some(Self {
            kernel: tokens[name].text().to_owned(),
            template_arguments: arguments.into_iter().map(spelled).collect(),
            sizes: [axes(grid, locals, &size), axes(block, locals, &size), vec![shared]].concat(),
            grid: grid.first().filter(|first| !first.is("{"))?.start..grid.last()?.end(),
            conditions: covering,
        })
    }
}

/// What stands between the `<<` at this index and its `>>>`.
fn options_after<'t, 'a>(tokens: &'t [Token<'a>], at: usize) -> Option<Vec<&'t [Token<'a>]>> {
    let mut end = at + 2;
    while !tokens.get(end..end + 4)?.iter().map(Token::text).eq([">", ">", ">", "("]) {
        if matches!(tokens[end].bytes, b"(" | b"[" | b"{") {
            end = closing(tokens, end);
        }
        end += 1;
    }
    expressions(&tokens[at + 2..end])
}

/// The items of a list. `None` where a comma stands between a `<` and a `>` that may be comparing.
fn expressions<'t, 'a>(list: &'t [Token<'a>]) -> Option<Vec<&'t [Token<'a>]>> {
    let is_plain = |item: &&[Token]| {
        let (mut at, mut has_comma, mut may_compare) = (0, false, false);
        while let Some(token) = item.get(at) {
            let next = item.get(at + 1).map_or("::", Token::text);
            match token.bytes {
                b"(" | b"[" | b"{" => at = closing(item, at),
                b"," => has_comma = true,
                b"?" => may_compare = true,
                b">" => may_compare |= !["::", "(", "{", ">", ","].contains(&next),
                _ => {}
            }
            at += 1;
        }
        !(has_comma && may_compare)
    };
    Some(tokens::split(list, &[","])).filter(|items| items.iter().all(is_plain))
}

/// Those of `dim3(n, 4)` are taken one by one, since only some may be constant.
fn axes(
    shape: &[Token],
    locals: &Locals,
    size: &dyn Fn(&[Token]) -> Option<String>,
) -> Vec<Option<String>> {
    let list = match shape {
        [made, list @ ..] if made.is("dim3") => Some(list),
        [open, ..] if open.is("{") => Some(shape),
        _ => locals.shape(shape).filter(|_| size(shape).is_some()),
    };
    if let Some(list @ [_, inside @ .., _]) = list
        && closing(list, 0) == list.len() - 1
        && let Some(given @ [_, _, ..]) = expressions(inside).as_deref()
    {
        let axis = |at| given.get(at).map_or(Some("1".into()), |axis: &&[Token]| size(axis));
        return (0..3).map(|at| Some(format!("(unsigned)({})", axis(at)?))).collect();
    }
    ["x", "y", "z"].map(|axis| Some(format!("::dim3({}).{axis}", size(shape)?))).into()
}
