//! Steers ptxas's choices for a twin. Nothing here changes what the twin does.
//!
//! ptxas spends spare registers on starting loads early. In a [branchy loop](SpanPlan::is_branchy)
//! it cannot, since it moves no load across a check, and only other warps can hide the waits. A twin
//! with such a loop therefore keeps its original's occupancy, even if it must spill.
//!
//! ptxas also gathers a warp's failed threads before the alarm, which costs each check an instruction
//! for every branch and loop around it. A hint that alarms are rare prevents that, unless there is a
//! barrier. It disturbs ptxas's other choices, so it too is only for a branchy loop.

use crate::plan::SpanPlan;
use crate::subset::function::{Function, Instruction};
use crate::subset::module::Module;

/// The first major version of PTX that has the pragma `frequency`.
const FIRST_WITH_FREQUENCY: u32 = 9;

/// Keeps a twin's registers few enough for every block that its original accepts.
#[derive(Clone, Copy)]
pub struct RegisterLimit {
    /// The most registers per thread with which the twin has its original's occupancy.
    pub for_occupancy: u32,
    /// The GPU's largest block, if the original accepts that. Under such a bound ptxas weighs
    /// occupancy against spills by itself, whereas it tends to use all of `for_occupancy`.
    pub largest_block: Option<u32>,
}

/// How often ptxas is told that some code runs. It ignores a ratio of 200 between the two.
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
        Self { keeps_occupancy: is_branchy, has_hints }
    }

    /// The directive for a limit. It is empty if the kernel's own directives limit its registers.
    pub fn directive(self, kernel: &Function, limit: Option<RegisterLimit>) -> String {
        let limiting = [".maxnreg", ".minnctapersm", ".maxntid", ".reqntid"];
        match limit {
            _ if limiting.iter().any(|it| kernel.directives.contains(it)) => String::new(),
            Some(RegisterLimit { largest_block: Some(threads), .. }) if !self.keeps_occupancy => {
                format!(".maxntid {threads}\n")
            }
            Some(RegisterLimit { for_occupancy, .. }) => format!(".maxnreg {for_occupancy}\n"),
            None => String::new(),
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
