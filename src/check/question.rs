//! Putting one part of a launch to the rules, for each target.

use super::{fail, first_gpu_from, is_capability};
use crate::Kernel;
use warpsmith_arch::{Code, KernelLimits, Limits, Shape, Target, Violation};

/// One part of a launch, with what is known of the parts that it depends on.
pub(super) enum Question {
    Block(Shape),
    Shared(i128),
    Cluster(Option<Shape>),
    Grid(Shape, Option<Shape>),
    TotalThreads { total: Shape, block: Shape, cluster: Option<Shape> },
}

impl Question {
    const fn ask(&self, kernel: &KernelLimits, gpu: &Limits) -> Result<(), Violation> {
        match self {
            Self::Block(block) => kernel.check_block(gpu, block),
            Self::Shared(bytes) => kernel.check_shared(gpu, *bytes),
            Self::Cluster(cluster) => kernel.check_cluster(gpu, cluster.as_ref()),
            Self::Grid(grid, cluster) => kernel.check_grid(gpu, grid, cluster.as_ref()),
            Self::TotalThreads { total, block, cluster } => {
                match kernel.covering_grid(total, block, cluster.as_ref()) {
                    Ok(grid) if grid.is_empty() => Ok(()),
                    Ok(grid) => kernel.check_grid(gpu, &grid, cluster.as_ref()),
                    Err(violation) => Err(violation),
                }
            }
        }
    }

    /// Asks every target that has the kernel, and reports the strictest, so that the value which
    /// the error offers suits them all.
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
            // `check_min_arch` reports that.
            Some(_) => return false,
            None => None,
        };
        let codes = entry.file().codes;
        let mut strictest: Option<(Violation, &KernelLimits, Target)> = None;
        let mut was_asked = false;
        let mut index = 0;
        while index < codes.len() {
            let at_floor;
            let mut gpu = &entry.file().gpus[index];
            let mut applies = true;
            if let Some(floor) = floor
                && gpu.capability.number() < floor.number()
            {
                // Older code counts if it is what a GPU at the floor would run.
                applies = matches!(Code::best_for(codes, floor), Some(best) if best == index);
                at_floor = Limits::or_guess(floor);
                gpu = &at_floor;
            }
            if applies && let Some(limits) = entry.limits_in(index) {
                was_asked = true;
                if let Err(violation) = self.ask(limits, gpu)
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
                fail(&violation.explain(entry.name(), limits, Some(target)))
            }
            None => !was_asked && self.enforce_for_any_gpu(entry.name()),
        }
    }

    #[track_caller]
    const fn enforce_for_any_gpu(&self, name: &str) -> bool {
        // Whether a grid counts blocks or clusters is up to the kernel.
        let mut kernel = KernelLimits::NONE;
        kernel.grid_counts_clusters = true;
        match self.ask(&kernel, Limits::WIDEST) {
            Err(violation) => fail(&violation.explain(name, &kernel, None)),
            Ok(()) => false,
        }
    }
}
