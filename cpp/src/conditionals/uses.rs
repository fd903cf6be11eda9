//! Finds the branches of an outline that can change a file's kernels and variables.

use super::outline::Outline;
use super::statements;
use super::statements::{MacroKinds, Statement};
use crate::tokens::Token;
use std::collections::{HashMap, HashSet};
use warpsmith_util::groups::closure;

pub struct DecidingBranches {
    /// The branches that hold a whole declaration of a kernel or variable.
    pub declaring: Vec<usize>,
    /// The branches that hold a part of such a declaration, or define something that one uses.
    pub altering: Vec<usize>,
}

impl DecidingBranches {
    pub fn of(outline: &Outline) -> Self {
        let mut in_macros = Vec::new();
        for (name, bodies) in &outline.macros {
            for body in bodies {
                for statement in statements::of(body) {
                    in_macros.push((*name, statement));
                }
            }
        }
        let macros = macro_kinds(&in_macros);

        let mut names = Names { definers: outline.definers.clone(), ..Names::default() };
        for (name, statement) in &in_macros {
            if !statement.is_in_a_function || statement.declares(&macros) {
                names.made_of.entry(name).or_default().extend(statement.words());
            }
        }
        for (name, bodies) in &outline.macros {
            // A function-like macro with only one definition cannot vary with the target: where it
            // is undefined, its uses do not compile. So the branches that define it do not matter.
            if is_one_function_like_macro(bodies) {
                names.definers.remove(name);
            }
        }

        let (mut declaring, mut altering) = (Vec::new(), Vec::new());
        for source in &outline.sources {
            for statement in statements::of(&source.code) {
                let branches = || source.branches_of(&statement.tokens);
                if statement.declares(&macros) {
                    let branches = branches();
                    names.add_user(&statement, &branches);
                    match branches[..] {
                        [only] => declaring.push(only),
                        _ => altering.extend(branches),
                    }
                } else if statement.tokens[0].is("namespace") {
                    names.add_user(&statement, &branches());
                } else if !statement.is_in_a_function {
                    names.add_definition(&statement, &branches());
                }
            }
        }
        altering.extend(names.definers_of_what_is_used());
        Self { declaring, altering }
    }
}

/// Whether all of a macro's definitions are the same, and start with a parenthesis.
fn is_one_function_like_macro(bodies: &[Vec<Token>]) -> bool {
    let first = || bodies[0].iter().map(Token::text);
    first().next() == Some("(")
        && bodies[1..].iter().all(|body| body.iter().map(Token::text).eq(first()))
}

/// Finds the macros that may declare something or stand for `__device__`, directly or through other
/// macros. `in_macros` has the statements of all macros, each with its macro's name.
fn macro_kinds<'a>(in_macros: &[(&'a str, Statement<'a>)]) -> MacroKinds<'a> {
    let mut users: HashMap<&str, Vec<&str>> = HashMap::new();
    for (name, statement) in in_macros {
        for word in statement.words() {
            users.entry(word).or_default().push(name);
        }
    }
    let kinds =
        MacroKinds { declaring: HashSet::new(), device: closure(vec!["__device__"], &users) };
    let direct = in_macros.iter().filter(|(_, statement)| statement.declares(&kinds));
    MacroKinds { declaring: closure(direct.map(|(name, _)| *name).collect(), &users), ..kinds }
}

/// Where macros, types and constants are defined and used.
#[derive(Default)]
struct Names<'a> {
    /// The words in each name's definitions.
    made_of: HashMap<&'a str, Vec<&'a str>>,
    /// The branches that define each name.
    definers: HashMap<&'a str, Vec<usize>>,
    /// The words in the declarations of kernels and variables. A word has the index of a branch if
    /// all its uses are in that one branch.
    used: HashMap<&'a str, Option<usize>>,
}

impl<'a> Names<'a> {
    fn add_user(&mut self, statement: &Statement<'a>, branches: &[usize]) {
        let branch = if let [only] = branches { Some(*only) } else { None };
        for word in statement.words() {
            let known = self.used.entry(word).or_insert(branch);
            if *known != branch {
                *known = None;
            }
        }
    }

    fn add_definition(&mut self, statement: &Statement<'a>, branches: &[usize]) {
        // An enum may define thousands of names. So the statement's words are stored only under its
        // first name, and the other names refer to that one.
        let names = statement.defined_names();
        let Some(&first) = names.first() else { return };
        for name in names {
            self.made_of.entry(name).or_default().push(first);
        }
        self.made_of.entry(first).or_default().extend(statement.words());
        self.definers.entry(first).or_default().extend(branches);
    }

    fn definers_of_what_is_used(mut self) -> Vec<usize> {
        let mut inner = Vec::new();
        for name in self.used.keys() {
            if let Some(words) = self.made_of.get(name) {
                inner.extend_from_slice(words);
            }
        }
        for indirect in closure(inner, &self.made_of) {
            self.used.insert(indirect, None);
        }
        let mut branches = Vec::new();
        for (name, only_user) in self.used {
            // A branch that defines a name only for its own declarations alters nothing, since the
            // definition and those declarations are present or absent together.
            let definers = self.definers.remove(name).unwrap_or_default();
            for definer in definers {
                if Some(definer) != only_user {
                    branches.push(definer);
                }
            }
        }
        branches
    }
}
