//! Decides which of the targets that are not being built may see other kernels or variables in a
//! file. The compiler is then asked about only those targets.
//!
//! Each target that is asked about costs another run of the front end. So the user's sources
//! are read for conditionals that involve the target, and that can reach a declaration: directly,
//! through a macro or type, or through an `#include`. When in doubt, a target is asked about.

mod outline;
mod statements;
mod uses;

use crate::conditionals::outline::Outline;
use crate::conditionals::uses::DecidingBranches;
use crate::tokens;
use crate::tokens::{Kind, Token};
use std::borrow::Cow;
use std::collections::HashSet;
use warpsmith_arch::{Suffix, Target};
use warpsmith_util::bytes;

const ARCH: &str = "__CUDA_ARCH__";
/// A macro of nvcc or its libraries depends on the target if its name contains one of these texts.
pub const SIGNS: [&str; 8] = [
    "CUDA_ARCH",
    "PTX_ARCH",
    "MINIMUM_ARCH",
    "CUDA_FEAT",
    "NV_TARGET_",
    "_CG_HAS_",
    "CUTLASS_ARCH_",
    "CUTE_ARCH_",
];

/// Prefixes of the macros in `<nv/target>`, which choose code by the target without a conditional.
const DISPATCH_MACROS: [&str; 2] = ["NV_IF_", "NV_DISPATCH_TARGET"];

/// How something depends on the target.
#[derive(Debug, Default, PartialEq)]
pub struct Dependence {
    /// The values of `__CUDA_ARCH__` at which the code may start to differ from that of lower
    /// targets.
    pub cuts: HashSet<u32>,
    /// Whether a lower target may have what a higher one lacks.
    pub may_shrink: bool,
    /// Whether a condition could not be understood, so that any two targets may differ.
    pub is_opaque: bool,
    /// Whether the code tests the target at all, if only to tell the device from the host.
    pub names_the_target: bool,
}

impl Dependence {
    /// How all the code in these sources depends on the target, the bodies of functions included.
    pub fn of_code(sources: &[(&str, Vec<u8>)]) -> Self {
        let has_sign = |text: &[u8]| {
            let mut signs = SIGNS.iter().chain(&DISPATCH_MACROS);
            signs.any(|sign| bytes::contains(text, sign, sign.as_bytes()[1]))
        };
        if !sources.iter().any(|(_, text)| has_sign(text)) {
            return Self::default();
        }
        let sources = with_joined_lines(sources);
        let outline = Outline::of(&sources);
        let mut dependence =
            Self::of_branches(&outline, &[], &Vec::from_iter(0..outline.branches.len()));
        // Where code names the target outside a conditional, only the compiler can tell the effect.
        // So any two targets are assumed to differ.
        let is_sign = |token: &Token| token.kind == Kind::Word && has_sign(token.bytes);
        for bodies in outline.macros.values() {
            for body in bodies {
                dependence.is_opaque |= body.iter().any(is_sign);
            }
        }
        for ((_, text), source) in sources.iter().zip(&outline.sources) {
            dependence.is_opaque |= has_sign(text) && source.code.iter().any(is_sign);
        }
        dependence
    }

    /// Chooses the `possible` targets to ask the compiler about. They are the fewest that, together
    /// with the `built` ones, show all the code that any target has.
    pub fn targets_to_ask(&self, built: &[Target], possible: &[Target]) -> Vec<Target> {
        if self.is_opaque {
            return possible.iter().copied().filter(|target| !built.contains(target)).collect();
        }
        // Targets between the same two cuts see the same code.
        let class = |target: &Target| {
            self.cuts.iter().filter(|cut| **cut <= target.capability.number() * 10).count()
        };
        let mut seen: HashSet<usize> = built.iter().map(class).collect();
        let highest_built = built.iter().map(class).max();
        let mut chosen = Vec::new();
        for target in possible {
            if target.suffix == Suffix::Plain && seen.insert(class(target)) {
                chosen.push(*target);
            }
        }
        if !self.may_shrink {
            // Higher targets only add code, so the highest has all that the others have.
            chosen = chosen.into_iter().max_by_key(class).into_iter().collect();
            chosen.retain(|target| Some(class(target)) > highest_built);
        }
        chosen
    }

