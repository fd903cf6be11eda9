//! For which targets a file may declare other kernels or variables than for the ones being built.
//!
//! Asking the compiler about every target would double a small file's time. So the user's sources
//! are read for conditionals that involve the target, and that can reach a declaration: directly,
//! through a macro, or through an `#include`. When in doubt, a target is asked about.

use super::cpp::tokens::{self, Kind, Token, Tokens};
use std::collections::{BTreeSet, HashMap, HashSet};
use warpsmith_arch::{Suffix, Target};

const ARCH: &str = "__CUDA_ARCH__";
/// Parts of the names of other macros that follow the target: nvcc's, CUB's and libcu++'s.
pub(crate) const SIGNS: [&str; 6] =
    ["CUDA_ARCH", "PTX_ARCH", "MINIMUM_ARCH", "CUDA_FEAT", "NV_TARGET_", "_CG_HAS_"];
/// Stands for code that declares a kernel or variable, among the words of a branch or macro.
const DECLARES: &str = "__global__";
/// Headers that start so are the toolkit's or the C library's, and declare nothing of the user's.
const TOOLKIT_HEADERS: [&str; 8] =
    ["cuda_", "cuda.h", "cuda/", "mma.h", "cooperative_groups", "cub/", "thrust/", "std"];

/// How a file's declarations depend on the target.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Dependence {
    /// The values of `__CUDA_ARCH__` from which on the declarations may be others.
    pub cuts: BTreeSet<u32>,
    /// Whether a lower target may have what a higher one lacks.
    pub may_shrink: bool,
    /// Whether it could not be read, so that any two targets may differ.
    pub is_opaque: bool,
}

impl Dependence {
    /// `sources` are a file and the user's headers that it read.
    pub fn of(sources: &[Vec<u8>]) -> Self {
        let joined: Vec<_> = sources.iter().map(|source| tokens::joined(source)).collect();
        let mut outline = Outline::default();
        for source in &joined {
            outline.add(source);
        }
        outline.dependence()
    }

    /// The fewest of `possible` that show every declaration which `built` may not.
    pub fn targets_to_ask(&self, built: &[Target], possible: &[Target]) -> Vec<Target> {
        if self.is_opaque {
            return possible.iter().copied().filter(|target| !built.contains(target)).collect();
        }
        let class = |target: &Target| self.cuts.range(..=target.capability.number() * 10).count();
        let mut seen: BTreeSet<usize> = built.iter().map(class).collect();
        let highest_built = seen.last().copied();
        let mut chosen = Vec::new();
        for target in possible {
            if target.suffix == Suffix::Plain && seen.insert(class(target)) {
                chosen.push(*target);
            }
        }
        if !self.may_shrink {
            chosen = chosen.into_iter().max_by_key(class).into_iter().collect();
            chosen.retain(|target| Some(class(target)) > highest_built);
        }
        chosen
    }
}

/// One branch of a conditional.
#[derive(Default)]
struct Branch<'a> {
    /// The branch that it lies in.
    parent: Option<usize>,
    /// Those of the earlier branches, which failed.
    failed: Vec<Vec<Token<'a>>>,
    condition: Vec<Token<'a>>,
    words: HashSet<&'a str>,
    /// The macros that it defines or undefines.
    defines: Vec<&'a str>,
    includes: bool,
}

#[derive(Default)]
struct Outline<'a> {
    branches: Vec<Branch<'a>>,
    /// The bodies of each macro's definitions.
    macros: HashMap<&'a str, Vec<Vec<Token<'a>>>>,
}

impl<'a> Outline<'a> {
    fn add(&mut self, source: &'a [u8]) {
        let mut current: Option<usize> = None;
        let mut code = Vec::new();
        for token in Tokens::new(source) {
            if token.kind != Kind::Directive {
                if current.is_some() {
                    code.push(token);
                }
                continue;
            }
            if let Some(index) = current {
                self.branches[index].words.extend(words_of(&std::mem::take(&mut code)));
            }
            let mut inside = token.inside();
            let name = inside.next().map_or("", |name| name.text());
            current = self.add_directive(name, inside.collect(), &token, current);
        }
    }

