//! Reads the conditionals, macros and includes of sources, and keeps the code of every branch.

use crate::syntax::brackets::matched;
use crate::tokens;
use crate::tokens::{Kind, Token};
use std::borrow::Cow;
use std::collections::HashMap;

/// A header whose path starts with one of these is a library's, and declares nothing of the user's.
/// A library that is missing here costs one more run of the preprocessor.
#[rustfmt::skip]
const LIBRARY_HEADERS: [&str; 12] = [
    "cuda_fp", "cuda_bf16", "cuda_runtime", "cuda_pipeline", "cuda.h", "mma.h", "cooperative_groups",
    "cuda/std/", "cub/", "thrust/", "cutlass/", "cute/",
];

/// One branch of a conditional, or a whole file.
#[derive(Default)]
pub struct Branch<'a> {
    /// The index of the enclosing branch. For a file, these are all the branches that include it.
    pub parents: Vec<usize>,
    /// The branch before it in the same conditional, whose condition failed.
    pub earlier: Option<usize>,
    pub condition: Vec<Token<'a>>,
    /// Whether it includes a header that is not among the sources.
    pub includes_unread: bool,
    /// The headers that it includes, as they are spelled. `None` is a header that a macro names.
    includes: Vec<Option<&'a str>>,
}

pub struct Source<'a> {
    /// Its tokens, with matched brackets and without directives.
    pub code: Vec<Token<'a>>,
    /// The offsets at which the current branch changes, each with the index of the new branch.
    branch_starts: Vec<(usize, usize)>,
}

impl Source<'_> {
    /// The indices of the branches in which the given tokens of this source lie.
    pub fn branches_of(&self, tokens: &[Token]) -> Vec<usize> {
        let (mut branches, mut next_start) = (Vec::new(), 0);
        for token in tokens {
            if token.start >= next_start {
                let next = self.branch_starts.partition_point(|(start, _)| *start <= token.start);
                branches.push(self.branch_starts[next - 1].1);
                next_start = self.branch_starts.get(next).map_or(usize::MAX, |(start, _)| *start);
            }
        }
        branches.dedup();
        branches
    }
}

/// The branches, macros and code of a file and its headers, read without preprocessing them.
#[derive(Default)]
pub struct Outline<'a> {
    pub sources: Vec<Source<'a>>,
    pub branches: Vec<Branch<'a>>,
    /// The tokens after the name in each of a macro's definitions, its parameters included.
    pub macros: HashMap<&'a str, Vec<Vec<Token<'a>>>>,
    /// The branches that define or undefine each macro.
    pub definers: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Outline<'a> {
    /// Takes the path of each source, and its text with [joined](tokens::joined) lines.
    pub fn of(sources: &'a [(&'a str, Cow<'a, [u8]>)]) -> Self {
        let mut outline = Self::default();
        // Headers are matched by file name alone. A wrong match is harmless: at worst, the compiler
        // is asked about more targets.
        let mut files: HashMap<&str, Vec<usize>> = HashMap::new();
        for (path, text) in sources {
            files.entry(file_name(path)).or_default().push(outline.branches.len());
            outline.add_source(text);
        }
        let mut all_files = Vec::new();
        for of_name in files.values() {
            all_files.extend_from_slice(of_name);
        }
        for index in 0..outline.branches.len() {
            for header in std::mem::take(&mut outline.branches[index].includes) {
                let named = header.and_then(|header| files.get(file_name(header)));
                if named.is_none() && !header.is_some_and(is_library_header) {
                    outline.branches[index].includes_unread = true;
                }
                // In `#include MACRO` the header is unknown, so it may be any of the sources.
                let included = if header.is_some() { named } else { Some(&all_files) };
                for file in included.into_iter().flatten() {
                    outline.branches[*file].parents.push(index);
                }
            }
        }
        outline
    }

    fn add_source(&mut self, text: &'a [u8]) {
        let tokens = tokens::all(text);
        let mut current = self.branches.len();
        self.branches.push(Branch::default());
        let mut branch_starts = vec![(0, current)];
        for token in &tokens {
            if matches!(token.kind, Kind::Directive)
                && let Some(branch) = self.add_directive(token, current)
            {
                current = branch;
                branch_starts.push((token.end(), branch));
            }
        }
        self.sources.push(Source { code: matched(&tokens), branch_starts });
    }

    /// Returns the branch that the lines after the directive are in, if that is not `current`.
    fn add_directive(&mut self, directive: &Token<'a>, current: usize) -> Option<usize> {
        let mut inside = directive.inside();
        let name = inside.next()?.text();
        let operands: Vec<Token> = inside.collect();
        let branch = &mut self.branches[current];
        let (parents, earlier) = match name {
            "if" | "ifdef" | "ifndef" => (vec![current], None),
            "elif" | "elifdef" | "elifndef" | "else" => (branch.parents.clone(), Some(current)),
            "endif" => return branch.parents.first().copied(),
            "define" | "undef" => {
                let (defined, body) = operands.split_first()?;
                self.definers.entry(defined.text()).or_default().push(current);
                if name == "define" {
                    self.macros.entry(defined.text()).or_default().push(matched(body));
                }
                return None;
            }
            "include" => {
                let operand = directive.text().get(operands.first()?.start..)?;
                let quoted = operand.strip_prefix(['"', '<']);
                branch.includes.push(quoted.and_then(|rest| rest.split(['"', '>']).next()));
                return None;
            }
            _ => return None,
        };
        self.branches.push(Branch { parents, earlier, condition: operands, ..Branch::default() });
        Some(self.branches.len() - 1)
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

fn is_library_header(header: &str) -> bool {
    LIBRARY_HEADERS.iter().any(|start| header.starts_with(start))
}
