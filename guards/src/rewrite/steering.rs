//! Steers ptxas's choices for a twin. Nothing here changes what the twin does.
//!
//! ptxas spends spare registers on starting loads early. In a [branchy loop](SpanPlan::is_branchy)
//! it cannot, since it moves no load across a check, and only other warps can hide the waits. A twin
//! with such a loop therefore keeps its original's occupancy, even if it must spill.
//!
//! [`SpanPlan::is_branchy`]: crate::plan::SpanPlan::is_branchy

use super::writer::{Writer, emit};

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

/// How often the end of a thread is reached, as ptxas is told. Only the ratio matters, and ptxas
/// ignores one of 200.
#[derive(Clone, Copy)]
pub enum Frequency {
    OfAnAlarm = 1,
    OfAReturn = 1000,
}

impl Writer<'_, '_> {
    /// The directive for a limit. It is empty if the kernel's own directives limit its registers.
    pub fn directive_for(&self, limit: Option<RegisterLimit>) -> String {
        let own = &self.analysis.function.directives;
        let limiting = [".maxnreg", ".minnctapersm", ".maxntid", ".reqntid"];
        match limit {
            _ if limiting.iter().any(|directive| own.contains(directive)) => String::new(),
            Some(RegisterLimit { largest_block: Some(threads), .. })
                if !self.has_a_branchy_loop =>
            {
                format!(".maxntid {threads}\n")
            }
            Some(RegisterLimit { for_occupancy, .. }) => format!(".maxnreg {for_occupancy}\n"),
            None => String::new(),
        }
    }

    /// Tells ptxas how often the code that follows runs. ptxas would otherwise gather a warp's
    /// failed threads before the alarm, which costs each check an instruction for every branch and
    /// loop around it. Without a branchy loop, the hint disturbs other choices more than it saves.
    pub fn hint_at(&mut self, frequency: Frequency) {
        if self.has_a_branchy_loop && self.module.major_version >= FIRST_WITH_FREQUENCY {
            emit!(self, ".pragma \"frequency {}\"", frequency as u32);
        }
    }
}
