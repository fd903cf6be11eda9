//! Reads Nsight Compute's log. It has the tool's messages, each on a line that starts with `==`, and
//! then a table in CSV with a row for each launch and a column for each metric.

use super::figures::Figures;
use super::unit::Unit;
use cargo_warpsmith::error::{Error, Result};
use std::collections::{BTreeMap, HashMap};

const DURATION: &str = "gpu__time_duration.sum";
const BYTES: &str = "dram__bytes.sum";
const BUSIEST_ATOMICS: &str = "lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed";
const OCCUPANCY: &str = "sm__warps_active.avg.pct_of_peak_sustained_active";
const BUSY_SMS: &str = "sm__cycles_active.avg.pct_of_peak_sustained_elapsed";
/// The cycles that a warp spends on an average instruction, and those of them for which it waits.
const CYCLES: &str = "smsp__average_warp_latency_per_inst_issued.ratio";
const FOR_MEMORY: &str = "smsp__average_warps_issue_stalled_long_scoreboard_per_issue_active.ratio";
const AT_BARRIERS: &str = "smsp__average_warps_issue_stalled_barrier_per_issue_active.ratio";
/// The tool writes these columns without being asked.
const BLOCKS: &str = "launch__grid_size";
const GPU: &str = "device__attribute_display_name";
const SMS: &str = "device__attribute_multiprocessor_count";

/// The options that make the tool write what [`read`] reads.
pub fn options() -> Vec<String> {
    let others =
        [DURATION, BYTES, BUSIEST_ATOMICS, OCCUPANCY, BUSY_SMS, CYCLES, FOR_MEMORY, AT_BARRIERS];
    let metrics: Vec<String> =
        Unit::all().flat_map(Unit::metrics).chain(others.map(String::from)).collect();
    let layout = ["--csv", "--page=raw", "--print-units=base", "--print-kernel-base=mangled"];
    let mut options = layout.map(String::from).to_vec();
    options.push(format!("--metrics={}", metrics.join(",")));
    options
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Gpu {
    pub name: String,
    pub sms: u32,
}

pub struct Launch {
    pub process: u32,
    pub symbol: String,
    pub gpu: Gpu,
    pub figures: Figures,
}

#[derive(Default)]
pub struct Log {
    pub launches: Vec<Launch>,
    /// The tool's errors, one on each line.
    pub errors: String,
}

pub fn read(text: &str) -> Result<Log> {
    let (mut log, mut table) = (Log::default(), String::new());
    for line in text.lines() {
        if let Some(error) = line.strip_prefix("==ERROR== ") {
            // This line follows each error that made the tool end the program.
            if !error.starts_with("The application returned an error code") {
                log.errors += &format!("{error}\n");
            }
        } else if line.starts_with('"') {
            table += &format!("{line}\n");
        }
    }
    for row in csv::Reader::from_reader(table.as_bytes()).deserialize() {
        let row = Row(row.map_err(unreadable)?);
        // The first row has the units. A launch that faulted has a row, but no time.
        if !row.text("ID")?.is_empty()
            && let Some(nanoseconds) = row.number(DURATION)?
            && nanoseconds > 0.0
        {
            log.launches.push(row.launch(nanoseconds)?);
        }
    }
    Ok(log)
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot read what Nsight Compute wrote: {cause}"))
        .help("try another version of it; 2025.3 is known to work")
}

struct Row(HashMap<String, String>);

impl Row {
    fn launch(&self, nanoseconds: f64) -> Result<Launch> {
        let mut shares_of_peak = BTreeMap::new();
        for unit in Unit::all() {
            for metric in unit.metrics() {
                if let Some(percent) = self.number(&metric)? {
                    let share: &mut f64 = shares_of_peak.entry(unit).or_default();
                    *share = share.max(percent / 100.0);
                }
            }
        }
        let cycles = self.required(CYCLES)?.max(1.0);
        let figures = Figures {
            nanoseconds,
            shares_of_peak,
            busiest_atomics: self.number(BUSIEST_ATOMICS)?.unwrap_or(0.0) / 100.0,
            device_memory_bytes_per_second: self.number(BYTES)?.unwrap_or(0.0) / nanoseconds * 1e9,
            occupancy: self.required(OCCUPANCY)? / 100.0,
            busy_sms: self.required(BUSY_SMS)? / 100.0,
            // The two counts may come from different replays, which differ a little.
            waiting_for_memory: (self.required(FOR_MEMORY)? / cycles).min(1.0),
            waiting_at_barriers: (self.required(AT_BARRIERS)? / cycles).min(1.0),
            blocks: self.required(BLOCKS)?,
        };
        Ok(Launch {
            process: self.required("Process ID")? as u32,
            symbol: self.text("Kernel Name")?.to_owned(),
            gpu: Gpu { name: self.text(GPU)?.to_owned(), sms: self.required(SMS)? as u32 },
            figures,
        })
    }

    fn text(&self, column: &str) -> Result<&str> {
        self.0.get(column).map(String::as_str).ok_or_else(|| unreadable(format!("no {column}")))
    }

    fn required(&self, metric: &str) -> Result<f64> {
        self.number(metric)?.ok_or_else(|| unreadable(format!("no value of {metric}")))
    }

    /// Returns `None` if the GPU lacks the metric, or the tool could not measure it.
    fn number(&self, metric: &str) -> Result<Option<f64>> {
        let text = self.0.get(metric).map_or("", String::as_str);
        if ["", "n/a", "nan", "-nan"].contains(&text) {
            return Ok(None);
        }
        // Commas set thousands apart. A decimal comma has two digits after it, and is refused.
        let whole = text.split('.').next().unwrap_or(text);
        let is_grouped = whole.split(',').skip(1).all(|group| group.len() == 3);
        match text.replace(',', "").parse::<f64>() {
            Ok(number) if number.is_finite() && is_grouped => Ok(Some(number)),
            _ => Err(unreadable(format!("{metric} is `{text}`"))),
        }
    }
}
