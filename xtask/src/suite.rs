//! The test suite.

use crate::workspace::{Workspace, built_program, gpu, json_lines, run};
use anyhow::Result;
use cargo_warpsmith::install;
use std::path::PathBuf;
use std::process::Command;

pub const EXAMPLES: [&str; 8] =
    ["demo", "getting-started", "guarded", "tune", "dispatch", "hopper", "tma", "cub-sort"];
pub const TOOLKITS: [&str; 4] = ["12.0", "12.9", "13.0", "latest"];

pub fn everything(workspace: &Workspace) -> Result<()> {
    run(workspace.cargo().args(["test", "--workspace", "--no-fail-fast"]))?;
    let Some(gpu) = gpu() else {
        eprintln!(
            "There is no GPU, so the tests that need one were ignored. `cargo xtask gpu-bundle` packs them."
        );
        return Ok(());
    };
    let mut cargo = workspace.cargo();
    cargo.args(["test", "--workspace", "--test", "gpu"]);
    if gpu.capability.major < 8 {
        cargo.args(["--exclude", "guard-tests"]);
    }
    cargo.args(["--", "--ignored"]);
    if gpu.capability.major < 9 {
        cargo.args(["--skip", "hopper_", "--skip", "verdicts_"]);
    }
    if gpu.capability.number() != 90 {
        cargo.args(["--skip", "released_"]);
    }
    run(&mut cargo)?;
    EXAMPLES
        .iter()
        .try_for_each(|example| run(workspace.cargo().args(["run", "--package", example])))
}

pub fn on_each_toolkit(workspace: &Workspace, versions: &[String]) -> Result<()> {
    let compilers = versions.iter().map(|version| install::ensure(Some(version), &[]));
    let compilers = compilers.collect::<Result<Vec<_>, _>>()?;
    let programs = test_programs(workspace, &["caching", "limits_table", "machine"])?;
    for (version, nvcc) in versions.iter().zip(&compilers) {
        eprintln!("Testing with CUDA {version}");
        for program in &programs {
            run(Command::new(program).arg("each_toolkit").env("NVCC", nvcc))?;
        }
    }
    let mut switching = Command::new(&programs[0]);
    switching.env("WARPSMITH_TEST_OTHER_NVCC", std::env::join_paths(&compilers)?);
    run(switching.arg("random_edits::of_fat_binaries").env("NVCC", &workspace.nvcc))
}

/// Built as for the whole suite. For one package Cargo would pick other features, and compile again.
pub fn test_programs(workspace: &Workspace, names: &[&str]) -> Result<Vec<PathBuf>> {
    let arguments = ["test", "--workspace", "--no-run", "--message-format=json-render-diagnostics"];
    let messages = json_lines(workspace.cargo().args(arguments))?;
    names.iter().map(|name| built_program(&messages, name)).collect()
}
