//! candle-kernels, built by warpsmith in place of its own build script.

use crate::workspace::{Workspace, executable, gpu, run};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::{fs, process::Command};

pub fn build(workspace: &Workspace) -> Result<PathBuf> {
    let folder = workspace.scratch_crate("candle-kernels", &workspace.as_dependencies())?;
    // candle's own edition and feature, so that its Rust compiles as it is.
    let manifest = fs::read_to_string(folder.join("Cargo.toml"))?.replace("\"2024\"", "\"2021\"");
    fs::write(folder.join("Cargo.toml"), manifest + "[features]\ncutile = []\n")?;
    copy_changed(&workspace.candle_sources()?, &folder.join("src"))?;
    let ours = workspace.root.join("xtask/candle");
    copy_changed(&ours.join("build.rs"), &folder.join("build.rs"))?;
    copy_changed(&ours.join("check.rs"), &folder.join("src/main.rs"))?;
    executable(workspace.cargo_in(&folder).arg("build"), "candle-kernels")
}

pub fn build_and_check(workspace: &Workspace) -> Result<()> {
    let program = build(workspace)?;
    if gpu().is_some() {
        return run(&mut Command::new(program));
    }
    println!("Built {}. There is no GPU, so nothing was launched.", program.display());
    Ok(())
}

/// Leaves equal files alone, so that Cargo has nothing to do a second time.
fn copy_changed(from: &Path, to: &Path) -> Result<()> {
    if from.is_dir() {
        fs::create_dir_all(to)?;
        return fs::read_dir(from)?.try_for_each(|entry| {
            let name = entry?.file_name();
            copy_changed(&from.join(&name), &to.join(&name))
        });
    }
    let content = fs::read(from)?;
    if fs::read(to).ok().as_ref() != Some(&content) {
        fs::write(to, content)?;
    }
    Ok(())
}