    /// How the target decides whether the given branches are taken. `declaring` and `altering` are
    /// indices of branches, and mean the same as in [`DecidingBranches`].
    fn of_branches(outline: &Outline, declaring: &[usize], altering: &[usize]) -> Self {
        let mut pending = Vec::new();
        for branch in declaring {
            pending.push((*branch, Role::Declares));
        }
        for branch in altering {
            pending.push((*branch, Role::Alters));
        }
        let mut dependence = Self::default();
        let (mut visited, mut followed) = (HashSet::new(), HashSet::new());
        while let Some((index, role)) = pending.pop() {
            if !visited.insert((index, role)) {
                continue;
            }
            let branch = &outline.branches[index];
            if role != Role::Fails {
                for parent in &branch.parents {
                    pending.push((*parent, role));
                }
            }
            if let Some(earlier) = branch.earlier {
                pending.push((earlier, Role::Fails));
            }
            if matches!(&branch.condition[..], [only] if only.is(ARCH)) {
                // `#ifdef __CUDA_ARCH__` holds for every target.
                dependence.names_the_target = true;
            } else {
                dependence.add_condition(outline, &branch.condition, role);
            }
            // A macro in the condition may depend on the target through its body, or through the
            // branch that defines it. So both are followed.
            let mut words: Vec<&str> = branch.condition.iter().map(Token::text).collect();
            while let Some(word) = words.pop() {
                if !followed.insert(word) {
                    continue;
                }
                for definer in outline.definers.get(word).unwrap_or(&Vec::new()) {
                    pending.push((*definer, Role::Alters));
                }
                for body in outline.macros.get(word).unwrap_or(&Vec::new()) {
                    dependence.add_condition(outline, body, Role::Alters);
                    words.extend(body.iter().map(Token::text));
                }
            }
        }
        dependence
    }

    /// Adds the cuts of each comparison of `__CUDA_ARCH__` with a number. Any other use of the
    /// target sets `is_opaque`.
    fn add_condition(&mut self, outline: &Outline, condition: &[Token], role: Role) {
        let text = |at: usize| condition.get(at).map_or("", Token::text);
        let is_negated = condition.iter().any(|token| token.is_any(&["!", "not", "?"]));
        for at in 0..condition.len() {
            let word = text(at);
            // CUTLASS's macros that end in `_SUPPORTED` depend on the toolkit alone.
            if !SIGNS.iter().any(|sign| word.contains(sign)) || word.ends_with("_SUPPORTED") {
                continue;
            }
            self.names_the_target = true;
            let before = [text(at.wrapping_sub(2)), text(at.wrapping_sub(1))];
            // `defined(__CUDA_ARCH__)` holds for every target.
            if word == ARCH && matches!(before, [_, "defined"] | ["defined", "("]) {
                continue;
            }
            let stands_alone = matches!(before[1], "" | "(" | "&&" | "||")
                && matches!(text(at + 3), "" | ")" | "&&" | "||");
            match values_of(text(at + 2), outline) {
                Some(values) if word == ARCH && stands_alone => {
                    let operator = text(at + 1);
                    for value in values {
                        self.add_comparison(operator, value);
                    }
                    self.may_shrink |=
                        is_negated || role != Role::Declares || !matches!(operator, ">=" | ">");
                }
                _ => self.is_opaque = true,
            }
        }
    }

    fn add_comparison(&mut self, operator: &str, value: u32) {
        let next = value.saturating_add(1);
        match operator {
            ">=" | "<" => _ = self.cuts.insert(value),
            ">" | "<=" => _ = self.cuts.insert(next),
            "==" | "!=" => {
                self.cuts.insert(value);
                self.cuts.insert(next);
            }
            _ => self.is_opaque = true,
        }
    }
}

/// Reads a decimal number, or each value of a macro that is only ever defined as one.
fn values_of(word: &str, outline: &Outline) -> Option<Vec<u32>> {
    let decimal = |text: &str| text.trim_end_matches(['u', 'U', 'l', 'L']).parse().ok();
    let Some(bodies) = outline.macros.get(word) else { return Some(vec![decimal(word)?]) };
    let mut values = Vec::new();
    for body in bodies {
        let [only] = body[..] else { return None };
        values.push(decimal(only.text())?);
    }
    Some(values)
}

/// Why a condition matters.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    /// If the condition holds, there are more declarations.
    Declares,
    /// The declarations may differ in any way, depending on whether the condition holds.
    Alters,
    /// A branch that matters is taken only if the condition fails, as an `#else` is.
    Fails,
}

/// What a file's sources tell about other targets.
pub struct Conditionals {
    /// How the kernels and variables in the sources depend on the target.
    pub declarations: Dependence,
    /// How the target decides which headers outside the sources are included. Those headers were
    /// not read, so they may declare more kernels or variables.
    pub unread_headers: Dependence,
    /// Whether the types of the kernels and variables may differ between host code and device code.
    pub host_may_differ: bool,
}

