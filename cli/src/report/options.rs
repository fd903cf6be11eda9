//! The command line of `report`.

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueEnum, value_parser};
use std::path::PathBuf;
use warpsmith_arch::{Code, Dialect, Limits, parse_target_list};

#[derive(Args)]
pub struct Options {
    /// .cu files, or folders of them; without any, the current crate
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The targets to compile for, such as "80;90", in place of WARPSMITH_ARCHS
    #[arg(long, value_name = "LIST", value_parser = target_list)]
    pub archs: Option<String>,
    /// Arguments for nvcc if there are files, or else for `cargo check`
    #[arg(last = true, value_name = "ARGUMENT")]
    pub forwarded: Vec<String>,

    #[command(flatten)]
    pub for_crate: CrateOptions,
    #[command(flatten)]
    pub for_files: FileOptions,
    #[command(flatten)]
    pub launch: Launch,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub view: View,

    /// Write the selected kernels to a file, to serve as a baseline
    #[arg(long, value_name = "PATH", help_heading = "Baselines")]
    pub save: Option<PathBuf>,
    /// Exit with 1 if a kernel spills more, or has less occupancy, than in this saved report
    #[arg(long, value_name = "PATH", help_heading = "Baselines")]
    pub baseline: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "For a crate")]
pub struct CrateOptions {
    /// The package to check
    #[arg(short, long, value_name = "NAME", conflicts_with = "files")]
    pub package: Vec<String>,
    /// The features to turn on
    #[arg(short = 'F', long, value_name = "LIST", conflicts_with = "files")]
    pub features: Vec<String>,
    /// The crate's Cargo.toml
    #[arg(long, value_name = "PATH", conflicts_with = "files")]
    pub manifest_path: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "For files")]
pub struct FileOptions {
    /// A folder in which to look for headers
    #[arg(short = 'I', long, value_name = "FOLDER", requires = "files")]
    pub include: Vec<PathBuf>,
    /// A macro to define
    #[arg(short = 'D', long, value_name = "NAME[=VALUE]", requires = "files")]
    pub define: Vec<String>,
    /// A kernel template to instantiate, such as "reduce<float, 256>"
    #[arg(long, value_name = "INSTANCE", requires = "files")]
    pub instantiate: Vec<String>,
    /// Link the files' device code, so that they can call each other
    #[arg(long, requires = "files")]
    pub device_link: bool,
    /// Show which kernels can be guarded, and what that costs them
    #[arg(long, requires = "files")]
    pub guarded: bool,
}

/// The launch that occupancy is worked out for.
#[derive(Args, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[command(next_help_heading = "The launch that occupancy is for")]
pub struct Launch {
    /// Threads per block [default: each kernel's best]
    #[arg(long, value_name = "THREADS")]
    #[arg(value_parser = value_parser!(u32).range(1..=i64::from(Limits::WIDEST.threads_per_block)))]
    pub block: Option<u32>,
    /// Dynamic shared memory per block
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    pub dynamic_shared: u32,
}

/// Narrows what is shown, saved and compared.
#[derive(Args)]
#[command(next_help_heading = "Selecting kernels")]
pub struct Selection {
    /// By name: all of it, a part, or a glob. For one kernel, there is a chart
    #[arg(short, long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub kernel: Vec<String>,
    /// By source file: all of its path, a part, or a glob
    #[arg(long, value_name = "PATH", value_parser = NonEmptyStringValueParser::new())]
    pub source: Vec<String>,
    /// By target, among those that were built, such as 89 or sm_90a
    #[arg(long, value_name = "TARGET", value_delimiter = ',')]
    pub target: Vec<Code>,
}

/// Changes only what is shown.
#[derive(Args)]
#[command(next_help_heading = "Showing them")]
pub struct View {
    /// Only kernels that spill
    #[arg(long)]
    pub spills: bool,
    /// Only kernels whose occupancy is below this
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    pub below: Option<u32>,
    /// The order; a kernel counts by its worst target
    #[arg(long, value_name = "KEY", default_value = "concern")]
    pub sort: Order,
    /// At most this many kernels [default: 30, and all in JSON]
    #[arg(long, value_name = "COUNT")]
    pub limit: Option<usize>,
    /// Every kernel, image and regression
    #[arg(long, conflicts_with = "limit")]
    pub all: bool,
    /// Full signatures, however many kernels there are
    #[arg(long)]
    pub signatures: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Order {
    /// Most spills, then least occupancy, then most registers
    Concern,
    /// Most first
    Spills,
    /// Least first
    Occupancy,
    /// Most first
    Registers,
    /// Most static shared memory first
    Shared,
    /// Alphabetical
    Name,
    /// By source file, then name
    Source,
}

fn target_list(list: &str) -> Result<String, String> {
    let items: Result<Vec<_>, _> = parse_target_list(list, Dialect::Standard).collect();
    match items.map_err(|bad| bad.to_string())?[..] {
        [] => Err("it names no target; write a list such as 80,90".into()),
        _ => Ok(list.to_owned()),
    }
}

fn percentage(text: &str) -> Result<u32, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
    number.filter(|number| (1..=100).contains(number)).ok_or("write a whole number from 1 to 100")
}
