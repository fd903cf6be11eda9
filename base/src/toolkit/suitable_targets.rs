//! Asks ptxas which targets have the instructions that it refused for one.

use super::installed::Toolkit;
use super::query::QUERY_LIMIT;
use crate::world::environment::Environment;
use crate::world::process::Command;
use std::fs;
use warpsmith_arch::{Suffix, Target};

const TRIAL_FILE: &str = "trial.ptx";
/// The first capability that has a target with the suffix `a`.
const FIRST_WITH_A_SUFFIX: u32 = 90;

/// If a command `failed` because ptxas refused an instruction, names the targets that would take
/// its PTX. That PTX must still be in the command's folder.
pub(crate) fn targets_that_suit(
    output: &str,
    failed: &Command,
    toolkit: &Toolkit,
    env: &Environment,
) -> Option<String> {
    // ptxas writes "ptxas unit.ptx, line 35; error   : Feature '.x' not supported on .target 'sm_120'".
    let is_a_refusal = |line: &&str| line.contains("; error") && line.contains(".target");
    let (file, _) = output.lines().find(is_a_refusal)?.strip_prefix("ptxas ")?.split_once(", ")?;
    let (folder, ptxas) = (failed.folder.as_ref()?, toolkit.tool("ptxas")?);
    let ptx = fs::read_to_string(folder.join(file)).ok()?;
    let (head, rest) = ptx.split_once("\n.target sm_")?;
    let (own, tail) = rest.split_at(rest.find([',', '\r', '\n'])?);
    let number: u32 = own.trim_end_matches(char::is_alphabetic).parse().ok()?;

    // With a virtual target, ptxas only checks the PTX, and makes no code.
    let accepts = |target: Target| {
        let check = Command::new(&ptxas).args([&format!("-arch=compute_{target}"), TRIAL_FILE]);
        fs::write(folder.join(TRIAL_FILE), format!("{head}\n.target sm_{target}{tail}")).is_ok()
            && check.inside(folder).ask(env, QUERY_LIMIT).is_ok_and(|run| run.status.success())
    };
    let with_suffix = Target::new(number, Suffix::Specific);
    if number >= FIRST_WITH_A_SUFFIX && accepts(with_suffix) {
        return Some(only_for(&with_suffix.to_string(), own));
    }
    let mut others = Vec::new();
    for capability in toolkit.capabilities() {
        let other = capability.number();
        if other > number && accepts(Target::new(other, Suffix::Plain)) {
            return Some(format!(
                "this file needs newer GPUs: give it `.min_arch({other})`, with `.for_files(..)`"
            ));
        }
        let target = Target::new(other, Suffix::Specific);
        if other >= FIRST_WITH_A_SUFFIX && other != number && accepts(target) {
            others.push(target.to_string());
        }
    }
    if others.is_empty() { None } else { Some(only_for(&others.join(";"), own)) }
}

fn only_for(targets: &str, refused: &str) -> String {
    format!(
        "ptxas takes these instructions for {}, and not for {refused}: give this file \
         `.only_archs(\"{targets}\")`, with `.for_files(..)`",
        targets.replace(';', ", ")
    )
}
