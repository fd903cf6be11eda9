//! Checks that rust-analyzer, which expands macros in its own way, understands the bindings and
//! `launch!`.
//!
//! It analyzes a copy of `examples/guarded` with one planted error, and must report that error and
//! no other.

use crate::packages;
use crate::platforms::oldest_rust;
use crate::workspace::{Workspace, path_with};
use anyhow::{Result, ensure};
use std::fs;
use std::process::Command;

/// A type error that rust-analyzer can find only if it has read the bindings. It reports nothing
/// for a name that it cannot resolve.
const PLANTED_ERROR: &str = "
const _: warpsmith::Kernel<(bool,)> = kernels::rows::pick;
";

pub fn check(workspace: &Workspace) -> Result<()> {
    // rust-analyzer would also check all of a dependency that has a `path`, which takes six times as
    // long as the example.
    let url = packages::repository(workspace, &workspace.scratch("repository"))?;
    let tables = format!(
        "[dependencies]\nwarpsmith = {{ git = {url:?}, features = [\"cuda-12\"] }}\n\
         [build-dependencies]\nwarpsmith-build.git = {url:?}"
    );
    let user = workspace.scratch_crate("analyzed", &tables)?;
    let example = workspace.root.join("examples/guarded");
    warpsmith_bench::copy_tree(&example, &user, &|_| true)?;
    fs::copy(example.join("build.rs"), user.join("build.rs"))?;
    fs::copy(workspace.root.join("Cargo.lock"), user.join("Cargo.lock"))?;
    fs::write(
        user.join("src/lib.rs"),
        fs::read_to_string(example.join("src/main.rs"))? + PLANTED_ERROR,
    )?;

    let tools = oldest_rust(workspace)?.join("bin");
    let mut analyzer = Command::new(tools.join("rust-analyzer"));
    analyzer
        .args(["diagnostics", "."])
        .current_dir(&user)
        .env("PATH", path_with(vec![tools])?)
        .env_remove("CARGO")
        .env_remove("RUSTC")
        .env("CARGO_TARGET_DIR", workspace.scratch("platforms"))
        .env("NVCC", &workspace.nvcc)
        .env("WARPSMITH_ARCHS", "80");
    let output = analyzer.output()?;
    let diagnostics = String::from_utf8_lossy(&output.stdout);
    let errors: Vec<&str> =
        diagnostics.split(['\n', '\r']).filter(|line| line.contains("RustcHardError")).collect();
    let is_the_one = matches!(errors[..], [only] if only.contains("Kernel<(bool,)"));
    ensure!(
        is_the_one,
        "rust-analyzer should find one error, the planted one:\n{}",
        errors.join("\n")
    );
    Ok(())
}
