//! The `profile` command runs the user's programs under Nsight Compute, and says for each kernel how
//! near it comes to the GPU's peak, and what limits it.

mod figures;
mod limit;
mod log;
mod model;
mod sampling;
mod unit;
mod view;

use crate::gpu_tool::{self, Remedy, Request, Start, Tool};
use crate::output::{self, Answer, Format, Verdict};
use crate::patterns::keep_matching;
use crate::user_command::Wrapper;
use cargo_warpsmith::error::{Error, Result};
use clap::builder::NonEmptyStringValueParser;
use model::{Kernel, Profile};
use sampling::Sampling;
use std::collections::BTreeSet;

const WRAPPER: Wrapper = Wrapper {
    name: "profile",
    options: &["--kernel", "-k", "--limit", "--every-launch", "--pass", "--json"],
    folder_with_lines: None,
};

const TOOL: Tool = Tool {
    title: "Nsight Compute",
    program: "ncu",
    elsewhere: &[
        "/opt/nvidia/nsight-compute/*/ncu",
        "/usr/local/NVIDIA-Nsight-Compute*/ncu",
        "C:/Program Files/NVIDIA Corporation/Nsight Compute */target/windows-*-x64/ncu.exe",
    ],
    how_to_install: "it comes with NVIDIA's full CUDA toolkit; without root, install \
        `nsight-compute` from conda-forge",
    remedies: &[
        Remedy {
            sign: "ERR_NVGPUCTRPERM",
            help: &[
                "the driver lets only administrators read the counters. On Linux, put `options \
                 nvidia NVreg_RestrictProfilingToAdminUsers=0` in a file \
                 /etc/modprobe.d/nvidia-profiling.conf and reboot, or run the built program as \
                 root with `profile --exec`",
                "a container needs `--cap-add SYS_ADMIN`. On Windows and WSL, allow all users in \
                 NVIDIA Control Panel > Developer > Manage GPU Performance Counters",
                "`warpsmith::tune` gives times and the share of peak bandwidth with no counters",
            ],
        },
        Remedy {
            sign: "resource was unavailable",
            help: &["another program has the counters; stop it, or run `dcgmi profile --pause`"],
        },
        Remedy {
            sign: "LaunchFailed",
            help: &["a kernel faulted; `cargo warpsmith sanitize` finds its line"],
        },
        Remedy {
            sign: "not compatible",
            help: &["use the Nsight Compute of a CUDA release that is no newer than the driver"],
        },
        Remedy {
            sign: "Failed to initialize the profiler",
            help: &["some sandboxes, such as gVisor, hide the counters; run it outside them"],
        },
    ],
};

const DEFAULTS: [&str; 4] = [
    // The tool would otherwise lock the GPU's clocks, for all its users, below their usual speed.
    "--clock-control=none",
    "--cache-control=all",
    "--target-processes=all",
    "--config-file=off",
];

/// The number of kernels that the text shows unless the user asks for another.
const SHOWN: usize = 10;
/// The number of measured launches in child processes above which the user has had to wait long.
const SLOW_IN_CHILDREN: usize = 20;

#[derive(clap::Args)]
#[command(
    after_help = "Options go before the command, as in: cargo warpsmith profile -k gemm run\n\
    The exit code is the command's own, or 1 if it launched no kernel, or 2 if the tool failed."
)]
pub struct Options {
    /// Show only these kernels, by name, substring or glob
    #[arg(short, long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    kernel: Vec<String>,
    /// Show only the N kernels that take the most time [default: 10, and all in JSON]
    #[arg(long, value_name = "N", conflicts_with = "all")]
    limit: Option<usize>,
    /// Show all kernels
    #[arg(long)]
    all: bool,
    /// Measure every launch and not a sample, at a tenth of a second or more for each
    #[arg(long)]
    every_launch: bool,
    #[command(flatten)]
    shared: gpu_tool::ToolOptions,
}

pub fn run(options: &Options, format: Format) -> Result<Answer> {
    let sampling = if options.every_launch { Sampling::EveryLaunch } else { Sampling::Sparse };
    let required = [log::options(), sampling.options()].concat();
    // While any process under the tool has not used CUDA, such as a parent that only waits, each
    // launch takes 0.1 s. That holds even for the launches that the tool skips.
    let start = Start::InPlace;
    let request = Request { wrapper: &WRAPPER, tool: &TOOL, start, required, defaults: &DEFAULTS };
    if !options.every_launch
        && let Some(option) = options.shared.pass.iter().find(|option| !request.has_default(option))
    {
        let cause = format!("`{option}` may skip launches, which would spoil the sample");
        return Err(Error::new(cause).help("add --every-launch"));
    }
    let mut outcome = gpu_tool::run(&options.shared, &request, format)?;

    let (mut programs, mut in_children) = (Vec::new(), 0);
    for run in &mut outcome.runs {
        let log = log::read(&run.log)?;
        run.tool_errors = log.errors;
        if let Some(own) = run.process {
            in_children += log.launches.iter().filter(|launch| launch.process != own).count();
        }
        programs.push(log.launches);
    }
    if in_children > SLOW_IN_CHILDREN {
        output::note(
            "Nsight Compute takes 0.1 s for every launch of a child process, even one that it \
             skips; to save that time, profile the child itself, or end a runner script with `exec`",
        );
    }
    let mut kernels = model::kernels(&programs, sampling);
    let code = outcome.conclude(&TOOL, kernels.is_empty().then_some("no kernel was launched"));

    let headline = view::headline(&kernels);
    select(&mut kernels, &options.kernel);
    if format == Format::Json {
        kernels.truncate(options.limit.unwrap_or(usize::MAX));
    }
    let profile = Profile::new(outcome.exit_code, kernels);
    let shown = if options.all { usize::MAX } else { options.limit.unwrap_or(SHOWN) };
    let draw = |page: &mut _| view::draw(&headline, &profile.kernels, shown, page);
    Ok(format.answer(Verdict::Yes, &profile, draw)?.with_code(code))
}

/// Keeps the kernels that the patterns match. If one matches nothing, all are kept, since an error
/// would throw away a run that may have taken long.
fn select(kernels: &mut Vec<Kernel>, patterns: &[String]) {
    let all: Vec<&Kernel> = kernels.iter().collect();
    match keep_matching(all, "--kernel", patterns, |kernel| vec![&kernel.name, &kernel.symbol]) {
        Ok(chosen) => {
            let symbols: BTreeSet<_> = chosen.iter().map(|kernel| kernel.symbol.clone()).collect();
            kernels.retain(|kernel| symbols.contains(&kernel.symbol));
        }
        Err(cause) if !kernels.is_empty() => output::warn(cause),
        Err(_) => {}
    }
}
