//! Choosing kernels, sources and targets by what the user typed.

use crate::units;
use cargo_warpsmith::error::{Error, Result};
use std::collections::BTreeSet;
use warpsmith_arch::Code;

/// `90` also selects `sm_90a` and `compute_90`, where `sm_90` itself was not built.
pub fn selects(wanted: Code, code: Code, was_built: bool) -> bool {
    if was_built {
        return code == wanted;
    }
    wanted == Code::Machine(code.target())
        || wanted == Code::Machine(code.target().capability.into())
}

/// A kernel's first name is the one that an error lists.
pub fn keep_matching<Kernel>(
    kernels: &mut Vec<Kernel>,
    option: &str,
    patterns: &[String],
    names_of: impl Fn(&Kernel) -> Vec<&String>,
) -> Result<()> {
    if patterns.is_empty() {
        return Ok(());
    }
    let names: BTreeSet<&String> = kernels.iter().flat_map(&names_of).collect();
    let mut chosen = BTreeSet::new();
    for pattern in patterns {
        let matches = matching(pattern, &names);
        if matches.is_empty() {
            let choices: BTreeSet<_> = kernels.iter().map(|kernel| names_of(kernel)[0]).collect();
            return Err(Error::new(format!("{option} `{pattern}` matches nothing"))
                .help(format!("there are: {}", units::listed_up_to(10, choices))));
        }
        chosen.extend(matches.into_iter().cloned());
    }
    kernels.retain(|kernel| names_of(kernel).into_iter().any(|name| chosen.contains(name)));
    Ok(())
}

/// The first reading that finds something: the whole name, a part of it, or a glob. A part comes
/// before a glob because C++ names have `*` and `[` in them.
fn matching<'a>(pattern: &str, names: &BTreeSet<&'a String>) -> Vec<&'a String> {
    let part = pattern.to_lowercase();
    let glob = glob::Pattern::new(&part).ok();
    // Mangled symbols spell out parameter types, which would match by accident.
    let readable = |name: &str| Some(name.to_lowercase()).filter(|_| !name.starts_with("_Z"));
    let readings: [&dyn Fn(&str) -> bool; 3] = [
        &|name| name == pattern,
        &|name| readable(name).is_some_and(|name| name.contains(&part)),
        &|name| readable(name).zip(glob.as_ref()).is_some_and(|(name, glob)| glob.matches(&name)),
    ];
    let found = |fits: &&dyn Fn(&str) -> bool| -> Vec<_> {
        names.iter().copied().filter(|name| fits(name)).collect()
    };
    readings.iter().map(found).find(|matches| !matches.is_empty()).unwrap_or_default()
}
