//! Narrows the chosen targets to those that a file's `min_arch` and `only_archs` allow.

use super::codes::{add_highest_ptx, is_superseded, known_as};
use crate::settings::FileOptions;
use crate::toolkit::Toolkit;
use crate::util::error::{Error, Result};
use warpsmith_arch::{
    Code, ComputeCapability, Dialect, Selection, Suffix, Target, parse_target_list,
};
use warpsmith_util::lists::{listed, sorted};

/// Applies `min_arch` and `only_archs` to the chosen codes. If no code is left, the lowest allowed
/// target is built, so that the file still has bindings.
pub(crate) fn narrow(
    chosen: &[Code],
    options: &FileOptions,
    toolkit: &Toolkit,
) -> Result<Vec<Code>> {
    let minimum = options.min_arch.unwrap_or(0);
    if options.min_arch.is_some_and(|number| number < 20) {
        let message =
            format!("min_arch({minimum}) is not a capability: write 80 for 8.0, 120 for 12.0");
        return Err(Error::input(message));
    }
    let only = match &options.only_archs {
        Some(list) => Some(allowed(list, toolkit)?),
        None => None,
    };

    let mut codes = Vec::new();
    for &code in chosen {
        if code.target().capability.number() < minimum {
            continue;
        }
        let Some(only) = &only else {
            codes.push(code);
            continue;
        };
        for &allowed in only {
            codes.extend(adapt(code, allowed, chosen));
        }
    }
    if codes.is_empty() {
        let Some(&lowest) = possible(options, toolkit)?.first() else {
            return Err(nothing_suits(options, toolkit));
        };
        codes.push(Code::Machine(lowest));
    }
    // If `min_arch` removed the only PTX, the remaining targets provide another.
    if only.is_none() && has_ptx(chosen) && !has_ptx(&codes) {
        add_highest_ptx(&mut codes);
    }
    let mut kept = codes.clone();
    kept.retain(|code| !is_superseded(*code, &codes));
    Ok(sorted(kept))
}

fn has_ptx(codes: &[Code]) -> bool {
    codes.iter().any(|code| code.is_ptx())
}

/// Returns every target of the toolkit that `min_arch` and `only_archs` allow, lowest first.
pub fn possible(options: &FileOptions, toolkit: &Toolkit) -> Result<Vec<Target>> {
    let mut targets = match &options.only_archs {
        Some(list) => allowed(list, toolkit)?,
        None => with_every_suffix(toolkit.capabilities()),
    };
    let minimum = options.min_arch.unwrap_or(0);
    targets.retain(|target| target.capability.number() >= minimum && toolkit.supports(*target));
    Ok(targets)
}

fn with_every_suffix(capabilities: &[ComputeCapability]) -> Vec<Target> {
    let mut targets = Vec::new();
    for capability in capabilities {
        for suffix in ["", "a", "f"] {
            // The parser refuses a suffix that the capability does not have.
            if let Ok(target) = format!("{capability}{suffix}").parse() {
                targets.push(target);
            }
        }
    }
    targets
}

fn nothing_suits(options: &FileOptions, toolkit: &Toolkit) -> Error {
    let mut needs = Vec::new();
    if let Some(number) = options.min_arch {
        needs.push(format!("min_arch({number})"));
    }
    if let Some(list) = &options.only_archs {
        needs.push(format!("only_archs({list:?})"));
    }
    let needs = listed(needs);
    Error::input(format!("{toolkit} has no target that suits {needs}")).help(
        "use a newer toolkit, or leave the file out where `Build::toolkit()` shows an old one",
    )
}

/// Returns the code of the `allowed` target that serves the same GPU as the chosen `code`, if there
/// is one. With 90a allowed, `sm_90` becomes `sm_90a`.
fn adapt(code: Code, allowed: Target, chosen: &[Code]) -> Option<Code> {
    let target = code.target();
    if allowed.suffix == Suffix::Plain {
        return (allowed.capability == target.capability).then_some(code);
    }
    // PTX with a suffix runs on no more GPUs than its machine code does. So it is dropped where
    // that machine code is built.
    let is_machine = !code.is_ptx() || chosen.contains(&Code::Machine(target));
    let adapted = if is_machine { Code::Machine(allowed) } else { Code::Ptx(allowed) };
    adapted.runs_on(target.capability).then_some(adapted)
}

/// Returns the targets of an `only_archs` list that this toolkit can build, lowest first.
fn allowed(list: &str, toolkit: &Toolkit) -> Result<Vec<Target>> {
    let refuse = |why: String| {
        Error::input(format!("only_archs({list:?}): {why}"))
            .help("list targets or architectures, such as \"90a;Blackwell\"")
    };
    if parse_target_list(list, Dialect::Standard).next().is_none() {
        return Err(refuse("the list is empty".into()));
    }
    let mut targets = Vec::new();
    for item in parse_target_list(list, Dialect::Standard) {
        let item = item.map_err(|bad| refuse(bad.to_string()))?;
        match item.selection {
            _ if item.ptx.is_some() => {
                return Err(refuse("it says what the code suits, not whether to make PTX".into()));
            }
            Selection::Target(target) => targets.extend(known_as(toolkit, target)),
            Selection::Architecture(name) | Selection::Tegra(name) => {
                let only_tegra = matches!(item.selection, Selection::Tegra(_));
                for gpu in name.capabilities() {
                    if gpu.is_tegra() || !only_tegra {
                        targets.extend(known_as(toolkit, gpu.into()));
                    }
                }
            }
            _ => return Err(refuse("a keyword does not say what the code suits".into())),
        }
    }
    Ok(sorted(targets))
}
