//! What was measured of one launch, or of an average launch of a kernel.

use super::unit::Unit;
use serde::Serialize;
use std::collections::BTreeMap;

/// All shares are fractions, from 0 to 1.
#[derive(Clone, Default, Serialize)]
pub struct Figures {
    pub nanoseconds: f64,
    /// How busy each unit was, as a share of its peak. A unit that the GPU lacks is missing.
    pub shares_of_peak: BTreeMap<Unit, f64>,
    /// How busy with atomics the busiest slice of the L2 cache was. Each address belongs to one.
    pub busiest_atomics: f64,
    pub device_memory_bytes_per_second: f64,
    /// The resident warps of a busy SM, as a share of the most that it can hold.
    pub occupancy: f64,
    /// The share of the time for which an average SM had any warp.
    pub busy_sms: f64,
    /// The shares of a warp's time that it waited for global, local or texture memory, and at
    /// barriers.
    pub waiting_for_memory: f64,
    pub waiting_at_barriers: f64,
    pub blocks: f64,
}

impl Figures {
    /// Averages launches, each of which stands for some number of calls. A long launch counts for
    /// more than a short one, so that the figures describe where the time goes.
    pub fn average(launches: &[(f64, &Self)]) -> Self {
        let calls: f64 = launches.iter().map(|(calls, _)| calls).sum();
        let time: f64 = launches.iter().map(|(calls, launch)| calls * launch.nanoseconds).sum();
        let mut sum = Self { nanoseconds: time / calls, ..Self::default() };
        for (calls, launch) in launches {
            let weight = calls * launch.nanoseconds / time;
            for (unit, share) in &launch.shares_of_peak {
                *sum.shares_of_peak.entry(*unit).or_default() += weight * share;
            }
            sum.busiest_atomics += weight * launch.busiest_atomics;
            sum.device_memory_bytes_per_second += weight * launch.device_memory_bytes_per_second;
            sum.occupancy += weight * launch.occupancy;
            sum.busy_sms += weight * launch.busy_sms;
            sum.waiting_for_memory += weight * launch.waiting_for_memory;
            sum.waiting_at_barriers += weight * launch.waiting_at_barriers;
            sum.blocks += weight * launch.blocks;
        }
        sum.blocks = sum.blocks.round();
        sum
    }

    pub fn memory(&self) -> Load {
        self.busiest(&Unit::MEMORY)
    }

    /// Every instruction must be issued, so issue is often as busy as the busiest kind of arithmetic.
    /// It is the answer only if no one kind makes up most of it.
    pub fn arithmetic(&self) -> Load {
        let kind = self.busiest(&Unit::ARITHMETIC);
        let issue = self.busiest(&[Unit::InstructionIssue]);
        if kind.share >= 0.8 * issue.share { kind } else { issue }
    }

    fn busiest(&self, units: &[Unit]) -> Load {
        let mut busiest = Load { unit: units[0], share: 0.0 };
        for unit in units {
            if let Some(&share) = self.shares_of_peak.get(unit)
                && share > busiest.share
            {
                busiest = Load { unit: *unit, share };
            }
        }
        busiest
    }
}

/// How busy a unit was, as a share of its peak.
#[derive(Clone, Copy, Serialize)]
pub struct Load {
    pub unit: Unit,
    pub share: f64,
}
