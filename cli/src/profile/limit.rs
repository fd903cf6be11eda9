//! Decides what limits a kernel, and says it in one sentence.

use super::figures::{Figures, Load};
use super::unit::Unit;
use crate::units::{counted, percent};
use serde::Serialize;

/// A unit that is at least this busy is the limit. Nsight Compute's own rules blame latency below
/// the same share.
const BUSY: f64 = 0.6;
/// A unit that is at least this busy leaves little to gain without doing less work.
const NEAR_PEAK: f64 = 0.8;
/// A kernel that does nothing takes 2 to 3 µs, so most of a shorter time than this is no work.
const SHORT_NANOSECONDS: f64 = 5000.0;
/// The share of a warp's time above which one cause of waiting is named.
const MAIN_WAIT: f64 = 0.4;
/// Atomics on one address follow each other, which keeps their slice of an H200's L2 cache only 33%
/// busy. So this much is near the limit, if the other slices have far less to do.
const CONTENDED: f64 = 0.2;

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Memory,
    Arithmetic,
    LaunchCost,
    ContendedAtomics,
    SmallGrid,
    UnevenBlocks,
    MemoryLatency,
    Barriers,
    Latency,
}

impl Limit {
    /// Finds the limit on a GPU that has `sms` SMs.
    pub fn of(figures: &Figures, sms: u32) -> Self {
        let (memory, arithmetic) = (figures.memory().share, figures.arithmetic().share);
        let busiest = memory.max(arithmetic);
        // The share of the SMs that get a block. The idle ones are the limit if they are the most,
        // or if the others work hard.
        let reached = figures.blocks / f64::from(sms);
        let atomics = figures.shares_of_peak.get(&Unit::Atomics).copied().unwrap_or(0.0);
        if busiest >= BUSY {
            if memory >= arithmetic { Self::Memory } else { Self::Arithmetic }
        } else if figures.nanoseconds < SHORT_NANOSECONDS {
            Self::LaunchCost
        } else if figures.busiest_atomics >= CONTENDED.max(4.0 * atomics) {
            Self::ContendedAtomics
        } else if reached < 0.5 || busiest >= BUSY * reached {
            Self::SmallGrid
        } else if figures.busy_sms < 0.5 * reached.min(1.0) {
            Self::UnevenBlocks
        } else if figures.waiting_for_memory >= figures.waiting_at_barriers.max(MAIN_WAIT) {
            Self::MemoryLatency
        } else if figures.waiting_at_barriers >= MAIN_WAIT {
            Self::Barriers
        } else {
            Self::Latency
        }
    }

    pub fn sentence(self, figures: &Figures, sms: u32) -> String {
        let busy = |Load { unit, share }| {
            let verb = if share >= NEAR_PEAK { "Limited" } else { "Limited mainly" };
            format!("{verb} by {}, at {} of the peak.", unit.as_limit(), percent(share))
        };
        let too_few =
            if figures.occupancy < 0.5 { ", and too few are resident to hide it" } else { "" };
        match self {
            Self::Memory => busy(figures.memory()),
            Self::Arithmetic => busy(figures.arithmetic()),
            Self::LaunchCost => {
                "Limited by the cost of a launch: each has too little work to keep the GPU busy."
                    .into()
            }
            Self::ContendedAtomics => {
                "Limited by atomic operations on a few addresses, for which the threads take turns."
                    .into()
            }
            Self::SmallGrid => format!(
                "Limited by its small grid: {} cannot keep {sms} SMs busy.",
                counted(figures.blocks as usize, "block")
            ),
            Self::UnevenBlocks => format!(
                "Limited by its slowest blocks: the SMs have no work for {} of the time.",
                percent(1.0 - figures.busy_sms)
            ),
            Self::MemoryLatency => format!(
                "Limited by memory latency: warps wait for loads {} of the time{too_few}.",
                percent(figures.waiting_for_memory)
            ),
            Self::Barriers => format!(
                "Limited by barriers: warps wait for the rest of their block {} of the time.",
                percent(figures.waiting_at_barriers)
            ),
            Self::Latency => {
                format!("Limited by latency: warps wait for their earlier instructions{too_few}.")
            }
        }
    }
}
