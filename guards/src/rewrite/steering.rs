//! Steers ptxas's choices for a twin. Nothing here changes what the twin does.
//!
//! ptxas spends spare registers on starting loads early. In a [branchy loop](SpanPlan::is_branchy)
//! it cannot, since it moves no load across a check, and only other warps can hide the waits. A twin
//! with such a loop therefore keeps its original's occupancy, even if it must spill.
//!
//! ptxas also gathers a warp's failed threads before the alarm, which costs each check an instruction
//! for every branch and loop around it. A hint that alarms are rare prevents that, unless there is a
//! barrier. It disturbs ptxas's other choices, so it too is only for a branchy loop.

use crate::analysis::inline::KEPT_CALL;
use crate::plan::SpanPlan;
use crate::subset::function::{Function, Instruction};
use crate::subset::module::Module;
use warpsmith_code::ptx;

/// The first major version of PTX that has the pragma `frequency`.
const FIRST_WITH_FREQUENCY: u32 = 9;

/// Keeps a twin's registers few enough for every block that its original accepts.
#[derive(Clone, Copy)]
pub struct RegisterLimit {
    /// The most registers per thread with which the twin accepts those blocks.
    pub for_blocks: u32,
    /// The most with which it also has its original's occupancy.
    pub for_occupancy: u32,
    /// The GPU's largest block, if the original accepts that. Under such a bound ptxas weighs
    /// occupancy against spills by itself, whereas it tends to use all that a cap allows.
    pub largest_block: Option<u32>,
    /// The user's cap for the whole file.
    pub of_flags: Option<u32>,
}

/// How often ptxas is told that some code runs. A return that is only 200 times as frequent as an
/// alarm has no effect.
#[derive(Clone, Copy)]
pub enum Frequency {
    OfAnAlarm = 1,
    OfAReturn = 1000,
}

#[derive(Clone, Copy, Default)]
pub struct Steering {
    keeps_occupancy: bool,
    has_hints: bool,
}

impl Steering {
    pub fn of(module: &Module, function: &Function, plans: &[SpanPlan]) -> Self {
        let is_branchy = plans.iter().any(|plan| plan.is_branchy);
        let is_a_barrier = |it: &Instruction| matches!(it.stem(), "bar" | "barrier");
        let has_hints = is_branchy
            && module.major_version >= FIRST_WITH_FREQUENCY
            && !function.instructions().any(is_a_barrier);
        // With `device_link`, the original's count of registers leaves out its callees, and a cap
        // also binds the copies that other twins call.
        let has_calls = function.instructions().any(|it| it.opcode == KEPT_CALL);
        Self { keeps_occupancy: is_branchy && !has_calls, has_hints }
    }

    /// The directives for the twin's head: the kernel's own, and one that limits its registers.
    pub fn directives(self, kernel: &Function, limit: Option<RegisterLimit>) -> String {
        let bounds = [".minnctapersm", ".maxntid", ".reqntid"];
        let has_launch_bounds = bounds.iter().any(|it| kernel.directives.contains(it));
        let (Some(limit), false) = (limit, has_launch_bounds) else {
            return kernel.directives.clone();
        };
        let (mut text, mut users_cap) = (String::new(), limit.of_flags);
        for directive in kernel.directives.lines().filter(|line| !line.is_empty()) {
            match directive.strip_prefix(".maxnreg ").and_then(ptx::integer) {
                Some(cap) => users_cap = u32::try_from(cap).ok(),
                None => text += &format!("\n{directive}"),
            }
        }
        text + &match (users_cap, limit.largest_block) {
            (Some(cap), _) => format!("\n.maxnreg {}", cap.min(limit.for_blocks)),
            _ if self.keeps_occupancy => format!("\n.maxnreg {}", limit.for_occupancy),
            (None, Some(threads)) => format!("\n.maxntid {threads}"),
            (None, None) => format!("\n.maxnreg {}", limit.for_blocks),
        }
    }

    /// The line that says how often the code after it runs. It is empty for a twin without hints.
    pub fn hint(self, frequency: Frequency) -> String {
        if self.has_hints {
            format!("\t.pragma \"frequency {}\";\n", frequency as u32)
        } else {
            String::new()
        }
    }
}
