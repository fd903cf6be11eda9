//! `test` and `test-toolkits`: the quick tests, the whole suite, and the tests for each toolkit.

use crate::emulated_tests;
use crate::failures::Failures;
use crate::workspace::{Workspace, built_program, gpu, json_lines};
use anyhow::Result;
use cargo_warpsmith::install;
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;
use warpsmith_arch::ComputeCapability;

pub const EXAMPLES: [&str; 10] = [
    "demo",
    "getting-started",
    "guarded",
    "tune",
    "dispatch",
    "hopper",
    "tma",
    "wgmma",
    "graph",
    "cub-sort",
];
pub const TOOLKITS: [&str; 4] = ["12.0", "12.9", "13.0", "latest"];
/// The packages whose GPU tests need capability 9.0. They use its instructions, or confirm the
/// answers of an H100, to which the emulator is held.
const ONLY_FOR_HOPPER: [&str; 7] = [
    "driver-api-tests",
    "emulator-tests",
    "hopper-guard-tests",
    "oracle-tests",
    "reference-tests",
    "stream-tests",
    "warp-oracle",
];
/// The test programs that `--quick` leaves out. They run nvcc or Cargo for most of their tests.
const SLOW_PROGRAMS: [&str; 4] = ["caching", "cli", "machine", "new_user"];
/// The test programs that have modules called `each_toolkit`.
const FOR_EACH_TOOLKIT: [&str; 4] = ["caching", "limits_table", "machine", "ptxas"];

/// Runs all test programs but the slow ones, so a new one counts as quick until it is listed.
pub fn quick(workspace: &Workspace) -> Result<()> {
    let mut cargo = cargo_test(workspace);
    cargo.args(["--lib", "--bins"]);
    for name in integration_tests(workspace)? {
        if !SLOW_PROGRAMS.contains(&name.as_str()) {
            cargo.args(["--test", &name]);
        }
    }
    let mut failures = Failures::default();
    failures.run("test", &mut cargo)?;
    failures.finish()
}

pub fn everything(workspace: &Workspace) -> Result<()> {
    let mut failures = Failures::default();
    failures.run("test", &mut cargo_test(workspace))?;
    if let Some(gpu) = gpu() {
        failures.run("on the GPU", &mut gpu_tests(workspace, gpu.capability))?;
        for example in EXAMPLES {
            failures.run("on the GPU", workspace.cargo().args(["run", "--package", example]))?;
        }
    } else {
        let outcome = emulate(workspace, &mut failures);
        failures.note("emulated", outcome);
    }
    failures.finish()
}

/// Runs only the GPU tests and the examples, on the emulator even if there is a GPU.
pub fn emulated(workspace: &Workspace) -> Result<()> {
    let mut failures = Failures::default();
    emulate(workspace, &mut failures)?;
    failures.finish()
}

fn emulate(workspace: &Workspace, failures: &mut Failures) -> Result<()> {
    // Cargo builds the command line for the sake of its tests.
    let built = build_tests(workspace, &["--test", "gpu", "--test", "cli"])?;
    emulated_tests::run(workspace, &built, &EXAMPLES, failures)
}

/// Always for the whole workspace. For one package Cargo would pick other features of the
/// dependencies, and compile them again.
fn cargo_test(workspace: &Workspace) -> Command {
    let mut cargo = workspace.cargo();
    cargo.args(["test", "--workspace", "--no-fail-fast"]);
    cargo
}

/// The tests that need a GPU, without those whose kernels are not built for this one.
fn gpu_tests(workspace: &Workspace, capability: ComputeCapability) -> Command {
    let mut cargo = cargo_test(workspace);
    cargo.args(["--test", "gpu"]);
    if capability.major < 8 {
        cargo.args(["--exclude", "guard-tests"]);
    }
    if capability.number() != 90 {
        for package in ONLY_FOR_HOPPER {
            cargo.args(["--exclude", package]);
        }
    }
    cargo.args(["--", "--ignored", "--skip", "emulated_"]);
    if capability.major < 9 {
        cargo.args(["--skip", "hopper_", "--skip", "verdicts_"]);
    }
    if capability.number() != 90 {
        cargo.args(["--skip", "released_"]);
    }
    cargo
}

/// The names of the programs in the `tests` folders of all packages.
fn integration_tests(workspace: &Workspace) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for package in workspace.members()? {
        for target in package["targets"].as_array().into_iter().flatten() {
            if target["kind"][0] == "test" {
                names.extend(target["name"].as_str().map(str::to_owned));
            }
        }
    }
    Ok(names)
}

pub fn on_each_toolkit(workspace: &Workspace, versions: &[String]) -> Result<()> {
    let mut compilers = Vec::new();
    for version in versions {
        compilers.push(install::ensure(Some(version), &[])?);
    }
    let programs = test_programs(workspace, FOR_EACH_TOOLKIT)?;
    let mut failures = Failures::default();
    for (version, nvcc) in versions.iter().zip(&compilers) {
        eprintln!("Testing with CUDA {version}");
        for program in &programs {
            let stage = format!("with CUDA {version}");
            failures.run(&stage, Command::new(program).arg("each_toolkit").env("NVCC", nvcc))?;
        }
    }
    let [caching, ..] = programs;
    let mut switching = Command::new(caching);
    switching.env("WARPSMITH_TEST_OTHER_NVCC", std::env::join_paths(&compilers)?);
    switching.arg("random_edits::of_fat_binaries").env("NVCC", &workspace.nvcc);
    failures.run("switching between toolkits", &mut switching)?;
    failures.finish()
}

/// Builds the suite, or the programs in `selection`, and returns Cargo's messages.
fn build_tests(workspace: &Workspace, selection: &[&str]) -> Result<Vec<Value>> {
    let arguments = ["--no-run", "--message-format=json-render-diagnostics"];
    json_lines(cargo_test(workspace).args(arguments).args(selection))
}

/// Builds the suite, and returns the paths of the test programs with these names.
pub fn test_programs<const N: usize>(
    workspace: &Workspace,
    names: [&str; N],
) -> Result<[PathBuf; N]> {
    let messages = build_tests(workspace, &[])?;
    let mut programs = names.map(|_| PathBuf::new());
    for (program, name) in programs.iter_mut().zip(names) {
        *program = built_program(&messages, name)?;
    }
    Ok(programs)
}
