//! The benchmarks. Each prints medians, and ratios to a peer that ran in the same go.

use crate::check_cost;
use crate::ports::{CANDLE, GUARDED_CANDLE, MISTRAL};
use crate::workspace::{Workspace, executable, gpu, run};
use anyhow::{Context, Result};
use clap::ValueEnum;
use std::path::PathBuf;
use std::{fs, process::Command};
use warpsmith_bench::{Samples, compare, timed};

pub const LAUNCHES: &str = "bench-launches";
pub const TUNING: &str = "bench-tuning";

#[derive(clap::Args)]
pub struct Options {
    /// What to measure; by default, all
    parts: Vec<Part>,
    /// Runs of each case
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Builds the kernels of mistralrs-paged-attn, on which nothing was tuned, in place of candle's
    #[arg(long)]
    mistral: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// candle's kernels for one target, cold, beside cudaforge and plain nvcc
    OneTarget,
    /// The same as PTX, with what the cache saves
    Ptx,
    /// The same as portable fat binaries, beside plain nvcc
    Portable,
    /// The cold build of those alone
    PortableCold,
    /// Two dozen small files, with and without a struct, beside cudaforge
    Small,
    /// Ten times the files
    Scale,
    /// Ten times the kernels, launches or conditionals in one file
    Many,
    /// Edits to a large file, beside plain nvcc
    Edits,
    /// Edits to the host code of candle's static library, and a target added
    Library,
    /// That library for the portable targets, beside plain nvcc; it wants many cores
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
    /// Guarded kernels beside their originals; needs a GPU
    Guards,
    /// candle's kernels built with guards, beside the same without
    Guarding,
}

pub fn run_all(workspace: &Workspace, Options { parts, rounds, mistral }: &Options) -> Result<()> {
    let is_wanted = |part| parts.is_empty() || parts.contains(&part);
    let is_a_build = |part: &&Part| {
        ![Part::Crate, Part::Check, Part::Launch, Part::Tuning, Part::Guards].contains(part)
    };
    for part in Part::value_variants().iter().filter(is_a_build).filter(|part| is_wanted(**part)) {
        let case = part.to_possible_value().context("each part has a name")?;
        let mut builds = Command::new(builds_program(workspace)?);
        let corpus = if *mistral {
            MISTRAL.sources(workspace)?.join("cuda")
        } else {
            CANDLE.sources(workspace)?
        };
        builds.arg(case.get_name()).arg(corpus).arg(rounds.to_string());
        run(builds.env("NVCC", &workspace.nvcc))?;
    }
    if is_wanted(Part::Crate) {
        compile_the_build_crate(workspace, *rounds)?;
    }
    if is_wanted(Part::Check) {
        check_cost::measure(workspace, *rounds)?;
    }
    if is_wanted(Part::Guards) {
        run(Command::new(GUARDED_CANDLE.build(workspace)?).arg("time"))?;
    }
    for (part, package) in [(Part::Launch, LAUNCHES), (Part::Tuning, TUNING)] {
        match gpu() {
            _ if !is_wanted(part) => {}
            Some(_) => run(&mut Command::new(optimised_program(workspace, package)?))?,
            None => println!(
                "{package} did not run: there is no GPU. `cargo xtask gpu-bundle --bench` packs it."
            ),
        }
    }
    Ok(())
}

/// Unoptimised, as build scripts are.
pub fn builds_program(workspace: &Workspace) -> Result<PathBuf> {
    executable(
        workspace.cargo().args(["build", "--quiet", "--package", "bench-builds"]),
        "bench-builds",
    )
}

pub fn optimised_program(workspace: &Workspace, package: &str) -> Result<PathBuf> {
    let mut cargo = workspace.cargo();
    // The program may be for another machine's GPU.
    cargo.env("CUDA_COMPUTE_CAP", "portable");
    executable(cargo.args(["build", "--quiet", "--release", "--package", package]), package)
}

fn compile_the_build_crate(workspace: &Workspace, rounds: u32) -> Result<()> {
    let ours = format!("warpsmith-build.path = {:?}", workspace.root.join("build-support"));
    let mut samples = [Samples::default(), Samples::default()];
    for _ in 0..rounds {
        for ((name, dependency), samples) in
            [("with-warpsmith", &*ours), ("with-cudaforge", "cudaforge = \"=0.1.6\"")]
                .iter()
                .zip(&mut samples)
        {
            let folder =
                workspace.scratch_crate(name, &format!("[build-dependencies]\n{dependency}"))?;
            fs::write(folder.join("build.rs"), "fn main() {}")?;
            run(workspace.cargo_in(&folder).args(["fetch", "--quiet"]))?;
            let target = folder.join("target");
            let _ = fs::remove_dir_all(&target);
            // As for a registry's crates, which Cargo neither lints nor compiles incrementally.
            samples.push(timed(
                workspace
                    .cargo_in(&folder)
                    .args(["build", "--quiet", "--target-dir"])
                    .arg(target)
                    .env("CARGO_INCREMENTAL", "0")
                    .env("RUSTFLAGS", "--cap-lints=allow"),
            )?);
        }
    }
    compare("Compiling the build crate, cold", &samples[0], "cudaforge", &samples[1]);
    Ok(())
}
