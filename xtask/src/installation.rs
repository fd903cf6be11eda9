//! `test-install`: installs the command line from a git URL and from packages, and has each copy
//! run a kernel on the emulator that came with it.

use crate::workspace::{Workspace, executable, run};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

const PACKAGES: [&str; 11] = [
    "cargo-warpsmith",
    "warpsmith",
    "warpsmith-arch",
    "warpsmith-build",
    "warpsmith-code",
    "warpsmith-cpp",
    "warpsmith-emulator",
    "warpsmith-guards",
    "warpsmith-macros",
    "warpsmith-model",
    "warpsmith-util",
];

pub fn test(workspace: &Workspace) -> Result<()> {
    let mut build = workspace.cargo();
    build.args(["build", "--package", "demo"]).env("WARPSMITH_EMULATED_GPU", "90");
    let demo = executable(&mut build, "demo")?;
    // Outside the checkout, its configuration for Cargo does not apply.
    let outside = tempfile::tempdir()?;
    let install = |name: &str| {
        let mut cargo = workspace.cargo_in(outside.path());
        // The emulator must be optimised even so, and the rest builds sooner.
        cargo.args(["install", "cargo-warpsmith", "--debug", "--root", name]);
        cargo.arg("--target-dir").arg(workspace.scratch("install"));
        cargo.env_remove("WARPSMITH_EMULATOR_BUILD_DIR");
        cargo
    };

    // This is the last commit, without the changes in the working tree.
    let url = format!("file://{}", workspace.root.display());
    run(install("from-git").args(["--locked", "--git", &url]))?;
    try_out(&outside.path().join("from-git"), &demo)?;

    let home = outside.path().join("cargo-home");
    vendor(workspace, &home)?;
    run(install("from-packages").arg("--offline").env("CARGO_HOME", home))?;
    try_out(&outside.path().join("from-packages"), &demo)
}

/// Fills a home for Cargo in which a folder of packages takes the place of crates.io.
fn vendor(workspace: &Workspace, home: &Path) -> Result<()> {
    let folder = home.join("vendor");
    let mut vendor = workspace.cargo();
    run(vendor.args(["vendor", "--quiet", "--locked"]).arg(&folder).stdout(Stdio::null()))?;
    let mut package = workspace.cargo();
    package.args(["package", "--quiet", "--no-verify", "--allow-dirty", "--target-dir"]).arg(home);
    run(package.args(PACKAGES.map(|name| format!("--package={name}"))))?;

    for entry in fs::read_dir(home.join("package"))? {
        let archive = entry?.path();
        if archive.extension().is_none_or(|extension| extension != "crate") {
            continue;
        }
        run(Command::new("tar").arg("xzf").arg(&archive).current_dir(&folder))?;
        // The packages' lock files name each other by these checksums.
        let sum = String::from_utf8(Command::new("sha256sum").arg(&archive).output()?.stdout)?;
        let sum = sum.split(' ').next().unwrap_or_default();
        let unpacked = folder.join(archive.file_stem().context("a package has a name")?);
        let checksums = serde_json::json!({ "files": {}, "package": sum });
        fs::write(unpacked.join(".cargo-checksum.json"), checksums.to_string())?;
    }
    let config = format!(
        "source.crates-io.replace-with = \"vendored\"\nsource.vendored.directory = {folder:?}\n"
    );
    Ok(fs::write(home.join("config.toml"), config)?)
}

/// Runs the demo with the command that was installed in `root`, and with nothing on `PATH`.
fn try_out(root: &Path, demo: &Path) -> Result<()> {
    let mut command = Command::new(root.join("bin/cargo-warpsmith"));
    command.args(["emulate", "--exec"]).arg(demo).env_clear().env("HOME", root).env("PATH", root);
    let output = command.stderr(Stdio::inherit()).output()?;
    let said = String::from_utf8_lossy(&output.stdout);
    let has_run = said.contains("(emulated)") && said.contains("product equals the CPU's result");
    ensure!(output.status.success() && has_run, "the demo did not run:\n{said}");
    println!("The command in {} ran the demo on its emulator.", root.display());
    Ok(())
}
