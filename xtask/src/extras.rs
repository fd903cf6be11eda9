//! The tests that need the real sccache and CUTLASS, which are installed below `target`.

use crate::workspace::{Workspace, run};
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use warpsmith_build::internal::Environment;

const SCCACHE: &str = "sccache>=0.11";
const CUTLASS: &str = "nvidia-cutlass==4.2.0.0";

pub fn test(workspace: &Workspace) -> Result<()> {
    let cutlass = install(workspace, "cutlass", |folder| {
        let mut pip = first_on_path(&["python3", "python"])?;
        pip.args(["-m", "pip", "install", "--no-deps", CUTLASS, "--target"]).arg(folder);
        run(pip.env("PIP_USER", "0"))
    })?;
    let sccache = install(workspace, "sccache", |folder| {
        let mut conda = first_on_path(&["micromamba", "mamba", "conda"])?;
        conda.args(["create", "--yes", "--override-channels", "-c", "conda-forge", SCCACHE]);
        run(conda.arg("--prefix").arg(folder))
    })?
    .join("bin/sccache");

    // A server and a store of its own, since the test counts hits and misses.
    let store = tempfile::tempdir()?;
    let server = [
        ("SCCACHE_DIR", store.path().join("cache")),
        ("SCCACHE_SERVER_UDS", store.path().join("socket")),
    ];
    let control =
        |order| run(Command::new(&sccache).arg(order).envs(server.clone()).stdout(Stdio::null()));
    control("--start-server")?;
    let mut cargo = workspace.cargo();
    cargo.args(["test", "--package", "warpsmith-build", "--test", "caching", "--", "--ignored"]);
    cargo.env("WARPSMITH_TEST_SCCACHE", &sccache).env("CUTLASS_DIR", cutlass).envs(server.clone());
    run(&mut cargo).and(control("--stop-server"))
}

/// Fills a folder, unless an earlier run has done so to the end.
fn install(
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

fn first_on_path(programs: &[&str]) -> Result<Command> {
    let env = Environment::of_process();
    let found = programs.iter().find_map(|program| env.which(program));
    Ok(Command::new(found.with_context(|| format!("none of {programs:?} is on PATH"))?))
}
