//! Filters and sorts the kernels of a report, as the options ask.

use super::figures::Figures;
use super::model::{Kernel, Report};
use super::options::{Order, Selection, View};
use crate::patterns::{keep_matching, selects};
use crate::units;
use cargo_warpsmith::error::{Error, Result};
use std::cmp::Ordering;

impl Selection {
    pub fn is_everything(&self) -> bool {
        self.kernel.is_empty() && self.source.is_empty() && self.target.is_empty()
    }

    /// Narrows a report to the selected kernels and targets. A filter that matches nothing is an
    /// error, because a misspelt one would otherwise pass any baseline.
    pub fn narrow(&self, report: Report) -> Result<Report> {
        let mut report = self.keep_targets(report)?;
        report.kernels =
            keep_matching(report.kernels, "--source", &self.source, |kernel| vec![&kernel.source])?;
        report.kernels = keep_matching(report.kernels, "--kernel", &self.kernel, |kernel| {
            [&kernel.name, &kernel.symbol].into_iter().chain(&kernel.alias).collect()
        })?;
        Ok(report)
    }

    fn keep_targets(&self, mut report: Report) -> Result<Report> {
        if self.target.is_empty() {
            return Ok(report);
        }
        let built = report.targets();
        for wanted in &self.target {
            if !built.iter().any(|code| selects(*wanted, *code, &built)) {
                let targets = units::listed(&built);
                return Err(Error::new(format!("no kernel has figures for --target {wanted}"))
                    .help(format!("there are {targets}; --archs compiles for others")));
            }
        }
        report.kernels = keep_figures(report.kernels, |figures| {
            self.target.iter().any(|wanted| selects(*wanted, figures.target, &built))
        });
        Ok(report)
    }
}

/// Keeps each target on which `is_kept` accepts the figures of a kernel or of its twin, and the
/// kernels that still have a target.
fn keep_figures(mut kernels: Vec<Kernel>, is_kept: impl Fn(&Figures) -> bool) -> Vec<Kernel> {
    for kernel in &mut kernels {
        let mut kept = Vec::new();
        for figures in kernel.targets.iter().chain(kernel.twin_figures()) {
            if is_kept(figures) {
                kept.push(figures.target);
            }
        }
        kernel.targets.retain(|figures| kept.contains(&figures.target));
        if let Some(guards) = &mut kernel.guards {
            guards.targets.retain(|figures| kept.contains(&figures.target));
        }
    }
    kernels.retain(|kernel| !kernel.targets.is_empty());
    kernels
}

impl View {
    /// Applies `--spills`, `--below` and `--sort`.
    pub fn arrange(&self, kernels: Vec<Kernel>) -> Vec<Kernel> {
        let mut kernels = keep_figures(kernels, |figures| {
            (!self.spills || figures.spills())
                && self.below.is_none_or(|percent| figures.is_below(percent))
        });
        kernels.sort_by(|a, b| compare(self.sort, a, b).then_with(|| a.name.cmp(&b.name)));
        kernels
    }
}

fn compare(order: Order, a: &Kernel, b: &Kernel) -> Ordering {
    match order {
        Order::Concern => compare(Order::Spills, a, b)
            .then(compare(Order::Occupancy, a, b))
            .then(compare(Order::Registers, a, b)),
        Order::Spills => most_first(a, b, |figures| figures.spill_bytes),
        Order::Occupancy => least_occupancy(a).total_cmp(&least_occupancy(b)),
        Order::Registers => most_first(a, b, |figures| figures.registers),
        Order::Stack => most_first(a, b, |figures| {
            if figures.stack_is_open { Some(u32::MAX) } else { figures.stack_bytes }
        }),
        Order::Shared => most_first(a, b, |figures| figures.shared_bytes),
        Order::Name => a.name.cmp(&b.name),
        Order::Source => (&a.build, &a.source).cmp(&(&b.build, &b.source)),
    }
}

/// Puts first the kernel that has the higher `figure` on any of its targets.
fn most_first(a: &Kernel, b: &Kernel, figure: fn(&Figures) -> Option<u32>) -> Ordering {
    let most = |kernel: &Kernel| kernel.targets.iter().filter_map(figure).max();
    most(b).cmp(&most(a))
}

/// A kernel's lowest occupancy on any target. It is infinite if none is known, which sorts last.
fn least_occupancy(kernel: &Kernel) -> f64 {
    let known = kernel.targets.iter().filter_map(|figures| figures.occupancy);
    known.map(|occupancy| occupancy.fraction).fold(f64::INFINITY, f64::min)
}
