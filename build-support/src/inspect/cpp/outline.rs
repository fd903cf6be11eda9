//! The conditionals, macros and includes of sources, with every branch kept.

use super::tokens::{self, Kind, Token, Tokens};
use std::collections::{HashMap, HashSet};

/// Stands for code that declares a kernel or variable, among the words of a branch or macro.
const DECLARES: &str = "__global__";
/// Headers that start so are a library's, and declare nothing of the user's.
#[rustfmt::skip]
const LIBRARY_HEADERS: [&str; 10] =
    ["cuda_", "cuda.h", "cuda/", "mma.h", "cooperative_groups", "cub/", "thrust/", "cutlass/", "cute/", "std"];

/// One branch of a conditional, or a whole file.
#[derive(Default)]
pub(crate) struct Branch<'a> {
    /// The branch that it lies in; for a file, each that includes it.
    pub parents: Vec<usize>,
    /// The conditions of the earlier branches, which failed.
    pub failed: Vec<Vec<Token<'a>>>,
    pub condition: Vec<Token<'a>>,
    pub words: HashSet<&'a str>,
    /// The macros that it defines or undefines.
    pub defines: Vec<&'a str>,
    /// Whether it includes a header that is not among the sources.
    pub includes_unread: bool,
    /// As they are spelled. `None` is one that a macro names.
    includes: Vec<Option<&'a str>>,
}

#[derive(Default)]
pub(crate) struct Outline<'a> {
    pub branches: Vec<Branch<'a>>,
    /// The bodies of each macro's definitions.
    pub macros: HashMap<&'a str, Vec<Vec<Token<'a>>>>,
}

impl<'a> Outline<'a> {
    /// From paths, and texts whose lines have been joined.
    pub fn of(sources: impl Iterator<Item = (&'a str, &'a [u8])>) -> Self {
        let mut outline = Self::default();
        // Headers are matched by file name alone. One match too many costs only a question.
        let mut files: HashMap<&str, Vec<usize>> = HashMap::new();
        for (path, text) in sources {
            files.entry(file_name(path)).or_default().push(outline.branches.len());
            outline.add(text);
        }
        let all: Vec<usize> = files.values().flatten().copied().collect();
        for index in 0..outline.branches.len() {
            for spelling in std::mem::take(&mut outline.branches[index].includes) {
                let named = spelling.and_then(|spelling| files.get(file_name(spelling)));
                outline.branches[index].includes_unread |=
                    named.is_none() && !spelling.is_some_and(is_a_librarys);
                for file in spelling.map_or(Some(&all), |_| named).into_iter().flatten() {
                    outline.branches[*file].parents.push(index);
                }
            }
        }
        outline
    }

    fn add(&mut self, source: &'a [u8]) {
        let mut current = self.branches.len();
        self.branches.push(Branch::default());
        let mut code = Vec::new();
        for token in Tokens::new(source) {
            if token.kind == Kind::Directive {
                self.branches[current].words.extend(words_of(&std::mem::take(&mut code)));
                current = self.add_directive(&token, current).unwrap_or(current);
            } else {
                code.push(token);
            }
        }
        self.branches[current].words.extend(words_of(&code));
    }

    /// Returns the branch that the lines after it are in, if that is another.
    fn add_directive(&mut self, directive: &Token<'a>, current: usize) -> Option<usize> {
        let mut inside = directive.inside();
        let (name, rest): (_, Vec<_>) = (inside.next()?.text(), inside.collect());
        let branch = &mut self.branches[current];
        let mut opened = Branch { parents: vec![current], ..Branch::default() };
        match name {
            "if" | "ifdef" => opened.condition = rest,
            "ifndef" => opened.failed.push(rest),
            "elif" | "elifdef" | "elifndef" | "else" => {
                (opened.parents, opened.condition) = (branch.parents.clone(), rest);
                opened.failed = branch.failed.iter().chain([&branch.condition]).cloned().collect();
            }
            "endif" => return branch.parents.first().copied(),
            "define" | "undef" => {
                let (defined, body) = rest.split_first()?;
                branch.defines.push(defined.text());
                if name == "define" {
                    self.macros.entry(defined.text()).or_default().push(body.to_vec());
                }
                return None;
            }
            "include" => {
                let operand = directive.text().get(rest.first()?.start..)?;
                let spelling =
                    operand.strip_prefix(['"', '<']).and_then(|rest| rest.split(['"', '>']).next());
                branch.includes.push(spelling);
                return None;
            }
            _ => return None,
        }
        self.branches.push(opened);
        Some(self.branches.len() - 1)
    }

    /// The macros that may expand to a declaration.
    pub fn declaring_words(&self) -> HashSet<&'a str> {
        let mut users: HashMap<&str, Vec<&str>> = HashMap::new();
        for (name, bodies) in &self.macros {
            for word in bodies.iter().flat_map(|body| words_of(body)) {
                users.entry(word).or_default().push(name);
            }
        }
        let (mut found, mut pending) = (HashSet::new(), vec![DECLARES]);
        while let Some(word) = pending.pop() {
            if found.insert(word) {
                pending.extend(users.get(word).into_iter().flatten());
            }
        }
        found
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

fn is_a_librarys(header: &str) -> bool {
    // Users have headers such as `cuda_utils.cuh` too.
    LIBRARY_HEADERS.iter().any(|start| header.starts_with(start))
        && (header.contains('/') || !header.ends_with(".cuh"))
}

/// The words of some code, with [`DECLARES`] if it may declare a kernel or variable.
fn words_of<'a>(code: &[Token<'a>]) -> HashSet<&'a str> {
    let mut words = HashSet::new();
    for (at, token) in code.iter().enumerate().filter(|(_, token)| token.kind == Kind::Word) {
        let rest = &code[at + 1..];
        let declares = match token.bytes {
            b"__constant__" | b"__managed__" => true,
            // An explicit instantiation, which need not say `__global__`.
            b"template" => rest.first().is_some_and(|next| next.is("void")),
            b"__device__" => is_variable(rest),
            _ => false,
        };
        words.insert(if declares { DECLARES } else { token.text() });
    }
    words
}

/// Whether a declaration ends or has a value before it has parameters.
fn is_variable(declaration: &[Token]) -> bool {
    let mut tokens = declaration.iter().copied().peekable();
    while let Some(token) = tokens.next() {
        match token.bytes {
            b"operator" => return false,
            b"(" => return tokens.peek().is_some_and(|next| next.is("*")),
            b";" | b"=" | b"[" | b"{" => return true,
            b"__align__" | b"alignas" | b"__attribute__" => {
                if let Some(open) = tokens.next() {
                    tokens::close(&open, &mut tokens);
                }
            }
            _ => {}
        }
    }
    false
}
