//! The template instances that a build script requests. A file's wrapper source asks for all of
//! them. After preprocessing, only the requests whose template the text declares are kept.

use super::wrapper::INSTANCE_MARK;
use std::collections::HashSet;
use warpsmith_base::cache::Fingerprint;
use warpsmith_base::plan::Unit;
use warpsmith_base::util::error::{Error, Result};
use warpsmith_cpp::scan::kernels;
use warpsmith_cpp::tokens;

/// Cuts out the requests for templates that a preprocessed text does not declare. Returns a byte
/// for each request, which is 1 if the text declares its template, and otherwise 0.
pub(super) fn keep_declared(raw: &mut Vec<u8>, unit: &Unit) -> Vec<u8> {
    let mut is_declared = Vec::new();
    if unit.instances.is_empty() {
        return is_declared;
    }
    // The wrapper requests the instances in an array. The marks divide the text into the source,
    // the start of that array, each of its items, and its end.
    let mut sections = Vec::new();
    let mut start = 0;
    for mark in tokens::words(raw, INSTANCE_MARK, b'q') {
        sections.push(&raw[start..mark.start]);
        start = mark.end();
    }
    sections.push(&raw[start..]);

    let source = sections[0];
    let kernel_names = kernels::names(source);
    for (instance, item) in unit.instances.iter().zip(sections.iter_mut().skip(2)) {
        if instance.template().is_some_and(|name| kernel_names.contains(name)) {
            is_declared.push(1);
        } else {
            is_declared.push(0);
            // A null pointer keeps the later requests at their indices.
            *item = b"0,\n";
        }
    }
    *raw = if is_declared.contains(&1) { sections.concat() } else { source.to_vec() };
    is_declared
}

/// The expressions of the requested instances whose template is declared in any of a file's texts.
pub(crate) fn found_in<'a>(unit: &'a Unit, fingerprints: &[Fingerprint]) -> Vec<&'a str> {
    let mut found = Vec::new();
    for fingerprint in fingerprints {
        for (instance, is_declared) in unit.instances.iter().zip(&fingerprint.instances) {
            if *is_declared != 0 {
                found.push(&*instance.expression);
            }
        }
    }
    found
}

/// Fails unless each request is among those that were `found`, in any file and for any target.
pub(crate) fn check_all_found(units: &[Unit], found: &HashSet<&str>) -> Result<()> {
    for unit in units {
        for instance in &unit.instances {
            let expression = &*instance.expression;
            if !found.contains(expression) {
                let template = instance.template().unwrap_or_default();
                let message = format!(
                    "instantiate({expression:?}): no file declares a __global__ template named {template}"
                );
                return Err(Error::input(message).help(
                    "check its spelling, and that an #if does not hide it from every target",
                ));
            }
        }
    }
    Ok(())
}

/// Returns a remedy if the front end's `error` on `text` was caused by a request that names a
/// template without its namespaces.
pub(crate) fn advice(text: &[u8], unit: &Unit, error: &str) -> Option<String> {
    let blamed = unit.instances.iter().find(|instance| error.contains(&instance.place()))?;
    let (written, arguments) = blamed.expression.trim().split_once('<')?;
    let names = kernels::qualified_names(text, blamed.template()?);
    if names.is_empty() || names.contains(written.trim().trim_start_matches("::")) {
        return None;
    }
    let offers: Vec<_> =
        names.iter().map(|name| format!("{:?}", format!("{name}<{arguments}"))).collect();
    Some(format!("name the template with its namespaces: {}", offers.join(" or ")))
}
