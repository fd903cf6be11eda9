//! Rules about targets and codes that the other modules of `targets` share.

use crate::toolkit::Toolkit;
use warpsmith_arch::{Code, CudaVersion, Suffix, Target};
use warpsmith_util::lists::sorted;

/// The targets of these codes, lowest first and each only once.
pub(crate) fn targets_of(codes: &[Code]) -> Vec<Target> {
    sorted(codes.iter().map(|code| code.target()))
}

/// Whether `code` must be dropped from `codes`, because the list also has the same target with the
/// suffix `f`. nvcc counts `sm_100` and `sm_100f` as the same machine code, and refuses to build
/// both.
pub(super) fn is_superseded(code: Code, codes: &[Code]) -> bool {
    let family = Code::Machine(Target { suffix: Suffix::Family, ..code.target() });
    !code.is_ptx() && code.target().suffix == Suffix::Plain && codes.contains(&family)
}

/// Returns `target` under the number by which this toolkit knows it, or `None` if the toolkit
/// cannot build it. A capability may have another number in another release.
pub(super) fn known_as(toolkit: &Toolkit, target: Target) -> Option<Target> {
    if toolkit.supports(target) {
        return Some(target);
    }
    let renumbered = Target { capability: target.capability.alias()?, ..target };
    if toolkit.supports(renumbered) { Some(renumbered) } else { None }
}

/// Adds the PTX of the highest target without a suffix, so that later GPUs can run the code too.
pub(super) fn add_highest_ptx(codes: &mut Vec<Code>) {
    let mut targets = targets_of(codes);
    targets.retain(|target| target.suffix == Suffix::Plain);
    if let Some(highest) = targets.last() {
        codes.push(Code::Ptx(*highest));
    }
}

/// Says which CUDA releases can build a target, for a `help:` line.
pub(super) fn toolkits_for(target: Target) -> Option<String> {
    let limits = target.capability.limits()?;
    if let Some(last) = limits.last_toolkit {
        return Some(format!("the last toolkit for {target} is CUDA {last}"));
    }
    let mut first = limits.first_toolkit;
    if target.suffix == Suffix::Family {
        first = first.max(Some(CudaVersion::new(12, 9)));
    }
    Some(format!("{target} needs CUDA {} or later", first?))
}
