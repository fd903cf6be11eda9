//! Running compile steps through sccache.
//!
//! Given nvcc, sccache would key on a text full of this checkout's paths. So it is given cicc and
//! ptxas, whose arguments and inputs are the same in every checkout.

use super::preprocess::{TEXT_FILE, spelling};
use super::scratch::Scratch;
use super::session::{Job, Session};
use crate::environment::Environment;
use crate::error::{Error, ErrorKind, Result};
use crate::inspect::preprocessed;
use crate::metadata::Stage;
use crate::plan::Unit;
use crate::process::Command;
use crate::toolkit::DryRun;
use std::path::{Path, PathBuf};

/// The name by which sccache knows the front end's input.
const SCCACHE_TEXT_FILE: &str = "unit.cpp1.ii";

pub(super) struct Launcher(PathBuf);

impl Launcher {
    /// `RUSTC_WRAPPER` is not inherited: sccache's support for nvcc trails new toolkits.
    pub fn configured(env: &Environment) -> Result<Option<Self>> {
        let Some(program) = env.unwatched("WARPSMITH_LAUNCHER") else { return Ok(None) };
        let missing = || {
            Error::input(format!("WARPSMITH_LAUNCHER is {program:?}, which is no program"))
                .help("name one program, such as sccache, with no arguments; or unset it")
        };
        Ok(Some(Self(env.which(program).ok_or_else(missing)?)))
    }

    pub fn runs(&self, command: &Command) -> bool {
        command.program == self.0
    }

    pub fn advice(&self, failed: &Command) -> Option<String> {
        self.runs(failed).then(|| {
            format!(
                "this ran through {}; unset WARPSMITH_LAUNCHER to rule that out",
                self.0.display()
            )
        })
    }

    fn wrap(&self, command: Command) -> Command {
        let args = std::iter::once(command.program.into_os_string()).chain(command.args).collect();
        Command { program: self.0.clone(), args, ..command }
    }
}

impl Session<'_> {
    /// With a launcher, replaces an nvcc command by the one `tool` that it would run.
    pub(super) fn launched(&self, nvcc: Command, tool: &str, folder: &Scratch) -> Result<Command> {
        let Some(launcher) = &self.launcher else { return Ok(nvcc) };
        let run = self.dry_run(nvcc.clone().arg("--keep"), folder)?;
        let Some(args) = run.args_of(tool) else {
            // Most likely a flag that nvcc refuses, which it will now say.
            return Ok(nvcc);
        };
        let mut args = without_overridden(args);
        if let Some(input) = args.iter_mut().rfind(|arg| *arg == TEXT_FILE) {
            folder.write(SCCACHE_TEXT_FILE, folder.read(TEXT_FILE)?)?;
            *input = SCCACHE_TEXT_FILE.to_owned();
        }
        Ok(launcher.wrap(as_nvcc_would(&run, self.toolkit_tool(tool)?).args(args)))
    }

    /// With a launcher, does the work of an `nvcc -c` tool by tool, and returns what they printed.
    /// `None` leaves the work to nvcc.
    pub(super) fn launch_each_tool(
        &self,
        nvcc: Command,
        unit: &Unit,
        job: &Job,
    ) -> Result<Option<String>> {
        let Some(launcher) = &self.launcher else { return Ok(None) };
        if self.host.platform.is_msvc {
            // There, nvcc's commands need a shell.
            self.context.console.warn("with MSVC, static libraries do not use WARPSMITH_LAUNCHER");
            return Ok(None);
        }
        let run = self.dry_run(nvcc, job.folder)?;
        if run.args_of("cicc").is_none() {
            return Ok(None);
        }
        let mut output = String::new();
        for line in &run.commands {
            let (program, args) = (Path::new(&line[0]), without_overridden(&line[1..]));
            let tool = program.file_name().unwrap_or_default().to_string_lossy();
            let command = match &*tool {
                "rm" => continue,
                "cicc" | "ptxas" => launcher.wrap(as_nvcc_would(&run, self.toolkit_tool(&tool)?)),
                _ => as_nvcc_would(&run, program),
            };
            let stage = match &*tool {
                "cicc" => Stage::FrontEnd,
                "ptxas" => Stage::Assemble,
                "fatbinary" => Stage::Pack,
                _ if args.iter().any(|arg| arg == "-E") => Stage::Preprocess,
                _ => Stage::Object,
            };
            let step = Job { stage, target: job.target.clone(), width: 1, ..*job };
            output += &self.run(step, |_| Ok(command.args(&args)))?;
            if let (Stage::Preprocess, Some(text)) = (stage, args.last()) {
                let raw = job.folder.read(text)?;
                job.folder.write(text, preprocessed::parse(&raw, &spelling(self, unit)).text)?;
            }
        }
        Ok(Some(output))
    }

    fn toolkit_tool(&self, tool: &str) -> Result<PathBuf> {
        self.toolkit.tool(tool).ok_or_else(|| {
            let message = format!("{} has no {tool} for WARPSMITH_LAUNCHER to run", self.toolkit);
            Error::new(ErrorKind::Toolkit, message).help("unset WARPSMITH_LAUNCHER")
        })
    }
}

/// A program, with the variables that nvcc would set for it.
fn as_nvcc_would(run: &DryRun, program: impl Into<PathBuf>) -> Command {
    let is_needed = |name: &str| ["NVVMIR_LIBRARY_DIR", "LD_LIBRARY_PATH", "PATH"].contains(&name);
    let needed = run.variables.iter().filter(|(name, _)| is_needed(name));
    let command = Command::new(program).set("LC_ALL", "C");
    needed.fold(command, |command, (name, value)| command.set(name, value))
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
