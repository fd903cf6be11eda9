//! Writes the summary and the table of kernels with which a report's text starts.

use super::figures::Figures;
use super::model::{Kernel, Report};
use super::names::Names;
use super::options::{Launch, View};
use crate::output::{BAD, CAUTION, FAINT, Page, STRONG, paint};
use crate::table::Align::{Left, Right};
use crate::table::Table;
use crate::units::{self, counted};
use std::collections::BTreeSet;
use std::mem::take;

/// Occupancy below this percentage is pointed out.
const LOW_OCCUPANCY: u32 = 50;
/// In a report with at most this many kernels, each gets a line for its signature.
const FEW_KERNELS: usize = 12;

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
    let spills_only_as_twin = |kernel: &&Kernel| {
        kernel.twin_figures().iter().any(Figures::spills)
            && !kernel.targets.iter().any(Figures::spills)
    };
    let of_twins = match kernels.iter().filter(spills_only_as_twin).count() {
        0 => String::new(),
        count => format!(" and {count} more when guarded"),
    };
    page.line(format!(
        "{} with spills{of_twins}, {} below {LOW_OCCUPANCY}% occupancy (at {}, with {} dynamic shared memory)",
        having(Figures::spills),
        having(|figures| figures.is_below(LOW_OCCUPANCY)),
        block.map_or("the best block".into(), |threads| format!("a block of {threads}")),
        if dynamic_shared == 0 { "no".into() } else { units::bytes(dynamic_shared.into()) + " of" },
    ));
}

/// Writes the table of kernels. `left_out` counts those that passed the filters but were cut off by
/// the limit.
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
    // With signatures, a caption names each kernel and its source, so those columns are left out.
    let mut table = Table::titled(if with_signatures { &columns[1..10] } else { &columns });
    for kernel in &report.kernels {
        let source = paint(FAINT, report.source_label(&kernel.build, &kernel.source));
        if with_signatures {
            add_with_signature(kernel, &source, &mut table);
        } else {
            add_with_name(kernel, names.of_kernel(kernel), source, &mut table);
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
    footnotes(report, page);
}

/// Adds a caption with the kernel's signature, and a row for each target of the kernel and of its
/// twin.
fn add_with_signature(kernel: &Kernel, source: &str, table: &mut Table) {
    table.caption(format!("{}  {source}", signature(kernel)));
    for cells in rows(kernel) {
        table.row(cells);
    }
}

/// Adds a row for each target of the kernel and of its twin. Only the first row shows its name and
/// source.
fn add_with_name(kernel: &Kernel, mut name: String, mut source: String, table: &mut Table) {
    for cells in rows(kernel) {
        table.row([take(&mut name)].into_iter().chain(cells).chain([take(&mut source)]));
    }
}

/// The cells for each target of the kernel, and then those for each target of its twin.
fn rows(kernel: &Kernel) -> Vec<[String; 9]> {
    let mut rows = Vec::from_iter(kernel.targets.iter().map(cells));
    for figures in kernel.twin_figures() {
        let mut cells = cells(figures);
        cells[0] += " guarded";
        rows.push(cells);
    }
    rows
}

/// Explains the marks and terms that appear in the table.
fn footnotes(report: &Report, page: &mut Page) {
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

/// The cells of one row, from the column "target" to "limited by".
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
                paint(CAUTION, format!("≥ {}", units::bytes(least.into())))
            }
            known => size(known),
        },
        size(figures.shared_bytes),
        format!("{}{}", if is_ptx { "≤ " } else { "" }, figures.largest_block),
        count(figures.best_block),
        if figures.is_below(LOW_OCCUPANCY) { paint(CAUTION, occupancy) } else { occupancy },
        shown(figures.occupancy.map(|at| at.limited_by.to_string())),
    ]
}
