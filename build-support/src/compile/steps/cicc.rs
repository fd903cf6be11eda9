//! Running cicc, nvcc's front end, which turns a preprocessed text into PTX in one run.

use crate::compile::preprocess::wrapper::SOURCE;
use crate::compile::preprocess::{Text, front_end_priority, instances};
use std::sync::Arc;
use warpsmith_arch::{Code, Target};
use warpsmith_base::plan::Unit;
use warpsmith_base::tools::{
    Compiler, Job, PTX_FILE, Runner, Scratch, TEXT_FILE, diagnostics, gencode,
};
use warpsmith_base::util::error::Result;
use warpsmith_base::world::process::Command;
use warpsmith_cpp::probe::EarlyQuestions;
use warpsmith_model::Stage;

/// The stub: the host code that cicc writes to register and launch the kernels.
pub(crate) const STUB_FILE: &str = "unit.stub.c";
/// The device file: the device code's declarations, which cicc writes as C.
pub(crate) const DEVICE_FILE: &str = "unit.gpu";
/// The fat binary as C, which a static library's stub includes.
pub(crate) const FATBIN_C_FILE: &str = "unit.fatbin.c";

/// One text that is to become PTX.
pub(crate) struct CiccInput<'a> {
    pub unit: &'a Unit,
    pub text: &'a Text,
    /// The targets that share this PTX, as messages list them.
    pub target_names: String,
    /// The target to optimize shards for. It is the text's own, or a lower one for which the
    /// optimizer makes the same PTX.
    pub shard_target: Target,
    /// Whether the PTX will become machine code.
    pub is_assembled: bool,
}

impl CiccInput<'_> {
    /// A job of the front end on this text.
    pub fn job(&self, stage: Stage) -> Job<'_> {
        Job::new(stage, &self.unit.name, &self.target_names, front_end_priority(self.unit))
    }
}

pub(crate) struct CiccOutput {
    /// The folder with [`TEXT_FILE`], [`STUB_FILE`] and [`DEVICE_FILE`].
    pub folder: Arc<Scratch>,
    pub ptx: Vec<u8>,
    pub warnings: String,
    /// The questions about types that were added to the text. The device file has their answers.
    pub questions: Option<EarlyQuestions>,
}

/// Compiles the text in `folder` as plain nvcc does, without shards.
pub(crate) fn compile_whole(
    compiler: &Compiler,
    runner: &Runner,
    input: &CiccInput,
    folder: Arc<Scratch>,
) -> Result<CiccOutput> {
    let CiccInput { unit, text, .. } = input;
    let make_command = |_| {
        let nvcc = |tag: &str| command(compiler, unit, text.pass.target, tag);
        let nvcc = compiler.with_shortcut(&nvcc, &unit.tag);
        match &runner.launcher {
            Some(launcher) => launcher.wrap_tool_of(nvcc, "cicc", compiler, &folder),
            None => Ok(nvcc),
        }
    };
    let advise = |error: &str| instances::advice(&folder.read(TEXT_FILE).ok()?, unit, error);
    let output = runner.run_advised(input.job(Stage::FrontEnd), &folder, &make_command, &advise)?;
    let ptx = folder.read_complete(PTX_FILE)?;
    Ok(CiccOutput { folder, ptx, warnings: warnings_in(&output), questions: None })
}

/// The front end's warnings in nvcc's output. For some targets nvcc also has ptxas check the PTX's
/// syntax, and the warnings of that check are left out: they are false, or come again later.
pub(crate) fn warnings_in(output: &str) -> String {
    let all = diagnostics(output);
    all.lines().filter(|line| !line.starts_with("ptxas")).collect::<Vec<_>>().join("\n")
}

/// The nvcc command that makes [`PTX_FILE`], the stub and the device file from [`TEXT_FILE`].
/// `tag` takes the place of the source's path in the names that nvcc makes up.
pub(crate) fn command(compiler: &Compiler, unit: &Unit, target: Target, tag: &str) -> Command {
    let code = gencode(Code::Ptx(target));
    let mut nvcc = compiler.nvcc(&unit.flags).args(["-ptx", &code, TEXT_FILE, "-o", PTX_FILE]);
    let mut names = vec![
        ("--stub_file_name", STUB_FILE),
        ("--gen_device_file_name", DEVICE_FILE),
        ("--orig_src_path_name", tag),
    ];
    if unit.has_host_code() {
        // The names that nvcc makes up for device code must be those that the host's side uses.
        names.extend([("--orig_src_file_name", SOURCE), ("--include_file_name", FATBIN_C_FILE)]);
    }
    for (option, value) in names {
        nvcc = nvcc.args(["-Xcicc", option, "-Xcicc", value]);
    }
    nvcc
}

/// Like [`command`], for a run that only asks about a file, and so should give no warnings.
pub(crate) fn quiet_command(compiler: &Compiler, unit: &Unit, target: Target) -> Command {
    command(compiler, unit, target, &unit.tag).arg("--disable-warnings")
}
