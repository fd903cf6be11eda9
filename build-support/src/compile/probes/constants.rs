//! The values of the constants that a build script requests. Rust gets one value for each, so all
//! of a file's targets must agree on it.

use super::answers::Answer;
use crate::compile::preprocess::Text;
use crate::compile::preprocess::constants::is_literal;
use std::collections::{BTreeMap, HashSet};
use warpsmith_base::plan::Unit;
use warpsmith_base::settings::NamedConstant;
use warpsmith_base::util::error::{Error, ErrorKind, Result};
use warpsmith_base::world::console::Console;
use warpsmith_model::{Constant, Module, Value};
use warpsmith_util::digest::Digest;

/// Phrases in the front end's errors which mean that a file just does not define a constant, so
/// that no warning is due. Such a file may still be asked, because a parameter or local variable
/// has the constant's name.
const NOT_DEFINED: [&str; 3] = ["is undefined", "has no member", "is not a template"];

/// A requested constant, as one text's preprocessor expanded it.
pub(super) struct Expansion<'a> {
    /// The index of its request.
    pub request: usize,
    pub text: &'a str,
}

/// Decides which constants to ask each text of a file about. It skips a constant if an earlier text
/// is sure to give the same value.
#[derive(Default)]
pub(super) struct Unasked<'a> {
    /// For each question so far: the index of the request, its expansion, and the digest of the
    /// text's code. The digest is `None` for a literal, whose value is the same in every text.
    asked: HashSet<(usize, &'a str, Option<Digest>)>,
}

impl<'a> Unasked<'a> {
    pub fn take_from(&mut self, source: &'a Text) -> Vec<Expansion<'a>> {
        let mut expansions = Vec::new();
        for (request, text) in source.fingerprint.constants.lines().enumerate() {
            let code = if is_literal(text) { None } else { Some(source.fingerprint.without_lines) };
            if !text.is_empty() && self.asked.insert((request, text, code)) {
                expansions.push(Expansion { request, text });
            }
        }
        expansions
    }
}

/// Maps each expression that some file could not evaluate to a phrase that names the file and the
/// reason.
pub(crate) type Failures = BTreeMap<String, String>;

#[derive(Default)]
pub(crate) struct Constants {
    pub found: Vec<Constant>,
    pub failures: Failures,
}

/// Takes each request's value from the answers, and fails if two of them differ.
pub(crate) fn evaluate(unit: &Unit, answers: &[Answer], console: &Console) -> Result<Constants> {
    let mut constants = Constants::default();
    for (request, NamedConstant { expression, rust_name }) in unit.constants.iter().enumerate() {
        let mut first: Option<(&str, Value)> = None;
        let mut failure = None;
        for Answer { text_name, findings, .. } in answers {
            match (findings.constants.get(&request), first) {
                (Some(Ok(value)), None) => first = Some((text_name, *value)),
                (Some(Ok(value)), Some((first_name, first_value))) if *value != first_value => {
                    let message = format!(
                        "{}: the constant {expression} differs between targets: it is {value} for {text_name}, and {first_value} for {first_name}",
                        unit.name
                    );
                    let remedy = "Rust has one value for all: keep __CUDA_ARCH__ out of it, or give each value a name of its own";
                    return Err(Error::new(ErrorKind::Compile, message).help(remedy));
                }
                (Some(Err(why)), _) => failure = Some(why),
                _ => {}
            }
        }
        if let Some((_, value)) = first {
            let (name, expression) = (rust_name.clone(), expression.clone());
            constants.found.push(Constant { name, expression, value });
        } else if let Some(why) = failure {
            if !NOT_DEFINED.iter().any(|words| why.contains(words)) {
                console.warn(format!(
                    "{} has no constant {rust_name}, since {expression} fails there: {why}",
                    unit.name
                ));
            }
            constants.failures.insert(expression.clone(), format!("in {}, {why}", unit.name));
        }
    }
    Ok(constants)
}

/// Fails unless each request has a value in some file.
pub(crate) fn check_all_found(
    units: &[Unit],
    modules: &[Module],
    failures: &Failures,
) -> Result<()> {
    let mut found = HashSet::new();
    for module in modules {
        for constant in &module.constants {
            found.insert(&*constant.expression);
        }
    }
    for unit in units {
        for NamedConstant { expression, .. } in &unit.constants {
            if found.contains(&**expression) {
                continue;
            }
            let detail = failures.get(expression).map(|why| format!(": {why}")).unwrap_or_default();
            return Err(Error::input(format!("no file defines the constant {expression}{detail}")).help(
                "check its spelling and its namespaces; it must be a number that is known at the end of a file",
            ));
        }
    }
    Ok(())
}