impl Conditionals {
    /// `sources` are the paths and texts of a file and of the user's headers that it includes.
    pub fn of(sources: &[(&str, Vec<u8>)]) -> Self {
        let sources = with_joined_lines(sources);
        let outline = Outline::of(&sources);
        let DecidingBranches { declaring, altering } = DecidingBranches::of(&outline);
        let mut including = Vec::from_iter(0..outline.branches.len());
        including.retain(|index| outline.branches[*index].includes_unread);
        Self {
            declarations: Dependence::of_branches(&outline, &declaring, &altering),
            unread_headers: Dependence::of_branches(&outline, &[], &including),
            host_may_differ: Dependence::of_branches(&outline, &[], &altering).names_the_target,
        }
    }
}

fn with_joined_lines<'a>(sources: &'a [(&str, Vec<u8>)]) -> Vec<(&'a str, Cow<'a, [u8]>)> {
    sources.iter().map(|(path, text)| (*path, tokens::joined(text))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const KERNEL: &str = "__global__ void k() {}";

    /// The other targets that a build for 80 asks about. In `source`, `@` stands for a kernel.
    fn asked(source: &str) -> String {
        let targets =
            |list: &str| list.split(' ').map(|text| text.parse().unwrap()).collect::<Vec<Target>>();
        let text = source.replace('@', KERNEL).replace("ARCH ", "__CUDA_ARCH__ ").into_bytes();
        let sources =
            [("k.cu", text), ("x/kernel.cuh", KERNEL.into()), ("x/helper.cuh", "int f();".into())];
        let Conditionals { declarations, unread_headers, .. } = Conditionals::of(&sources);
        let dependence = if source.contains("unread") { unread_headers } else { declarations };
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
            "#if ARCH >= 800\n#define OWN float\n__global__ void k(OWN) {}\n#endif",
            "#if ARCH >= 900\nconstexpr int N = 2; typedef float T;\n#endif\n__global__ void __launch_bounds__(N) k(float* x) { T a[N]; }",
            "struct Op { __device__ int f() {\n#if ARCH >= 900\nreturn 1;\n#endif\n} };\n__global__ void k(Op) {}",
            "#if ARCH >= 900\n#define FAST 1\n#endif\n#define OP(n) __global__ void n() { FAST; }\nOP(a) OP(b)",
            "#if ARCH >= 900\n__device__ int f(int) {\n#else\n__device__ int f(long) {\n#endif\n}\n@",
            "#if ARCH >= 860\n#include \"helper.cuh\"\n#endif\n@",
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
            ("#if ARCH >= 860\n#include \"../x/kernel.cuh\"\n#endif", "86"),
            ("#if ARCH < 800\n#include HEADER\n#endif", "75"),
            ("#if ARCH == 890\n#include <unread.h>\n#endif", "89 90"),
            (
                "#if ARCH >= 900\ntypedef bool F;\n#else\nusing F = char;\n#endif\n__device__ F flag;",
                "90",
            ),
            (
                "#if ARCH < 800\n#define ACC float\n#endif\nusing T = ACC;\n__global__ void k(T*) {}",
                "75",
            ),
            ("struct P {\n#if ARCH >= 900\nint more;\n#endif\n};\n__global__ void k(P) {}", "90"),
            (
                "#if ARCH >= 900\n#define ALL(X) X(a) X(b)\n#else\n#define ALL(X) X(a)\n#endif\n#define MAKE(n) @\nALL(MAKE)",
                "90",
            ),
            (
                "#if ARCH >= 900\n#define IF(...) __VA_ARGS__\n#else\n#define IF(...)\n#endif\nIF(@)",
                "90",
            ),
            ("#if ARCH >= 900\nconst int N = 2;\n#endif\ntemplate __global__ void k<N>();", "90"),
            ("#if ARCH >= 900\nvoid host(double* x) { k<<<1, 1>>>(x); }\n#endif", "90"),
            ("#define DEV __device__\n#if ARCH >= 900\nDEV int counter(0);\n#endif", "90"),
            ("#if ARCH >= 900\n__device__ decltype(1.f) scale;\n#endif", "90"),
            ("#if ARCH >= 900\n#define NS newer\n#endif\nnamespace NS { @ }", "90"),
            ("#if ARCH >= 900\n#include \"cuda_unread.h\"\n#endif", "90"),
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
            "#if CUB_PTX_ARCH_X > 1\n@\n#endif",
        ] {
            assert_eq!(asked(source), "75 86 89 90 90a 100", "{source}");
        }
    }
}
