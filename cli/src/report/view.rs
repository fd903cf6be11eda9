//! A report as text.

use super::compare::{Change, Comparison, Figure};
use super::figures::Figures;
use super::model::{Kernel, Report, Step};
use super::names::Names;
use super::options::{Launch, View};
use crate::output::{BAD, DOUBTFUL, FAINT, GOOD, Page, STRONG, paint};
use crate::table::Align::{Left, Right};
use crate::table::Table;
use crate::units::{self, counted};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// Occupancy below this percentage is pointed out.
const LOW_OCCUPANCY: u32 = 50;
/// Up to this many kernels, each gets a line for its signature.
const FEW_KERNELS: usize = 12;
/// The length of the lists of images, steps and changes, without `--all`.
const SHORT_LIST: usize = 10;

pub fn summary(report: &Report, page: &mut Page) {
    let kernels = &report.kernels;
    if kernels.is_empty() {
        return page.heading("No kernels");
    }
    let files: BTreeSet<_> = kernels.iter().map(|kernel| (&kernel.build, &kernel.source)).collect();
    let toolkits: BTreeSet<_> = report.builds.iter().map(|build| &build.toolkit).collect();
    page.heading(format!(
        "{} in {}, for {}, by CUDA {}",
        counted(kernels.len(), "kernel"),
        counted(files.len(), "file"),
        units::listed(report.targets()),
        units::listed(toolkits)
    ));
    if report.targets().iter().all(|code| code.is_ptx()) {
        return;
    }
    let having = |has: fn(&Figures) -> bool| {
        kernels.iter().filter(|kernel| kernel.targets.iter().any(has)).count()
    };
    let Launch { block, dynamic_shared } = report.launch;
    page.line(format!(
        "{} with spills, {} below {LOW_OCCUPANCY}% occupancy (at {}, with {} dynamic shared memory)",
        having(Figures::spills),
        having(|figures| figures.is_below(LOW_OCCUPANCY)),
        block.map_or("the best block".into(), |threads| format!("a block of {threads}")),
        if dynamic_shared == 0 { "no".into() } else { units::bytes(dynamic_shared.into()) + " of" },
    ));
}

/// `left_out` kernels passed the filters but not the limit.
pub fn kernels(report: &Report, names: &Names, left_out: usize, view: &View, page: &mut Page) {
    let with_signatures = view.signatures || report.kernels.len() <= FEW_KERNELS;
    let columns = [
        ("kernel", Left),
        ("target", Left),
        ("registers", Right),
        ("spills", Right),
        ("local stack", Right),
        ("shared", Right),
        ("largest block", Right),
        ("best block", Right),
        ("occupancy", Right),
        ("limited by", Left),
        ("source", Left),
    ];
    let mut table = Table::titled(if with_signatures { &columns[1..10] } else { &columns });
    for kernel in &report.kernels {
        let source = paint(FAINT, place(report, &kernel.build, &kernel.source));
        if with_signatures {
            table.caption(format!("{}  {source}", signature(kernel)));
            kernel.targets.iter().for_each(|figures| table.row(cells(figures)));
            for figures in kernel.guards.iter().flat_map(|guards| &guards.targets) {
                let mut cells = cells(figures);
                cells[0] += " guarded";
                table.row(cells);
            }
            continue;
        }
        let mut ends = Some([names.of_kernel(kernel), source]);
        for figures in &kernel.targets {
            let [name, source] = ends.take().unwrap_or_default();
            table.row([name].into_iter().chain(cells(figures)).chain([source]));
        }
    }
    if !report.kernels.is_empty() {
        page.gap();
        table.write_to(page);
    } else if left_out == 0 && (view.spills || view.below.is_some()) {
        page.gap();
        page.line("No kernel passes the filters.");
    }
    if left_out > 0 {
        page.line(format!(
            "  and {left_out} more: see --all, or narrow with --kernel, --source, --spills or --below"
        ));
    }
    caveats(report, page);
}

fn caveats(report: &Report, page: &mut Page) {
    let targets = report.targets();
    if targets.iter().any(|code| code.is_ptx()) {
        page.line("  ?: PTX has no figures until the driver compiles it for a GPU");
    }
    let mut all = report.kernels.iter().flat_map(|kernel| &kernel.targets);
    if all.clone().any(Figures::has_a_stack) {
        page.line("  local stack: each thread's local memory, for spills, calls and arrays with a computed index");
    }
    if all.any(|figures| figures.stack_is_open && figures.stack_bytes.is_some()) {
        page.line("  ≥: unknown, because of recursion, a call through a pointer or alloca. The context's stack limit must cover it");
    }
    for code in targets.iter().filter(|code| !code.target().capability.is_valid()) {
        page.line(format!(
            "  {code} is not a known GPU: its block sizes and occupancy are guesses"
        ));
    }
}

