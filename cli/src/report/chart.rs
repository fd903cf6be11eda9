//! Occupancy against block size.

use super::figures::Figures;
use super::model::Kernel;
use crate::output::{FAINT, GOOD, Page, paint};
use crate::units;
use warpsmith_arch::Limits;

const ROWS: u32 = 8;
const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// One bar for each number of warps in a block.
const BARS: u32 = Limits::WIDEST.threads_per_block / Limits::WARP_SIZE;
const BAR_WIDTH: usize = 2;
const BARS_PER_LABEL: u32 = 4;

/// Targets whose bars are the same share a chart.
pub fn draw(kernel: &Kernel, page: &mut Page) {
    let mut groups: Vec<Vec<&Figures>> = Vec::new();
    for figures in kernel.targets.iter().filter(|figures| !figures.by_block.is_empty()) {
        match groups.iter_mut().find(|group| group[0].by_block == figures.by_block) {
            Some(group) => group.push(figures),
            None => groups.push(vec![figures]),
        }
    }
    for group in groups {
        let targets = units::listed(group.iter().map(|figures| figures.target));
        page.heading(format!("Occupancy by block size on {targets}"));
        draw_bars(group[0], page);
    }
}

fn draw_bars(figures: &Figures, page: &mut Page) {
    let bar_of = |block: u32| block.div_ceil(Limits::WARP_SIZE);
    for row in (1..=ROWS).rev() {
        let cell = |bar| {
            let Some(point) = figures.by_block.iter().find(|point| bar_of(point.block) == bar)
            else {
                return " ".repeat(BAR_WIDTH);
            };
            let height = (point.warps * ROWS * 8).div_ceil(point.max_warps);
            let glyph = EIGHTHS[height.saturating_sub((row - 1) * 8).min(8) as usize];
            let is_best = glyph != ' ' && Some(point.block) == figures.best_block;
            let glyph = if is_best { paint(GOOD, glyph) } else { glyph.to_string() };
            glyph + &" ".repeat(BAR_WIDTH - 1)
        };
        let label = if row % 2 == 0 { format!("{}%", row * 100 / ROWS) } else { String::new() };
        page.line(format!("  {label:>4} │{}", (1..=BARS).map(cell).collect::<String>()));
    }
    page.line(format!("       └{}", "─".repeat(BARS as usize * BAR_WIDTH)));
    let label_width = BARS_PER_LABEL as usize * BAR_WIDTH;
    let labels = (1..=BARS / BARS_PER_LABEL)
        .map(|label| format!("{:>label_width$}", label * BARS_PER_LABEL * Limits::WARP_SIZE));
    page.line(format!("        {}", labels.collect::<String>()));

    let most = figures.by_block.iter().map(|point| point.warps).max();
    let peaks: Vec<_> = figures.by_block.iter().filter(|point| Some(point.warps) == most).collect();
    if let Some(peak) = peaks.first() {
        let sizes = units::listed(peaks.iter().map(|point| point.block));
        let summary = format!("{} at {sizes} threads", units::percent(peak.fraction));
        page.line(format!("  {} {summary}", paint(FAINT, "peak:")));
    }
}
