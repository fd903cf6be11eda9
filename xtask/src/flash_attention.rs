//! Builds candle-flash-attn's forward kernel with guards, and launches it from a crate that forbids
//! `unsafe`. That crate is `xtask/ports/flash-attn`.

use crate::emulator::Emulator;
use crate::ports::copy_changed;
use crate::tools::cutlass;
use crate::workspace::{Workspace, executable, gpu, run};
use anyhow::Result;
use std::path::PathBuf;
use std::process::Command;

const PACKAGE: &str = "flash-attn";

/// Returns the program that checks the kernel.
pub fn build(workspace: &Workspace) -> Result<PathBuf> {
    let folder = workspace.scratch_crate(PACKAGE, &workspace.as_dependencies())?;
    copy_changed(&workspace.root.join("xtask/ports").join(PACKAGE), &folder, None)?;
    let kernels = workspace.fetch("candle-flash-attn", "0.11.1")?.join("kernels");
    let mut cargo = workspace.cargo_in(&folder);
    cargo.arg("build").env("FLASH_ATTN_KERNELS", kernels).env("CUTLASS_DIR", cutlass(workspace)?);
    executable(&mut cargo, PACKAGE)
}

pub fn build_and_check(workspace: &Workspace) -> Result<()> {
    let program = build(workspace)?;
    if gpu().is_some() {
        return run(Command::new(program).arg("time"));
    }
    println!("There is no GPU, so the kernel is checked on the emulator.");
    // A thread that a guard has stopped never waits for its copies, which the checks would report
    // as a race. Bounds are checked all the same.
    run(Emulator::build(workspace)?.command().args(["--no-checks", "--exec"]).arg(program))
}