fn signature(kernel: &Kernel) -> String {
    let parameters = kernel.signature.strip_prefix(&kernel.name).unwrap_or_default();
    let alias = kernel.alias.as_ref().map(|alias| format!(" as {alias}")).unwrap_or_default();
    format!("{}{parameters}{alias}", paint(STRONG, &kernel.name))
}

/// A source file, with its build if there are several.
fn place(report: &Report, build: &str, source: &str) -> String {
    if report.builds.len() > 1 { format!("{source} ({build})") } else { source.to_owned() }
}

fn cells(figures: &Figures) -> [String; 9] {
    let is_ptx = figures.target.is_ptx();
    let shown = |text: Option<String>| text.unwrap_or(if is_ptx { "?" } else { "none" }.into());
    let count = |figure: Option<u32>| shown(figure.map(|count| count.to_string()));
    let size = |figure: Option<u32>| shown(figure.map(|bytes| units::bytes(bytes.into())));
    let spills = size(figures.spill_bytes);
    let occupancy = shown(figures.occupancy.map(|at| units::percent(at.fraction)));
    [
        figures.target.to_string(),
        count(figures.registers),
        if figures.spills() { paint(BAD, spills) } else { spills },
        match figures.stack_bytes {
            Some(least) if figures.stack_is_open => {
                paint(DOUBTFUL, format!("≥ {}", units::bytes(least.into())))
            }
            known => size(known),
        },
        size(figures.shared_bytes),
        format!("{}{}", if is_ptx { "≤ " } else { "" }, figures.largest_block),
        count(figures.best_block),
        if figures.is_below(LOW_OCCUPANCY) { paint(DOUBTFUL, occupancy) } else { occupancy },
        shown(figures.occupancy.map(|at| at.limited_by.to_string())),
    ]
}

pub fn guards(report: &Report, names: &Names, view: &View, page: &mut Page) {
    let all: Vec<_> = report
        .kernels
        .iter()
        .filter_map(|kernel| Some((kernel, kernel.guards.as_ref()?)))
        .collect();
    if all.is_empty() {
        return;
    }
    let refused: Vec<_> =
        all.iter().filter_map(|(kernel, guards)| Some((kernel, guards.reason.as_ref()?))).collect();
    let (guarded, plain) = (all.len() - refused.len(), report.kernels.len() - all.len());
    page.heading(format!(
        "Guards: {guarded} of {} guarded",
        counted(report.kernels.len(), "kernel")
    ));
    let rows = refused.iter().map(|(kernel, reason)| {
        let source = paint(FAINT, place(report, &kernel.build, &kernel.source));
        vec![names.of_kernel(kernel), format!("not guarded, since {reason}"), source]
    });
    short_list(Table::new([Left; 3]), rows, view, page);
    if plain > 0 {
        page.line(format!("  {} in files without guards", counted(plain, "kernel")));
    }
}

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
        let sources = place(report, &build.name, &units::listed_up_to(3, &image.sources));
        vec![units::bytes(image.bytes), sources, paint(FAINT, units::listed(&image.targets))]
    });
    short_list(Table::new([Right, Left, Left]), rows, view, page);
}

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
    // One step can serve several targets.
    let mut by_target = slowest_first(&steps, |_, step| step.target.replace(", ", "+"));
    by_target.retain(|(target, _)| !target.is_empty());
    if by_target.len() > 1 {
        page.line(format!("  by target: {}", shares(by_target)));
    }
    let by_source = slowest_first(&steps, |build, step| place(report, build, &step.source));
    let rows = by_source.into_iter().map(|(source, time)| vec![units::seconds(time), source]);
    short_list(Table::new([Right, Left]), rows, view, page);
}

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
            let most = if view.all { usize::MAX } else { SHORT_LIST };
            page.line(format!("  {label}: {}", units::listed_up_to(most, names)));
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
                movement(figure),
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

fn movement(figure: &Figure) -> String {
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

fn short_list(
    mut table: Table,
    mut rows: impl ExactSizeIterator<Item = Vec<String>>,
    view: &View,
    page: &mut Page,
) {
    rows.by_ref()
        .take(if view.all { usize::MAX } else { SHORT_LIST })
        .for_each(|row| table.row(row));
    if rows.len() > 0 {
        table.caption(format!("  and {} more: see --all", rows.len()));
    }
    table.write_to(page);
}
