//! Filtering and sorting kernels.

use super::figures::Figures;
use super::model::{Kernel, Report};
use super::options::{Order, Selection, View};
use crate::patterns::{keep_matching, selects};
use crate::units;
use cargo_warpsmith::error::{Error, Result};

impl Selection {
    pub fn is_everything(&self) -> bool {
        self.kernel.is_empty() && self.source.is_empty() && self.target.is_empty()
    }

    /// A filter that matches nothing is an error, since a misspelt one would pass any baseline.
    pub fn narrow(&self, report: &mut Report) -> Result<()> {
        self.keep_targets(report)?;
        keep_matching(&mut report.kernels, "--source", &self.source, |kernel| {
            vec![&kernel.source]
        })?;
        keep_matching(&mut report.kernels, "--kernel", &self.kernel, |kernel| {
            [&kernel.name, &kernel.symbol].into_iter().chain(&kernel.alias).collect()
        })
    }

    fn keep_targets(&self, report: &mut Report) -> Result<()> {
        let built = report.targets();
        let selects = |wanted, code| selects(wanted, code, built.contains(&wanted));
        for wanted in &self.target {
            if !built.iter().any(|code| selects(*wanted, *code)) {
                return Err(Error::new(format!("no kernel has figures for --target {wanted}"))
                    .help(format!(
                        "there are {}; --archs compiles for others",
                        units::listed(&built)
                    )));
            }
        }
        if !self.target.is_empty() {
            keep_figures(&mut report.kernels, |figures| {
                self.target.iter().any(|wanted| selects(*wanted, figures.target))
            });
        }
        Ok(())
    }
}

fn keep_figures(kernels: &mut Vec<Kernel>, is_kept: impl Fn(&Figures) -> bool) {
    for Kernel { targets, guards, .. } in kernels.iter_mut() {
        targets.retain(&is_kept);
        if let Some(guards) = guards {
            guards.targets.retain(|twin| targets.iter().any(|own| own.target == twin.target));
        }
    }
    kernels.retain(|kernel| !kernel.targets.is_empty());
}

impl View {
    pub fn arrange(&self, kernels: &mut Vec<Kernel>) {
        keep_figures(kernels, |figures| {
            (!self.spills || figures.spills())
                && self.below.is_none_or(|percent| figures.is_below(percent))
        });
        kernels.sort_by(|a, b| {
            let more = |figure: fn(&Figures) -> Option<u32>| {
                let most = |kernel: &Kernel| kernel.targets.iter().filter_map(figure).max();
                most(b).cmp(&most(a))
            };
            let spills = more(|figures| figures.spill_bytes);
            let registers = more(|figures| figures.registers);
            let occupancy = least_occupancy(a).total_cmp(&least_occupancy(b));
            let by_key =
                match self.sort {
                    Order::Concern => spills.then(occupancy).then(registers),
                    Order::Spills => spills,
                    Order::Occupancy => occupancy,
                    Order::Registers => registers,
                    Order::Stack => more(|figures| {
                        if figures.stack_is_open { Some(u32::MAX) } else { figures.stack_bytes }
                    }),
                    Order::Shared => more(|figures| figures.shared_bytes),
                    Order::Name => a.name.cmp(&b.name),
                    Order::Source => (&a.build, &a.source).cmp(&(&b.build, &b.source)),
                };
            by_key.then_with(|| a.name.cmp(&b.name))
        });
    }
}

/// Infinite where it is unknown, which sorts last.
fn least_occupancy(kernel: &Kernel) -> f64 {
    let known = kernel.targets.iter().filter_map(|figures| figures.occupancy);
    known.map(|occupancy| occupancy.fraction).fold(f64::INFINITY, f64::min)
}
