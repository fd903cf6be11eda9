//! Installs the programs that some checks need, below `target`.

use crate::workspace::{Workspace, run};
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use warpsmith_build::internal::Environment;

/// Returns the scratch folder `name`. `fill` installs into it first, unless an earlier run
/// completed that.
pub fn install(
    workspace: &Workspace,
    name: &str,
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let folder = workspace.scratch(name);
    let mark = folder.join(".installed");
    if !mark.exists() {
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fill(&folder).with_context(|| format!("cannot install {name}"))?;
        fs::write(mark, "")?;
    }
    Ok(folder)
}

/// Installs packages of conda-forge into the scratch folder `name`, and returns it.
pub fn conda_environment(workspace: &Workspace, name: &str, packages: &[&str]) -> Result<PathBuf> {
    install(workspace, name, |folder| {
        let mut conda = first_on_path(&["micromamba", "mamba", "conda"])?;
        conda.args(["create", "--yes", "--override-channels", "-c", "conda-forge"]).args(packages);
        run(conda.arg("--prefix").arg(folder))
    })
}

/// Installs packages with pip into the scratch folder `name`, and returns it. `arguments` are
/// those of `pip install`.
pub fn pip_packages(workspace: &Workspace, name: &str, arguments: &[&str]) -> Result<PathBuf> {
    install(workspace, name, |folder| {
        let mut pip = first_on_path(&["python3", "python"])?;
        pip.args(["-m", "pip", "install"]).args(arguments).arg("--target").arg(folder);
        run(pip.env("PIP_USER", "0"))
    })
}

/// Installs CUTLASS's headers, and returns the folder that `CUTLASS_DIR` should name.
pub fn cutlass(workspace: &Workspace) -> Result<PathBuf> {
    pip_packages(workspace, "cutlass", &["--no-deps", "nvidia-cutlass==4.2.0.0"])
}

/// A command for the first of these programs that is on `PATH`.
pub fn first_on_path(programs: &[&str]) -> Result<Command> {
    let env = Environment::of_process();
    let found = programs.iter().find_map(|program| env.which(program));
    Ok(Command::new(found.with_context(|| format!("none of {programs:?} is on PATH"))?))
}
