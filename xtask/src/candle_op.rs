//! `candle-op`: runs `examples/candle-op`, which is outside the workspace.

use crate::emulator::Emulator;
use crate::workspace::{Workspace, gpu, run};
use anyhow::Result;

pub fn build_and_run(workspace: &Workspace) -> Result<()> {
    let mut cargo = if gpu().is_some() {
        workspace.cargo()
    } else {
        eprintln!("There is no GPU, so the example's kernels will run on the emulator.");
        let mut emulate = Emulator::build(workspace)?.command();
        // No machine code is run, so ptxas need not spend minutes on that of candle's static library.
        emulate.env("NVCC_APPEND_FLAGS", "-Xptxas=-O0");
        emulate
    };
    cargo.args(["run", "--manifest-path", "examples/candle-op/Cargo.toml", "--target-dir"]);
    run(cargo.arg(workspace.scratch("candle-op")))
}
