//! From PTX to machine code, on as many of ptxas's threads as are free.

use super::cicc::PTX_FILE;
use super::compiler::gencode;
use super::launched;
use super::runner::Job;
use super::session::Session;
use crate::plan::Unit;
use crate::toolkit::Family;
use crate::util::error::{Error, Result};
use warpsmith_arch::Code;
use warpsmith_inspect::metadata::Stage;
use warpsmith_inspect::util::digest::Digest;

const CUBIN_FILE: &str = "unit.cubin";
/// About what ptxas assembles in a quarter of a second.
const BYTES_FOR_A_THREAD: usize = 128 << 10;
const MOST_THREADS: usize = 16;

/// The cubin, and what ptxas said.
pub(super) fn assemble(
    session: &Session,
    unit: &Unit,
    ptx: &[u8],
    code: Code,
) -> Result<(Vec<u8>, String)> {
    let Session { compiler, runner, .. } = session;
    let width = if has_threads(session, unit) {
        (ptx.len() / BYTES_FOR_A_THREAD).clamp(1, MOST_THREADS)
    } else {
        1
    };
    let mut nvcc = compiler.nvcc(&unit.flags).args(["-cubin", &gencode(code), "-Xptxas", "-v"]);
    if width > 1 {
        // A cubin records these arguments, and one thread would order its symbols otherwise. So they
        // are always the same, and a jobserver says how many of the threads may work.
        nvcc = nvcc.args(["-Xptxas", &format!("--split-compile={MOST_THREADS},--jobserver")]);
    }
    let key =
        compiler.key("assemble", &unit.flags).with(code.to_string()).with([u8::from(width > 1)]);
    session.cached_run(key.with(Digest::of(ptx)).finish(), CUBIN_FILE, |folder| {
        folder.write(PTX_FILE, ptx)?;
        let (source, target, weight) = (&*unit.name, code.to_string(), ptx.len() as u64);
        runner.run(Job { stage: Stage::Assemble, source, target, weight, width, folder }, |jobs| {
            if width > 1 {
                nvcc = nvcc
                    .with_jobserver(jobs)
                    .map_err(Error::io("make a jobserver for", &unit.path))?;
            }
            launched::one_tool(session, nvcc.args([PTX_FILE, "-o", CUBIN_FILE]), "ptxas", folder)
        })
    })
}

/// ptxas heeds a jobserver from CUDA 13, and a launcher would not pass ours on.
fn has_threads(Session { compiler, runner, .. }: &Session, unit: &Unit) -> bool {
    compiler.toolkit.version().major >= 13
        && compiler.family() == Family::Gnu
        && runner.launcher.is_none()
        && !unit.flags.splits_compilation()
        && !compiler.records_positions(unit)
}