    /// Returns the branch that the lines after it are in.
    fn add_directive(
        &mut self,
        name: &str,
        rest: Vec<Token<'a>>,
        whole: &Token,
        current: Option<usize>,
    ) -> Option<usize> {
        let mut opened = Branch { parent: current, ..Branch::default() };
        match name {
            "if" | "ifdef" => opened.condition = rest,
            "ifndef" => opened.failed.push(rest),
            "elif" | "elifdef" | "elifndef" | "else" => {
                let earlier = &self.branches[current?];
                (opened.parent, opened.condition) = (earlier.parent, rest);
                opened.failed =
                    earlier.failed.iter().chain([&earlier.condition]).cloned().collect();
            }
            "endif" => return self.branches[current?].parent,
            "define" | "undef" if !rest.is_empty() => {
                if let Some(index) = current {
                    self.branches[index].defines.push(rest[0].text());
                }
                if name == "define" {
                    self.macros.entry(rest[0].text()).or_default().push(rest[1..].to_vec());
                }
                return current;
            }
            "include" if !rest.is_empty() => {
                let header = &whole.bytes[rest[0].start + 1..];
                self.branches[current?].includes |=
                    !TOOLKIT_HEADERS.iter().any(|start| header.starts_with(start.as_bytes()));
                return current;
            }
            _ => return current,
        }
        self.branches.push(opened);
        Some(self.branches.len() - 1)
    }

    /// The macros that may expand to a declaration.
    fn declaring_words(&self) -> HashSet<&'a str> {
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

    fn dependence(&self) -> Dependence {
        let declaring = self.declaring_words();
        let mut definers: HashMap<&str, Vec<usize>> = HashMap::new();
        let mut pending = Vec::new();
        for (index, branch) in self.branches.iter().enumerate() {
            for name in &branch.defines {
                definers.entry(name).or_default().push(index);
            }
            if branch.includes {
                pending.push((index, Role::Includes));
            }
            if branch.words.iter().chain(&branch.defines).any(|word| declaring.contains(word)) {
                pending.push((index, Role::Declares));
            }
        }

        let mut dependence = Dependence::default();
        let (mut visited, mut followed) = (HashSet::new(), HashSet::new());
        while let Some((index, role)) = pending.pop() {
            if !visited.insert((index, role)) {
                continue;
            }
            let branch = &self.branches[index];
            pending.extend(branch.parent.map(|parent| (parent, role)));
            let mut conditions = vec![(&branch.condition, role)];
            conditions.extend(branch.failed.iter().map(|failed| (failed, role.max(Role::Steers))));
            while let Some((condition, role)) = conditions.pop() {
                self.read_condition(condition, role, &mut dependence);
                // What decides the macros of a condition decides the condition.
                let role = role.max(Role::Steers);
                for word in
                    condition.iter().map(Token::text).filter(|word| followed.insert((*word, role)))
                {
                    pending.extend(
                        definers.get(word).into_iter().flatten().map(|definer| (*definer, role)),
                    );
                    conditions.extend(
                        self.macros.get(word).into_iter().flatten().map(|body| (body, role)),
                    );
                }
            }
        }
        dependence
    }

    fn read_condition(&self, condition: &[Token], role: Role, dependence: &mut Dependence) {
        let text = |at: usize| condition.get(at).map_or("", Token::text);
        let is_negated =
            condition.iter().any(|token| token.is("!") || token.is("not") || token.is("?"));
        for at in 0..condition.len() {
            if !SIGNS.iter().any(|sign| text(at).contains(sign)) {
                continue;
            }
            let (before, further) = (text(at.wrapping_sub(1)), text(at.wrapping_sub(2)));
            // Every target defines it.
            let is_only_tested = before == "defined"
                || (further, before) == ("defined", "(")
                || condition.len() == 1 && !self.is_a_body(condition);
            if text(at) == ARCH && is_only_tested {
                continue;
            }
            let stands_alone = matches!(before, "" | "(" | "&&" | "||")
                && matches!(text(at + 3), "" | ")" | "&&" | "||");
            match self.values_of(text(at + 2)) {
                Some(values) if text(at) == ARCH && stands_alone && role != Role::Includes => {
                    let operator = text(at + 1);
                    for value in values {
                        match operator {
                            ">=" | "<" => dependence.cuts.extend([value]),
                            ">" | "<=" => dependence.cuts.extend([value.saturating_add(1)]),
                            "==" | "!=" => dependence.cuts.extend([value, value.saturating_add(1)]),
                            _ => dependence.is_opaque = true,
                        }
                    }
                    dependence.may_shrink |=
                        is_negated || role == Role::Steers || !matches!(operator, ">=" | ">");
                }
                _ => dependence.is_opaque = true,
            }
        }
    }

    /// Whether these tokens are a macro's body, such as that of `#define ARCH __CUDA_ARCH__`.
    fn is_a_body(&self, tokens: &[Token]) -> bool {
        self.macros.values().flatten().any(|body| std::ptr::eq(body.as_slice(), tokens))
    }

