//! [`Tuning`] holds the times that `tune` measured, and prints them as a table.

use crate::error::{Error, Result};
use std::fmt::{self, Debug, Display, Write};
use std::time::Duration;

/// The result of [`tune`](crate::tune). At least one candidate has a time.
///
/// `Display` prints it as a table, with each candidate as `Debug` shows it:
///
/// ```text
/// candidate         time  vs best     GB/s  of peak
/// 256           47.42 us     1.00   2830.4      59%
/// 64            81.63 us     1.72   1644.2      34%
/// 2048       refused: block of 2048 threads is over the 1024 that scale allows ...
/// the peak of this GPU's memory is 4814 GB/s
/// ```
#[derive(Clone, Debug)]
pub struct Tuning<C> {
    /// The candidates that ran, sorted from the fastest to the slowest.
    timed: Vec<(C, Duration)>,
    refused: Vec<(C, Error)>,
    bytes: Option<u64>,
    /// The most bytes that the GPU's memory can move in a second, if that is known.
    peak_bandwidth: Option<f64>,
    was_sync_mode: bool,
}

impl<C> Tuning<C> {
    pub(super) fn new(
        results: impl Iterator<Item = (C, Result<Duration>)>,
        peak_bandwidth: Option<f64>,
        was_sync_mode: bool,
    ) -> Self {
        let (mut timed, mut refused) = (Vec::new(), Vec::new());
        for (candidate, result) in results {
            match result {
                Ok(time) => timed.push((candidate, time)),
                Err(why) => refused.push((candidate, why)),
            }
        }
        timed.sort_by_key(|(_, time)| *time);
        Self { timed, refused, bytes: None, peak_bandwidth, was_sync_mode }
    }

    /// Returns the fastest candidate.
    pub fn best(&self) -> &C {
        &self.timed[0].0
    }

    /// Returns the fastest candidate by value, and drops the rest.
    pub fn into_best(mut self) -> C {
        self.timed.swap_remove(0).0
    }

    /// Returns each candidate that ran, with the median time of one run. The fastest comes first.
    pub fn times(&self) -> &[(C, Duration)] {
        &self.timed
    }

    /// Returns each candidate that was refused, with its error, in the order in which they were
    /// given.
    pub fn refused(&self) -> &[(C, Error)] {
        &self.refused
    }

    /// Adds the bandwidth to the table, in GB/s and as a share of this GPU's peak. `bytes` is how
    /// many bytes one run reads and writes. A GB is 10⁹ bytes.
    ///
    /// The peak follows from the memory's clock speed and bus width. There is no share on a GPU
    /// that uses the CPU's memory, such as a Jetson, or on the emulator.
    #[must_use]
    pub fn with_bytes(self, bytes: u64) -> Self {
        Self { bytes: Some(bytes), ..self }
    }

    /// Returns the table as text, with each candidate under the name that `name_of` gives it.
    pub fn table<Name: Display>(&self, name_of: impl Fn(&C) -> Name) -> String {
        let name = |candidate| name_of(candidate).to_string();
        let bandwidth = match (self.bytes, self.peak_bandwidth) {
            (None, _) => "",
            (Some(_), None) => "     GB/s",
            (Some(_), Some(_)) => "     GB/s  of peak",
        };
        let mut rows =
            vec![("candidate".to_owned(), format!("{:>11}  vs best{bandwidth}", "time"))];
        for (candidate, time) in &self.timed {
            rows.push((name(candidate), self.figures(*time)));
        }
        for (candidate, why) in &self.refused {
            rows.push((name(candidate), format!("refused: {why}")));
        }
        let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
        let mut lines: Vec<_> =
            rows.iter().map(|(name, rest)| format!("{name:<width$}  {rest}")).collect();
        if let (Some(bytes), Some(peak)) = (self.bytes, self.peak_bandwidth) {
            let mut line = format!("the peak of this GPU's memory is {:.0} GB/s", peak / 1e9);
            if bytes as f64 > peak * self.timed[0].1.as_secs_f64() {
                line += "; a run can exceed it only if a cache serves some of the bytes";
            }
            lines.push(line);
        }
        if self.was_sync_mode {
            lines.push("WARPSMITH_SYNC is on, so each time includes a wait for the host".into());
        }
        lines.join("\n")
    }

    fn figures(&self, time: Duration) -> String {
        let seconds = time.as_secs_f64();
        let (amount, unit) =
            if seconds < 1e-3 { (seconds * 1e6, "us") } else { (seconds * 1e3, "ms") };
        let ratio = time.div_duration_f64(self.timed[0].1);
        let mut text = format!("{amount:>8.2} {unit}  {ratio:>7.2}");
        if let Some(bytes) = self.bytes {
            let bandwidth = bytes as f64 / seconds;
            let _ = write!(text, "  {:>7.1}", bandwidth / 1e9);
            if let Some(peak) = self.peak_bandwidth {
                let _ = write!(text, "  {:>6.0}%", 100.0 * bandwidth / peak);
            }
        }
        text
    }
}

impl<C: Debug> Display for Tuning<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.table(|candidate| format!("{candidate:?}")))
    }
}
