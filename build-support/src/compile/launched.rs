//! Taking an nvcc command apart, so that a launcher can run its tools.
//!
//! Given nvcc, sccache would key on a text full of this checkout's paths. So it is given cicc and
//! ptxas, whose arguments and inputs are the same in every checkout.

use super::preprocess::{TEXT_FILE, spelling};
use super::runner::Job;
use super::scratch::Scratch;
use super::session::Session;
use crate::inspect::preprocessed;
use crate::metadata::Stage;
use crate::plan::Unit;
use crate::toolkit::{DryRun, Toolkit};
use crate::util::error::{Error, ErrorKind, Result};
use crate::world::process::Command;
use std::path::{Path, PathBuf};

/// The name by which sccache knows the front end's input.
const SCCACHE_TEXT_FILE: &str = "unit.cpp1.ii";

/// With a launcher, replaces an nvcc command by the one `tool` that it would run.
pub(super) fn one_tool(
    session: &Session,
    nvcc: Command,
    tool: &str,
    folder: &Scratch,
) -> Result<Command> {
    let Session { compiler, runner, .. } = session;
    let Some(launcher) = &runner.launcher else { return Ok(nvcc) };
    let run = compiler.dry_run(nvcc.clone().arg("--keep"), folder)?;
    let Some(args) = run.args_of(tool) else {
        // Most likely a flag that nvcc refuses, which it will now say.
        return Ok(nvcc);
    };
    let mut args = without_overridden(args);
    if let Some(input) = args.iter_mut().rfind(|arg| *arg == TEXT_FILE) {
        folder.write(SCCACHE_TEXT_FILE, folder.read(TEXT_FILE)?)?;
        *input = SCCACHE_TEXT_FILE.to_owned();
    }
    Ok(launcher.wrap(as_nvcc_would(&run, tool_of(compiler.toolkit, tool)?).args(args)))
}

/// With a launcher, does the work of an `nvcc -c` tool by tool, and returns what they printed.
/// `None` leaves the work to nvcc.
pub(super) fn each_tool(
    session: &Session,
    nvcc: Command,
    unit: &Unit,
    job: &Job,
) -> Result<Option<String>> {
    let Session { compiler, runner, .. } = session;
    let Some(launcher) = &runner.launcher else { return Ok(None) };
    if compiler.family().steps_need_a_shell() {
        runner.world.console.warn("with MSVC, static libraries do not use WARPSMITH_LAUNCHER");
        return Ok(None);
    }
    let run = compiler.dry_run(nvcc, job.folder)?;
    if run.args_of("cicc").is_none() {
        return Ok(None);
    }
    let mut output = String::new();
    for line in &run.commands {
        let (program, args) = (Path::new(&line[0]), without_overridden(&line[1..]));
        let tool = program.file_name().unwrap_or_default().to_string_lossy();
        let command = match &*tool {
            "rm" => continue,
            "cicc" | "ptxas" => {
                launcher.wrap(as_nvcc_would(&run, tool_of(compiler.toolkit, &tool)?))
            }
            _ => compiler.with_header_lists(as_nvcc_would(&run, program)),
        };
        let stage = match &*tool {
            "cicc" => Stage::FrontEnd,
            "ptxas" => Stage::Assemble,
            "fatbinary" => Stage::Pack,
            _ if args.iter().any(|arg| arg == "-E") => Stage::Preprocess,
            _ => Stage::Object,
        };
        output +=
            &runner.run(Job { stage, width: 1, ..job.clone() }, |_| Ok(command.args(&args)))?;
        if let (Stage::Preprocess, Some(text)) = (stage, args.last()) {
            let raw = job.folder.read(text)?;
            job.folder.write(text, preprocessed::parse(&raw, &spelling(session, unit)).text)?;
        }
    }
    Ok(Some(output))
}

fn tool_of(toolkit: &Toolkit, tool: &str) -> Result<PathBuf> {
    toolkit.tool(tool).ok_or_else(|| {
        let message = format!("{toolkit} has no {tool} for WARPSMITH_LAUNCHER to run");
        Error::new(ErrorKind::Toolkit, message).help("unset WARPSMITH_LAUNCHER")
    })
}

/// A program, with the variables that nvcc would set for it.
fn as_nvcc_would(run: &DryRun, program: impl Into<PathBuf>) -> Command {
    let mut command = Command::new(program).set("LC_ALL", "C");
    for (name, value) in &run.variables {
        if ["NVVMIR_LIBRARY_DIR", "LD_LIBRARY_PATH", "PATH"].contains(&name.as_str()) {
            command = command.set(name, value);
        }
    }
    command
}

/// Drops nvcc's choice of each name that ours, later in the list, replaces: one is a real path.
fn without_overridden(args: &[String]) -> Vec<String> {
    let mut kept = Vec::new();
    let mut rest = args.iter();
    while let Some(arg) = rest.next() {
        if arg.starts_with("--") && arg.ends_with("_name") && rest.as_slice().contains(arg) {
            rest.next();
        } else {
            kept.push(arg.clone());
        }
    }
    kept
}
