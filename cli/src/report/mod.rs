//! `report`: what the compiler made of each kernel.
//!
//! `compile or check -> report -> select -> compare and save -> arrange -> show`

mod baseline;
mod chart;
mod compare;
mod figures;
mod model;
mod names;
mod options;
mod select;
mod view;

pub use options::Options;

use crate::builds::{self, Checked, Extras};
use crate::output::{self, Answer, Format, Verdict};
use crate::units;
use baseline::Baseline;
use cargo_warpsmith::error::{Error, Result};
use compare::Comparison;
use model::Report;
use serde::Serialize;
use std::collections::BTreeSet;

/// The kernels in a table, unless the user asks for another number.
const DEFAULT_LIMIT: usize = 30;

#[derive(Serialize)]
struct Shown<'a> {
    #[serde(flatten)]
    report: &'a Report,
    #[serde(skip_serializing_if = "Option::is_none")]
    comparison: Option<&'a Comparison>,
}

pub fn run(options: &Options, format: Format) -> Result<Answer> {
    // Before the build, which may take minutes.
    options.save.as_deref().into_iter().try_for_each(baseline::check_replaceable)?;
    let baseline = options.baseline.as_deref().map(baseline::read).transpose()?;
    baseline.iter().try_for_each(|baseline| baseline.check_launch(options.launch))?;

    let (whole, is_complete) = gather(options)?;
    if let Some(baseline) = baseline.as_ref().filter(|_| options.selection.target.is_empty()) {
        baseline.check_targets(&whole.targets())?;
    }
    let mut report = whole.clone();
    options.selection.narrow(&mut report)?;
    baseline.iter().for_each(|baseline| note_other_toolkit(baseline, &whole));
    let comparison = baseline.map(|baseline| baseline.compare(&whole, &report)).transpose()?;
    if let Some(path) = &options.save {
        baseline::save(&report, path)?;
        let kernels = units::counted(report.kernels.len(), "kernel");
        output::note(format!("saved {kernels} in {}", path.display()));
    }

    let verdict = match &comparison {
        _ if !is_complete => Verdict::Failed,
        Some(comparison) => Verdict::yes_if(comparison.regressions.is_empty()),
        None => Verdict::Yes,
    };
    show(&report, comparison.as_ref(), verdict, options, format)
}

/// The report, and whether every build script is known to have run.
fn gather(options: &Options) -> Result<(Report, bool)> {
    let extras = Extras { guards: options.guarded, line_info: false };
    let Checked { builds, succeeded, .. } = builds::gather(&options.input, extras)?;
    let report = Report::new(&builds, options.launch);
    let uses_baseline = options.save.is_some() || options.baseline.is_some();
    let mut doubts: Vec<String> = (report.builds.iter())
        .filter(|build| build.images.is_empty())
        .map(|build| format!("{} comes from its snapshot, so its figures may be old", build.name))
        .collect();
    if !succeeded {
        doubts.push("`cargo check` failed, so kernels may be missing".into());
    }
    for doubt in doubts {
        if uses_baseline {
            return Err(Error::new(doubt).help("a baseline needs a full build, with a toolkit"));
        }
        output::warn(doubt);
    }
    Ok((report, succeeded))
}

fn note_other_toolkit(baseline: &Baseline, report: &Report) {
    let before: BTreeSet<_> = baseline.builds.iter().map(|build| &build.toolkit).collect();
    let now: BTreeSet<_> = report.builds.iter().map(|build| &build.toolkit).collect();
    if before != now {
        output::note(format!(
            "the baseline is from CUDA {} and this build from {}, which alone can change figures",
            units::listed(before),
            units::listed(now)
        ));
    }
}

fn show(
    selected: &Report,
    comparison: Option<&Comparison>,
    verdict: Verdict,
    options: &Options,
    format: Format,
) -> Result<Answer> {
    let view = &options.view;
    let mut report = selected.clone();
    view.arrange(&mut report.kernels);
    let default_limit = (format == Format::Text && !view.all).then_some(DEFAULT_LIMIT);
    let limit = view.limit.or(default_limit).unwrap_or(usize::MAX);
    let left_out = report.kernels.len().saturating_sub(limit);
    report.kernels.truncate(limit);
    if let [only] = &mut report.kernels[..] {
        only.targets.iter_mut().for_each(|figures| figures.sweep_block_sizes(options.launch));
    }

    format.answer(verdict, &Shown { report: &report, comparison }, |page| {
        let names = names::Names::of(&selected.kernels);
        view::summary(selected, page);
        view::kernels(&report, &names, left_out, view, page);
        report.kernels.iter().for_each(|kernel| chart::draw(kernel, page));
        view::guards(selected, &names, view, page);
        // These describe the whole build, and would bury the answer to a narrower question.
        if options.selection.is_everything() && !view.spills && view.below.is_none() {
            view::images(&report, view, page);
            view::timings(&report, view, page);
        }
        if let Some(comparison) = comparison {
            view::comparison(comparison, view, page);
        }
    })
}
