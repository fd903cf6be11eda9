//! `cargo xtask test-windows` builds and runs kernels for Windows, under Wine.
//!
//! Cargo, rustc and NVIDIA's tools are the real ones for Windows, and the driver is the emulator.
//! MSVC cannot be downloaded, so `xtask/windows/stand-ins` has clang and minimal headers in its
//! place. Those show nothing about MSVC's own headers, about CUB, or about linking host code.

mod checks;
mod crates;
mod cross;
mod machine;
mod wine;

use crate::workspace::{Workspace, run};
use anyhow::{Result, ensure};
use checks::{CHECKS, Tester};
use crates::Crate;
use cross::Cross;
use machine::Machine;
use std::fs;
use wine::Wine;

#[derive(clap::Args)]
pub struct Options {
    /// Only build on Linux for Windows, and run those programs under Wine
    #[arg(long)]
    short: bool,
    /// Run only the checks whose names contain this text
    #[arg(conflicts_with = "short")]
    filter: Option<String>,
}

pub fn test(workspace: &Workspace, options: &Options) -> Result<()> {
    let wine = Wine::start(workspace)?;
    let cross = Cross::set_up(workspace, &wine)?;
    if options.short {
        return cross_builds(workspace, &wine, &cross);
    }
    let mut machine = Machine::set_up(workspace, &wine, &cross)?;
    run(cross.cargo(&workspace.root, "build").arg("--package=cargo-warpsmith"))?;
    machine.install(&cross.built("cargo-warpsmith.exe"));
    crates::vendor(workspace, &wine)?;

    let tester = Tester { workspace, machine: &machine };
    let is_wanted = |name: &str| name.contains(options.filter.as_deref().unwrap_or_default());
    let mut outcomes = Vec::new();
    for (name, check) in CHECKS.into_iter().filter(|(name, _)| is_wanted(name)) {
        outcomes.push(report(name, || check(&tester)));
    }
    if is_wanted("cross builds") {
        outcomes.push(report("cross builds", || cross_builds(workspace, &wine, &cross)));
    }
    let failed = outcomes.iter().filter(|passed| !**passed).count();
    ensure!(!outcomes.is_empty(), "no check has that text in its name");
    ensure!(failed == 0, "{failed} of {} checks failed under Wine", outcomes.len());
    Ok(())
}

/// Runs a check, prints its outcome, and returns whether it passed.
fn report(name: &str, check: impl FnOnce() -> Result<()>) -> bool {
    eprintln!("check {name} ...");
    let outcome = check();
    match &outcome {
        Ok(()) => eprintln!("check {name}: ok"),
        Err(error) => eprintln!("check {name}: FAILED\n{error:#}"),
    }
    outcome.is_ok()
}

/// Builds the README's crate on Linux, as fat binaries and as PTX, and runs it under Wine.
fn cross_builds(workspace: &Workspace, wine: &Wine, cross: &Cross) -> Result<()> {
    // Windows looks for a DLL beside the program first. This emulator is unoptimised, so that it
    // builds quickly.
    let mut cargo = cross.cargo(&workspace.root, "rustc");
    run(cargo.args(["--package=warpsmith-emulator", "--crate-type=cdylib"]))?;
    let programs = wine.drive().join("cross-built");
    fs::create_dir_all(&programs)?;
    fs::copy(cross.built("warpsmith_emulator.dll"), programs.join("nvcuda.dll"))?;

    let checkout = workspace.root.to_string_lossy();
    let readme = Crate::of_readme(workspace, workspace.scratch("cross-built"), &checkout)?;
    for output in ["Fatbin", "Ptx"] {
        if output == "Ptx" {
            let setting = ".output(warpsmith_build::Output::Ptx).compile(";
            readme.edit("build.rs", ".compile(", setting)?;
        }
        run(cross.cargo(&readme.folder, "build").env("WARPSMITH_ARCHS", "80"))?;
        fs::copy(cross.built("readme.exe"), programs.join("readme.exe"))?;
        let printed = wine.succeed(&mut wine.command(&wine.path(&programs.join("readme.exe"))))?;
        ensure!(printed.stdout == "2\n", "with {output}, it printed {:?}", printed.stdout);
    }
    Ok(())
}
