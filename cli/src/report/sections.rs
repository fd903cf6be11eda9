//! Writes the sections that follow a report's table of kernels: guards, images, build time, and the
//! comparison with a baseline.

use super::compare::{Change, Comparison, Figure};
use super::model::{MissingGuards, Report, Step};
use super::names::Names;
use super::options::View;
use crate::output::{BAD, FAINT, GOOD, Page, paint};
use crate::table::Align::{Left, Right};
use crate::table::Table;
use crate::units::{self, counted};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The most entries in a list of kernels, images, sources or changes, without `--all`.
const SHORT_LIST: usize = 10;

/// Says how many kernels are guarded, why the others are not, and which targets of a guarded kernel
/// have no guards.
pub fn guards(report: &Report, names: &Names, view: &View, page: &mut Page) {
    let total = report.kernels.len();
    let without_guards = report.kernels.iter().filter(|kernel| kernel.guards.is_none()).count();
    if without_guards == total {
        return;
    }
    let mut guarded = 0;
    let mut rows = Vec::new();
    for kernel in &report.kernels {
        let Some(guards) = &kernel.guards else { continue };
        guarded += usize::from(guards.guarded);
        let verdict = match (&guards.reason, &guards.missing) {
            (Some(reason), _) => format!("not guarded, since {reason}"),
            (None, Some(MissingGuards { targets, reason })) => {
                format!("not guarded in {}, since {reason}", units::listed(targets))
            }
            (None, None) => continue,
        };
        let source = paint(FAINT, report.source_label(&kernel.build, &kernel.source));
        rows.push(vec![names.of_kernel(kernel), verdict, source]);
    }
    page.heading(format!("Guards: {guarded} of {} guarded", counted(total, "kernel")));
    short_list(Table::new([Left; 3]), rows.into_iter(), view, page);
    if without_guards > 0 {
        page.line(format!("  {} in files without guards", counted(without_guards, "kernel")));
    }
}

/// Lists the images, largest first.
pub fn images(report: &Report, view: &View, page: &mut Page) {
    let mut images: Vec<_> = (report.builds.iter())
        .flat_map(|build| build.images.iter().map(move |image| (build, image)))
        .collect();
    if images.is_empty() {
        return;
    }
    images.sort_by_key(|(_, image)| Reverse(image.bytes));
    let total = images.iter().map(|(_, image)| image.bytes).sum();
    page.heading(format!("Images: {} in all", units::bytes(total)));
    let rows = images.iter().map(|(build, image)| {
        let sources = report.source_label(&build.name, &units::listed_up_to(3, &image.sources));
        vec![units::bytes(image.bytes), sources, paint(FAINT, units::listed(&image.targets))]
    });
    short_list(Table::new([Right, Left, Left]), rows, view, page);
}

/// Shows where the build's time went: by stage, by target and by source.
pub fn timings(report: &Report, view: &View, page: &mut Page) {
    let steps: Vec<_> = (report.builds.iter())
        .flat_map(|build| build.steps.iter().map(move |step| (build.name.as_str(), step)))
        .collect();
    if steps.is_empty() {
        page.heading("Build time: no compiler ran");
        return page.line("  With WARPSMITH_CACHE=off, a fresh build shows where the time goes.");
    }
    let total = steps.iter().map(|(_, step)| step.milliseconds).sum();
    page.heading(format!("Build time: {}, summed over parallel steps", units::seconds(total)));
    let shares = |parts: Vec<(String, u64)>| {
        units::listed(parts.iter().map(|(part, time)| format!("{part} {}", units::seconds(*time))))
    };
    let by_stage = slowest_first(&steps, |_, step| step.stage.to_owned());
    page.line(format!("  by stage: {}", shares(by_stage)));
    // A step that serves several targets is listed once, as in `sm_80+sm_86`.
    let mut by_target = slowest_first(&steps, |_, step| step.target.replace(", ", "+"));
    by_target.retain(|(target, _)| !target.is_empty());
    if by_target.len() > 1 {
        page.line(format!("  by target: {}", shares(by_target)));
    }
    let by_source = slowest_first(&steps, |build, step| report.source_label(build, &step.source));
    let rows = by_source.into_iter().map(|(source, time)| vec![units::seconds(time), source]);
    short_list(Table::new([Right, Left]), rows, view, page);
}

/// Sums the milliseconds of the steps in each group. Each step comes with the name of its build.
fn slowest_first(
    steps: &[(&str, &Step)],
    group_of: impl Fn(&str, &Step) -> String,
) -> Vec<(String, u64)> {
    let mut sums = BTreeMap::new();
    for (build, step) in steps {
        *sums.entry(group_of(build, step)).or_insert(0) += step.milliseconds;
    }
    let mut sums: Vec<_> = sums.into_iter().collect();
    sums.sort_by_key(|(_, time)| Reverse(*time));
    sums
}

pub fn comparison(comparison: &Comparison, view: &View, page: &mut Page) {
    let Comparison { compared, regressions, improvements, added, removed } = comparison;
    page.heading(format!("Against the baseline: {} compared", counted(*compared, "kernel")));
    for (label, names) in [("new", added), ("gone", removed)] {
        if !names.is_empty() {
            page.line(format!("  {label}: {}", units::listed_up_to(list_length(view), names)));
        }
    }
    let names =
        Names::among(improvements.iter().chain(regressions).map(|change| change.kernel.as_str()));
    for (label, style, changes) in [("better", GOOD, improvements), ("worse", BAD, regressions)] {
        let rows = changes.iter().map(|Change { source, kernel, target, figure }| {
            let (label, source) = (paint(style, format!("{label:6}")), paint(FAINT, source));
            vec![
                label,
                names.short(kernel).to_owned(),
                target.to_string(),
                describe_change(figure),
                source,
            ]
        });
        short_list(Table::new([Left; 5]), rows, view, page);
    }
    page.line(match regressions.len() {
        0 => paint(GOOD, "No new spills, and no occupancy lost."),
        count => format!(
            "{}. If that is intended, write a new baseline with --save.",
            paint(BAD, counted(count, "regression"))
        ),
    });
}

fn describe_change(figure: &Figure) -> String {
    match *figure {
        Figure::SpillBytes { before: None, after } => format!("new, and spills {after} B"),
        Figure::SpillBytes { before: Some(before), after } => {
            format!("spills {before} B -> {after} B")
        }
        Figure::Occupancy { before, after } => {
            format!("occupancy {} -> {}", units::percent(before), units::percent(after))
        }
    }
}

fn list_length(view: &View) -> usize {
    if view.all { usize::MAX } else { SHORT_LIST }
}

/// Writes the first rows into an empty table, and says how many more there are.
fn short_list(
    mut table: Table,
    rows: impl ExactSizeIterator<Item = Vec<String>>,
    view: &View,
    page: &mut Page,
) {
    let left_out = rows.len().saturating_sub(list_length(view));
    for row in rows.take(list_length(view)) {
        table.row(row);
    }
    if left_out > 0 {
        table.caption(format!("  and {left_out} more: see --all"));
    }
    table.write_to(page);
}
