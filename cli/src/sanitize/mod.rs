//! The `sanitize` command runs the user's programs under compute-sanitizer. It lists each distinct
//! finding once, with its CUDA line and its launch in Rust, and fails if there is any.

mod finding;
mod frames;
mod log;

use crate::gpu_tool::{self, Remedy, Request, Start, Tool};
use crate::output::{self, Answer, Format, GOOD, Page, Verdict, paint};
use crate::units::counted;
use crate::user_command::Wrapper;
use cargo_warpsmith::error::Result;
use finding::{Distinct, Finding};
use serde::Serialize;

const WRAPPER: Wrapper = Wrapper {
    name: "sanitize",
    options: &["--tool", "--pass", "--json"],
    folder_with_lines: Some("sanitized"),
};

const TOOL: Tool = Tool {
    title: "compute-sanitizer",
    program: "compute-sanitizer",
    elsewhere: &[],
    how_to_install: "`cargo warpsmith toolkit install --with tools` installs it without root",
    remedies: &[
        Remedy {
            sign: "Device not supported",
            help: &[
                "the tool must be of a CUDA release that knows this GPU, and it does not work in \
                 some sandboxes and virtual GPUs",
                "`cargo warpsmith emulate` checks kernels with no GPU",
            ],
        },
        Remedy {
            sign: "WDDM",
            help: &["on Windows and WSL, run the toolkit's EnableDebuggerInterface.bat as an \
                administrator"],
        },
        Remedy {
            sign: "Internal Sanitizer Error",
            help: &["if the tool ran out of memory, add --pass=--force-synchronization-limit=1"],
        },
    ],
};

const DEFAULTS: [&str; 7] = [
    // A failed call returns its error to the program, which may well expect it.
    "--report-api-errors=no",
    "--target-processes=all",
    // A test program need not use the GPU, or may do so only after a long time.
    "--require-cuda-init=no",
    "--launch-timeout=0",
    // nextest starts a tool for each processor, and each takes a port.
    "--max-connections=512",
    // Each thread makes a report of its own, so the first fault reaches the tool's limit of 100.
    "--print-limit=2000",
    // Without a gap after each buffer, an overrun lands in the next one and is not reported.
    "--padding=256",
];

#[derive(Clone, Copy, clap::ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
enum Check {
    /// Accesses that are out of bounds or misaligned
    #[value(alias = "memcheck")]
    Memory,
    /// Data races on shared memory
    #[value(alias = "racecheck")]
    Race,
    /// Reads of device memory that nothing has written
    #[value(alias = "initcheck")]
    Init,
    /// Wrong uses of barriers and warp masks
    #[value(alias = "synccheck")]
    Sync,
}

impl Check {
    /// compute-sanitizer's own name for it.
    fn tool(self) -> &'static str {
        match self {
            Self::Memory => "memcheck",
            Self::Race => "racecheck",
            Self::Init => "initcheck",
            Self::Sync => "synccheck",
        }
    }
}

#[derive(clap::Args)]
#[command(
    after_help = "Options go before the command, as in: cargo warpsmith sanitize --tool race test\n\
    The exit code is the command's own, or 1 if it succeeded although there is a finding or nothing \
    was checked, or 2 if the tool failed."
)]
pub struct Options {
    /// What to look for
    #[arg(long, value_enum, default_value = "memory")]
    tool: Check,
    #[command(flatten)]
    shared: gpu_tool::ToolOptions,
}

/// What `--json` prints. A field may be added, but any other change needs a new version.
#[derive(Serialize)]
struct Report {
    format: &'static str,
    version: u64,
    tool: Check,
    /// The exit code of the user's command.
    exit_code: u8,
    /// The number of programs that used the GPU, and that the tool checked to their end.
    checked_programs: usize,
    findings: Vec<Finding>,
    /// The reports beyond the tool's limit, which may hold other findings.
    unlisted_reports: u64,
}

pub fn run(options: &Options, format: Format) -> Result<Answer> {
    let mut required = log::OPTIONS.map(String::from).to_vec();
    required.push(format!("--tool={}", options.tool.tool()));
    // The tool exits with 0 if a program fails before its first call of CUDA.
    let start = Start::AsChild;
    let request = Request { wrapper: &WRAPPER, tool: &TOOL, start, required, defaults: &DEFAULTS };
    let mut outcome = gpu_tool::run(&options.shared, &request, format)?;

    let (mut distinct, mut checked_programs, mut unlisted_reports) = (Distinct::default(), 0, 0);
    for run in &mut outcome.runs {
        let log = log::read(&run.log, outcome.root.as_deref(), |text| TOOL.remedy(text).is_some());
        checked_programs += usize::from(log.was_checked && log.errors.is_empty());
        unlisted_reports += log.unlisted;
        run.tool_errors = log.errors;
        for finding in log.findings {
            distinct.add(finding, &run.program);
        }
    }
    let findings = distinct.findings;
    let is_empty = checked_programs == 0 && findings.is_empty();
    let why_empty = is_empty.then_some("no program used the GPU, so nothing was checked");
    let code = outcome.conclude(&TOOL, why_empty).max(u8::from(!findings.is_empty()));
    if findings.iter().flat_map(|finding| &finding.places).any(|place| place.source.is_none()) {
        output::note(
            "some kernels have no line information; take a program for --exec from \
             `cargo warpsmith sanitize build`, and compile other kernels with -lineinfo",
        );
    }

    let report = Report {
        format: "warpsmith-sanitize",
        version: 1,
        tool: options.tool,
        exit_code: outcome.exit_code,
        checked_programs,
        findings,
        unlisted_reports,
    };
    let write = |page: &mut _| report.write_to(page, outcome.runs.len() > 1);
    Ok(format.answer(Verdict::Yes, &report, write)?.with_code(code))
}

impl Report {
    fn write_to(&self, page: &mut Page, among_several: bool) {
        for finding in &self.findings {
            finding.write_to(page, among_several);
        }
        let tool = format!("compute-sanitizer's {}", self.tool.tool());
        if !self.findings.is_empty() {
            page.gap();
            page.line(format!("{tool} has {}", counted(self.findings.len(), "finding")));
        } else if self.checked_programs > 0 {
            let programs = counted(self.checked_programs, "program");
            page.line(paint(GOOD, format!("{tool} found nothing in {programs} that used the GPU")));
        }
        if self.unlisted_reports > 0 {
            page.line(format!(
                "it left out {}, which may hide other findings; mend these, and run it again",
                counted(self.unlisted_reports as usize, "more report")
            ));
        }
    }
}
