//! Runs the benchmarks. Each prints medians, and their ratios to a peer that is measured in the
//! same run.

use crate::ports::{self, CANDLE, MISTRAL};
use crate::workspace::{Workspace, executable, gpu, run};
use crate::{check_cost, emulator_speed};
use anyhow::{Context, Result};
use clap::ValueEnum;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use warpsmith_bench::{Samples, compare, timed};

pub const LAUNCHES: &str = "bench-launches";
pub const TUNING: &str = "bench-tuning";

#[derive(clap::Args)]
pub struct Options {
    /// What to measure; by default, all
    cases: Vec<Case>,
    /// Runs of each case
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Builds the kernels of mistralrs-paged-attn, on which nothing was tuned, in place of candle's
    #[arg(long)]
    mistral: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Case {
    /// candle's kernels for one target, cold, beside cudaforge and plain nvcc
    OneTarget,
    /// candle's kernels as PTX, cold and with what the cache saves, beside cudaforge
    Ptx,
    /// candle's kernels as portable fat binaries, cold and cached, beside plain nvcc
    Portable,
    /// Only the cold build of the portable fat binaries
    PortableCold,
    /// Two dozen small files, with and without a struct, beside cudaforge
    Small,
    /// How time and memory grow with ten times the files
    Scale,
    /// How time and memory grow with ten times the kernels, launches or conditionals in one file
    Many,
    /// Edits to a large file, beside plain nvcc
    Edits,
    /// Edits to the host code of candle's static library, and a target added
    Library,
    /// candle's static library for the portable targets, beside plain nvcc; needs many cores
    PortableLibrary,
    /// Files with a struct or a host function, beside files without
    Types,
    /// Compiling the build crate itself, beside cudaforge
    Crate,
    /// What bindings and launches add to `cargo check`
    Check,
    /// A launch, beside the raw driver and cudarc; needs a GPU
    Launch,
    /// The choices of `tune`, beside an exhaustive timing; needs a GPU
    Tuning,
    /// Twins of candle, mistral.rs, dfdx, llama.cpp and tract, beside their originals; needs a GPU
    Guards,
    /// How many kernels of candle, mistral.rs and dfdx are safe to launch, and why others are not
    Safe,
    /// candle's kernels built with guards, beside the same without
    Guarding,
    /// Kernels on the emulator, beside Numba's simulator and scalar Rust
    Emulator,
}

pub fn run_all(workspace: &Workspace, options: &Options) -> Result<()> {
    for case in Case::value_variants() {
        if !options.cases.is_empty() && !options.cases.contains(case) {
            continue;
        }
        match case {
            Case::Crate => compile_the_build_crate(workspace, options.rounds)?,
            Case::Check => check_cost::measure(workspace, options.rounds)?,
            Case::Guards if gpu().is_none() => println!("guards did not run: there is no GPU."),
            Case::Guards => run(&mut Command::new(ports::guards_speed(workspace, "native")?))?,
            Case::Safe => ports::print_safe_shares(workspace)?,
            Case::Launch => run_on_gpu(workspace, LAUNCHES)?,
            Case::Tuning => run_on_gpu(workspace, TUNING)?,
            Case::Emulator => {
                let program = optimised_program(workspace, emulator_speed::PACKAGE)?;
                emulator_speed::measure(workspace, &program, options.rounds)?;
            }
            _ => time_builds(workspace, *case, options)?,
        }
    }
    Ok(())
}

/// Runs the case of `bench-builds` that has the same name.
fn time_builds(workspace: &Workspace, case: Case, options: &Options) -> Result<()> {
    let case = case.to_possible_value().context("each case has a name")?;
    let mut builds = Command::new(builds_program(workspace)?);
    let corpus = if options.mistral {
        MISTRAL.sources(workspace)?.join("cuda")
    } else {
        CANDLE.sources(workspace)?
    };
    builds.arg(case.get_name()).arg(corpus).arg(options.rounds.to_string());
    run(builds.env("NVCC", &workspace.nvcc))
}

fn run_on_gpu(workspace: &Workspace, package: &str) -> Result<()> {
    if gpu().is_some() {
        return run(&mut Command::new(optimised_program(workspace, package)?));
    }
    println!("{package} did not run: there is no GPU. `cargo xtask gpu-bundle --bench` packs it.");
    Ok(())
}

/// Builds `bench-builds`. It is not optimised, because build scripts are not.
pub fn builds_program(workspace: &Workspace) -> Result<PathBuf> {
    executable(
        workspace.cargo().args(["build", "--quiet", "--package", "bench-builds"]),
        "bench-builds",
    )
}

pub fn optimised_program(workspace: &Workspace, package: &str) -> Result<PathBuf> {
    let mut cargo = workspace.cargo();
    // The program may be packed for another machine, so it is not built for this one's GPU alone.
    cargo.env("CUDA_COMPUTE_CAP", "portable");
    executable(cargo.args(["build", "--quiet", "--release", "--package", package]), package)
}

fn compile_the_build_crate(workspace: &Workspace, rounds: u32) -> Result<()> {
    let warpsmith = format!("warpsmith-build.path = {:?}", workspace.root.join("build-support"));
    let mut ours = Samples::default();
    let mut theirs = Samples::default();
    for _ in 0..rounds {
        ours.push(time_build_dependency(workspace, "with-warpsmith", &warpsmith)?);
        theirs.push(time_build_dependency(workspace, "with-cudaforge", "cudaforge = \"=0.1.6\"")?);
    }
    compare("Compiling the build crate, cold", &ours, "cudaforge", &theirs);
    Ok(())
}

/// Times a cold build of an empty crate that has one build dependency.
fn time_build_dependency(workspace: &Workspace, name: &str, dependency: &str) -> Result<f64> {
    let folder = workspace.scratch_crate(name, &format!("[build-dependencies]\n{dependency}"))?;
    fs::write(folder.join("build.rs"), "fn main() {}")?;
    run(workspace.cargo_in(&folder).args(["fetch", "--quiet"]))?;
    let target = folder.join("target");
    let _ = fs::remove_dir_all(&target);
    let mut cargo = workspace.cargo_in(&folder);
    cargo.args(["build", "--quiet", "--target-dir"]).arg(target);
    // Cargo neither lints a registry's crate nor compiles it incrementally. A path dependency must
    // be treated alike for a fair comparison.
    timed(cargo.env("CARGO_INCREMENTAL", "0").env("RUSTFLAGS", "--cap-lints=allow"))
}
