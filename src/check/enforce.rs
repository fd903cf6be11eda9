//! This module applies a [`Check`] to each target that has the kernel.

use super::failure::fail;
use super::rule::Check;
use crate::check::min_arch::{first_gpu_from, is_capability};
use crate::kernel::Kernel;
use warpsmith_arch::{Code, ComputeCapability, KernelLimits, Limits, Target, Violation};

impl Check {
    /// Panics if any target from `min_arch` on refuses the launch. The error is that of the
    /// strictest target, so that the value which it suggests suits them all.
    #[track_caller]
    pub(super) const fn enforce(&self, kernel: Option<Kernel>, min_arch: Option<i128>) -> bool {
        let Some(kernel) = kernel else {
            return self.enforce_for_any_gpu("this kernel");
        };
        let entry = kernel.entry;
        if self.is_plainly_within(entry, min_arch) {
            return false;
        }
        let floor = match min_arch {
            Some(number) if is_capability(number) => Some(first_gpu_from(number as u32)),
            // `check_min_arch` reports a number that is not a capability.
            Some(_) => return false,
            None => None,
        };
        let codes = entry.file().codes;
        if let Some(floor) = floor
            && is_above_all(floor, codes)
        {
            // The build has no target as new as `min_arch`. The code for such a GPU may have other
            // bounds than any that this build has seen.
            return self.enforce_for_any_gpu(entry.title());
        }
        let mut strictest: Option<(Violation, &KernelLimits, Target)> = None;
        let mut was_checked = false;
        let mut index = 0;
        while index < codes.len() {
            let at_floor;
            let mut gpu = &entry.file().gpus[index];
            let mut applies = true;
            if let Some(floor) = floor
                && gpu.capability.number() < floor.number()
            {
                // Code for an older target matters only if a GPU at `min_arch` would run it. It is
                // then checked against that GPU's limits.
                applies = matches!(Code::best_for(codes, floor), Some(best) if best == index);
                at_floor = Limits::or_guess(floor);
                gpu = &at_floor;
            }
            if applies && let Some(limits) = entry.limits_in(index) {
                was_checked = true;
                if let Err(violation) = self.apply_rule(limits, gpu)
                    && !matches!(strictest, Some((known, ..)) if known.limit <= violation.limit)
                {
                    strictest = Some((
                        violation,
                        limits,
                        Target { capability: gpu.capability, ..codes[index].target() },
                    ));
                }
            }
            index += 1;
        }
        match strictest {
            Some((violation, limits, target)) => {
                fail(&violation.explain(entry.title(), limits, Some(target)))
            }
            None => !was_checked && self.enforce_for_any_gpu(entry.title()),
        }
    }

    /// Panics if no GPU would accept the launch, whatever the kernel.
    #[track_caller]
    const fn enforce_for_any_gpu(&self, name: &str) -> bool {
        // Whether a grid counts blocks or clusters depends on the kernel, which is unknown here.
        // Clusters are assumed, so that a grid which is not a multiple of the cluster is accepted.
        let mut kernel = KernelLimits::NONE;
        kernel.grid_counts_clusters = true;
        match self.apply_rule(&kernel, Limits::WIDEST) {
            Err(violation) => fail(&violation.explain(name, &kernel, None)),
            Ok(()) => false,
        }
    }
}

const fn is_above_all(floor: ComputeCapability, mut codes: &[Code]) -> bool {
    while let [code, later @ ..] = codes {
        if code.target().capability.number() >= floor.number() {
            return false;
        }
        codes = later;
    }
    true
}
