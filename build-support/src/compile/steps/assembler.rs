//! Running ptxas, which turns PTX into machine code, on as many threads as there are free jobs.

use warpsmith_arch::Code;
use warpsmith_base::cache::Cache;
use warpsmith_base::plan::Unit;
use warpsmith_base::settings::Flags;
use warpsmith_base::toolkit::Family;
use warpsmith_base::tools::{Compiler, Job, PTX_FILE, Runner, Scratch, ToolResult, gencode};
use warpsmith_base::util::error::{Error, Result};
use warpsmith_base::world::process::Command;
use warpsmith_code::elf::tool_note;
use warpsmith_model::Stage;
use warpsmith_util::digest::Digest;

const CUBIN_FILE: &str = "unit.cubin";
/// About as much PTX as ptxas assembles in a quarter of a second.
const BYTES_FOR_A_THREAD: usize = 128 << 10;
/// The most threads that ptxas gets. A cubin records that number, and it must be a single digit so
/// that it can be overwritten in place. More threads would gain little.
const MOST_THREADS: usize = 9;
/// The warning that ptxas gives when [`on_threads`] leaves it without a jobserver.
const NO_JOBSERVER_WARNING: &str = "no compatible jobserver found";

/// Runs ptxas. The module `guards` adds the method that writes twins, since that needs the register
/// counts from ptxas.
pub(crate) struct Assembler<'a> {
    pub compiler: &'a Compiler<'a>,
    pub runner: &'a Runner<'a>,
    pub cache: &'a Cache,
}

impl Assembler<'_> {
    /// Returns the cubin, and ptxas's warnings and its report of each kernel's resources.
    pub fn assemble(&self, unit: &Unit, ptx: &[u8], code: Code) -> Result<ToolResult> {
        let threads = self.useful_threads(&unit.flags, ptx);
        let target = code.to_string();
        let key = (self.compiler.key("assemble", &unit.flags))
            .with(&target)
            .with([u8::from(threads > 1)])
            .with(Digest::of(ptx));
        let job = Job::new(Stage::Assemble, &unit.name, &target, ptx.len() as u64);
        let nvcc =
            self.compiler.nvcc(&unit.flags).args(["-cubin", &gencode(code), "-Xptxas", "-v"]);
        let run = |folder: &Scratch| {
            let command = |free_jobs| {
                let mut nvcc = nvcc.clone();
                if threads > 1 {
                    // Through a launcher, the number is fixed at two. A single job would need a
                    // jobserver, which a launcher does not pass on. A varying number would change
                    // the launcher's cache key.
                    let jobs = if self.runner.launcher.is_some() { 2 } else { free_jobs };
                    nvcc = on_threads(nvcc, jobs)
                        .map_err(Error::io("make a jobserver for", &unit.path))?;
                }
                let nvcc = nvcc.args([PTX_FILE, "-o", CUBIN_FILE]);
                match &self.runner.launcher {
                    Some(launcher) => launcher.wrap_tool_of(nvcc, "ptxas", self.compiler, folder),
                    None => Ok(nvcc),
                }
            };
            folder.write(PTX_FILE, ptx)?;
            self.runner.run_with(Job { width: threads, ..job }, folder, &command)
        };
        let ToolResult { mut bytes, output } =
            self.runner.cached(self.cache, key.finish(), CUBIN_FILE, &run)?;
        if threads > 1 {
            // The cubin must not depend on how many jobs happened to be free.
            tool_note::forget_thread_count(&mut bytes);
        }
        let lines =
            output.split_inclusive('\n').filter(|line| !line.contains(NO_JOBSERVER_WARNING));
        Ok(ToolResult { bytes, output: lines.collect() })
    }

    /// How many threads ptxas could keep busy with this PTX.
    fn useful_threads(&self, flags: &Flags, ptx: &[u8]) -> usize {
        // Threads need ptxas's option `--jobserver`, which it heeds from CUDA 13 on. With that
        // option it warns if it finds no jobserver, so threads are not used where the flags turn
        // warnings into errors.
        let can_have_threads = self.compiler.toolkit.version().major >= 13
            && self.compiler.family() == Family::Gnu
            && !flags.splits_compilation()
            && !flags.refuses_warnings()
            && !self.compiler.records_positions(flags);
        if can_have_threads { (ptx.len() / BYTES_FOR_A_THREAD).clamp(1, MOST_THREADS) } else { 1 }
    }
}

/// Makes ptxas keep `jobs` threads busy, and write the same cubin whatever their number.
///
/// ptxas orders a cubin's symbols differently with one thread than with several. So for one job it
/// gets two threads, and an empty jobserver that lets only one run at a time. For more jobs it gets
/// no jobserver, since with one it runs a single thread however many tokens there are. It gets the
/// option `--jobserver` in both cases, because a cubin records its options.
fn on_threads(nvcc: Command, jobs: usize) -> std::io::Result<Command> {
    let nvcc = nvcc.args(["-Xptxas", &format!("--split-compile={},--jobserver", jobs.max(2))]);
    if jobs == 1 { nvcc.with_empty_jobserver() } else { Ok(nvcc.unset("MAKEFLAGS")) }
}
