//! What toolkits can do with targets and codes.

use crate::toolkit::Toolkit;
use warpsmith_arch::{Code, Suffix, Target};

/// nvcc counts machine code for 100 and 100f as the same, and refuses to have both. Returns the
/// codes that gave way.
pub(super) fn drop_plain_twins(codes: &mut Vec<Code>) -> Vec<Code> {
    let has_family_twin = |code: &Code| {
        let family = Code::Machine(Target { suffix: Suffix::Family, ..code.target() });
        !code.is_ptx() && code.target().suffix == Suffix::Plain && codes.contains(&family)
    };
    let (dropped, kept) = codes.iter().copied().partition(has_family_twin);
    *codes = kept;
    dropped
}

pub(super) fn known_as(toolkit: &Toolkit, target: Target) -> Option<Target> {
    let renamed = target.capability.alias().map(|capability| Target { capability, ..target });
    [Some(target), renamed].into_iter().flatten().find(|target| toolkit.supports(*target))
}

pub(super) fn highest_plain(codes: &[Code]) -> Option<Target> {
    codes.iter().map(|code| code.target()).filter(|target| target.suffix == Suffix::Plain).max()
}

/// Advice on which releases have a target.
pub(super) fn toolkits_for(target: Target) -> Option<String> {
    let limits = target.capability.limits()?;
    let first_with_suffix =
        (target.suffix == Suffix::Family).then_some(warpsmith_arch::CudaVersion::new(12, 9));
    Some(match (limits.first_toolkit.max(first_with_suffix), limits.last_toolkit) {
        (_, Some(last)) => format!("the last toolkit for {target} is CUDA {last}"),
        (first, None) => format!("{target} needs CUDA {} or later", first?),
    })
}
