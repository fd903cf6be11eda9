//! Packs prebuilt tests and examples into `gpu-bundle/`, for a machine that has a GPU but no Rust.
//! `xtask/run-bundle.sh` runs them there.

use crate::ports::{CANDLE, GUARDED_CANDLE, MISTRAL, guards_speed};
use crate::workspace::{Workspace, executable, run};
use crate::{bench, flash_attention, suite};
use anyhow::Result;
use std::fs;
use std::process::Command;

#[derive(clap::Args)]
pub struct Options {
    /// Also pack the check of candle's kernels, which takes long to build
    #[arg(long)]
    candle: bool,
    /// Also pack the check of mistral.rs's paged attention
    #[arg(long)]
    mistral: bool,
    /// Also pack the check of guards on candle's kernels, and their benchmark `guards-speed`
    #[arg(long)]
    guards: bool,
    /// Also pack the check of flash attention with guards; `flash-attention time` times it
    #[arg(long)]
    flash_attention: bool,
    /// Also pack the benchmarks and their corpus
    #[arg(long)]
    bench: bool,
}

pub fn pack(workspace: &Workspace, options: &Options) -> Result<()> {
    let bundle = workspace.root.join("gpu-bundle");
    if bundle.exists() {
        fs::remove_dir_all(&bundle)?;
    }
    fs::create_dir_all(bundle.join("examples"))?;
    let build = |arguments: &[&str], name: &str| {
        // This machine's GPU, if it has one, says nothing about the one that the bundle is for.
        executable(workspace.cargo().args(arguments).env("CUDA_COMPUTE_CAP", "portable"), name)
    };

    // Each program's path in the bundle, and where it was built.
    let mut programs = vec![(
        "cargo-warpsmith".to_owned(),
        build(&["build", "--package", "cargo-warpsmith"], "cargo-warpsmith")?,
    )];
    for (name, package) in [
        ("gpu-tests", "launch-tests"),
        ("ffi-tests", "ffi-tests"),
        ("guard-tests", "guard-tests"),
        ("reference-tests", "reference-tests"),
        ("stream-tests", "stream-tests"),
        ("hopper-guard-tests", "hopper-guard-tests"),
        ("released-tests", "released-tests"),
        ("driver-api-tests", "driver-api-tests"),
        ("emulator-tests", "emulator-tests"),
        ("oracle-tests", "oracle-tests"),
        ("warp-oracle-tests", "warp-oracle"),
    ] {
        programs.push((
            name.to_owned(),
            build(&["test", "--no-run", "--package", package, "--test", "gpu"], "gpu")?,
        ));
    }
    for example in suite::EXAMPLES {
        programs.push((
            format!("examples/{example}"),
            build(&["build", "--package", example], example)?,
        ));
    }
    if options.candle {
        programs.push(("examples/candle".to_owned(), CANDLE.build(workspace)?));
    }
    if options.mistral {
        programs.push(("examples/mistral".to_owned(), MISTRAL.build(workspace)?));
    }
    if options.guards {
        programs.push(("guards".to_owned(), GUARDED_CANDLE.build(workspace)?));
        programs.push(("guards-speed".to_owned(), guards_speed(workspace, "90")?));
    }
    if options.flash_attention {
        programs.push(("examples/flash-attention".to_owned(), flash_attention::build(workspace)?));
    }
    if options.bench {
        for package in [bench::LAUNCHES, bench::TUNING] {
            programs.push((package.to_owned(), bench::optimised_program(workspace, package)?));
        }
        programs.push(("bench-builds".to_owned(), bench::builds_program(workspace)?));
        warpsmith_bench::copy_tree(&CANDLE.sources(workspace)?, &bundle.join("corpus"), &|_| true)?;
    }
    for (name, built) in programs {
        run(Command::new("strip").arg("-o").arg(bundle.join(name)).arg(built))?;
    }
    // `sanitize` finds the Rust line of a launch in this program's line tables, so it is not stripped.
    fs::copy(build(&["build", "--package", "gpu-tools"], "gpu-tools")?, bundle.join("gpu-tools"))?;
    fs::copy(workspace.root.join("xtask/run-bundle.sh"), bundle.join("run"))?;
    println!("Copy {} to a machine with a GPU, and start `run` in it.", bundle.display());
    Ok(())
}
