//! Draws a profile: three bars and a verdict for each kernel.

use super::figures::Load;
use super::limit::Limit;
use super::model::Kernel;
use super::unit::Unit;
use crate::output::{FAINT, GOOD, Page, STRONG, paint};
use crate::units::{counted, listed, percent};
use anstyle::Style;
use std::collections::BTreeSet;

const BAR_WIDTH: usize = 25;
const ESTIMATE: &str = "~";

/// Sums up the whole run, to which each kernel's share of the time refers.
pub fn headline(kernels: &[Kernel]) -> String {
    let (count, total) = (counted(kernels.len(), "kernel"), total_time(kernels));
    format!("{count} on {}, {total} in all", listed(gpus(kernels)))
}

fn gpus(kernels: &[Kernel]) -> BTreeSet<&str> {
    kernels.iter().map(|kernel| kernel.gpu.name.as_str()).collect()
}

/// Draws the first `most` kernels.
pub fn draw(headline: &str, kernels: &[Kernel], most: usize, page: &mut Page) {
    if kernels.is_empty() {
        return;
    }
    page.line(headline);
    let has_several_gpus = gpus(kernels).len() > 1;
    let (shown, rest) = kernels.split_at(most.min(kernels.len()));
    for kernel in shown {
        let is_overloaded = kernels
            .iter()
            .any(|other| other.name == kernel.name && other.signature != kernel.signature);
        let mut title = paint(STRONG, if is_overloaded { &kernel.signature } else { &kernel.name });
        if kernel.guarded {
            title += " (guarded)";
        }
        if has_several_gpus {
            title += &format!(" on {}", kernel.gpu.name);
        }
        page.gap();
        page.line(format!("{title}  {}", times(kernel)));
        draw_bars(kernel, page);
        page.line(format!("  {}", kernel.verdict));
    }

    if !rest.is_empty() {
        page.gap();
        let share = percent(rest.iter().map(|kernel| kernel.share_of_time).sum());
        let count = counted(rest.len(), "more kernel");
        page.line(format!("{count} took {share} of the time; --all shows every kernel."));
    }
    if headline.contains(ESTIMATE) {
        page.gap();
        page.line(
            "~ marks an estimate from a sample of the calls; --every-launch measures them all.",
        );
    }
}

fn times(kernel: &Kernel) -> String {
    let (least, most) = (kernel.calls.least, kernel.calls.most);
    let mut text = if kernel.is_sampled() {
        format!("{least} to {most} calls ({} measured)", kernel.measured_calls)
    } else {
        counted(kernel.measured_calls, "call")
    };
    if most > 1 {
        text += &format!(", {} each", duration(kernel.average_call.nanoseconds));
    }
    let total = total_time(std::slice::from_ref(kernel));
    format!("{text}, {total}, {} of the time", percent(kernel.share_of_time))
}

fn total_time(kernels: &[Kernel]) -> String {
    let mark = if kernels.iter().any(Kernel::is_sampled) { ESTIMATE } else { "" };
    format!("{mark}{}", duration(kernels.iter().map(|kernel| kernel.total_nanoseconds).sum()))
}

fn duration(nanoseconds: f64) -> String {
    match nanoseconds {
        ..1e6 => format!("{:.1} us", nanoseconds / 1e3),
        1e6..1e9 => format!("{:.2} ms", nanoseconds / 1e6),
        _ => format!("{:.2} s", nanoseconds / 1e9),
    }
}

fn draw_bars(kernel: &Kernel, page: &mut Page) {
    let call = &kernel.average_call;
    let label = |Load { unit, share }| match unit {
        // Among units that are all idle, the busiest is chance.
        _ if share < 0.02 => String::new(),
        Unit::DeviceMemory => {
            format!("{}, {:.0} GB/s", unit.label(), call.device_memory_bytes_per_second / 1e9)
        }
        _ => unit.label().to_owned(),
    };
    for (title, load, limit) in [
        ("memory", kernel.memory, Limit::Memory),
        ("arithmetic", kernel.arithmetic, Limit::Arithmetic),
    ] {
        let style = if kernel.limit == limit { GOOD } else { Style::new() };
        page.line(format!("{}  {}", bar(title, load.share, style), label(load)));
    }
    page.line(bar("occupancy", call.occupancy, Style::new()));
}

fn bar(title: &str, share: f64, style: Style) -> String {
    let filled = ((share * BAR_WIDTH as f64).round() as usize).min(BAR_WIDTH);
    let (full, empty) = ("█".repeat(filled), "░".repeat(BAR_WIDTH - filled));
    format!("  {title:<10}  {}{} {:>4}", paint(style, full), paint(FAINT, empty), percent(share))
}