    /// A decimal number, or each value of a macro that is only ever defined as one.
    fn values_of(&self, word: &str) -> Option<Vec<u32>> {
        let decimal = |text: &str| text.trim_end_matches(['u', 'U', 'l', 'L']).parse().ok();
        match self.macros.get(word) {
            None => Some(vec![decimal(word)?]),
            Some(bodies) => bodies
                .iter()
                .map(|body| if let [only] = &body[..] { decimal(only.text()) } else { None })
                .collect(),
        }
    }
}

/// Why a condition matters. Of each, less is known than of the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Role {
    /// If it holds, there are more declarations.
    Declares,
    /// There may be more whether it holds or fails.
    Steers,
    /// It may bring in a header that has not been read, with conditions of its own.
    Includes,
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

#[cfg(test)]
mod tests {
    use super::*;

    const KERNEL: &str = "__global__ void k() {}";

    /// What is asked about, beside a build for 80. `@` stands for a kernel.
    fn asked(source: &str) -> String {
        let targets =
            |list: &str| list.split(' ').map(|text| text.parse().unwrap()).collect::<Vec<Target>>();
        let dependence = Dependence::of(&[source
            .replace('@', KERNEL)
            .replace("ARCH ", "__CUDA_ARCH__ ")
            .into_bytes()]);
        let chosen = dependence.targets_to_ask(&targets("80"), &targets("75 80 86 89 90 90a 100"));
        chosen.iter().map(Target::to_string).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn conditions_that_reach_no_declaration_cost_nothing() {
        for source in [
            "@",
            "__global__ void k() {\n#if ARCH >= 900\nfast();\n#else\nslow();\n#endif\n}",
            "#if ARCH < 800\n__device__ float f(float x) { return x; }\n#endif\n@",
            "#if ARCH >= 900\n#define TILE 64\n#include <cuda_fp8.h>\n#endif\n@",
            "#ifndef GUARD\n#define GUARD\n#ifdef ARCH \n@\n#endif\n#endif",
            "#if defined(ARCH ) && ARCH >= 530\n@\n#endif",
            "#if ARCH >= 800\n@\n#endif",
            "/*\n#if ARCH >= 900\n*/ @ const char* s = \"#endif\";",
        ] {
            assert_eq!(asked(source), "", "{source}");
        }
    }

    #[test]
    fn one_target_is_asked_for_each_range_that_may_have_more() {
        for (source, expected) in [
            ("#if ARCH >= 860\n@\n#endif\n#if ARCH > 890\n@\n#endif", "90"),
            ("#if ARCH >= 800\n#else\n@\n#endif", "75"),
            ("#if ARCH < 800\n#elif ARCH < 900\n#elif 1\n@\n#endif", "75 90"),
            ("#if !(ARCH >= 800)\n@\n#endif", "75"),
            ("#if ARCH == 890\n#ifdef OTHER\n@\n#endif\n#endif", "89 90"),
            ("#define ADA 890\n#if ARCH >= ADA\n@\n#endif", "89"),
            (
                "#define MAKE(T) @\n#define BOTH MAKE(a) MAKE(b)\n#if ARCH >= 900\nBOTH\n#endif",
                "90",
            ),
            ("#if ARCH >= 900\n#define NEW\n#endif\n#ifdef NEW\n@\n#endif", "90"),
            ("#define OLD (ARCH < 800)\n#if OLD\n@\n#endif", "75"),
            ("#if ARCH >= 900\n#define MAYBE @\n#else\n#define MAYBE\n#endif\nMAYBE", "90"),
            ("#if ARCH >= \\\n 900\n__device__ __align__(8) int counts[4];\n#endif", "90"),
            ("#if ARCH >= 900\ntemplate void k<int>(int*);\n#endif", "90"),
        ] {
            assert_eq!(asked(source), expected, "{source}");
        }
    }

    #[test]
    fn every_target_is_asked_where_a_condition_cannot_be_read() {
        for source in [
            "#if ARCH / 100 == 9\n@\n#endif",
            "#if 900 <= ARCH \n@\n#endif",
            "#if ARCH >= 800 + 100\n@\n#endif",
            "#ifdef __CUDA_ARCH_FEAT_SM90_ALL\n@\n#endif",
            "#define MINE ARCH \n#if MINE >= 900\n@\n#endif",
            "#if ARCH >= 860\n#include \"newer.cuh\"\n#endif",
            "#if CUB_PTX_ARCH_X > 1\n@\n#endif",
        ] {
            assert_eq!(asked(source), "75 86 89 90 90a 100", "{source}");
        }
    }
}
