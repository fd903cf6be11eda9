//! Running tools through the program that `WARPSMITH_LAUNCHER` names, such as sccache.

use super::compiler::Compiler;
use super::scratch::{Scratch, TEXT_FILE};
use crate::toolkit::without_overridden;
use crate::util::error::{Error, ErrorKind, Result};
use crate::world::environment::Environment;
use crate::world::process::Command;
use std::path::PathBuf;

/// The name by which sccache recognizes the front end's input.
const SCCACHE_TEXT_FILE: &str = "unit.cpp1.ii";

pub struct Launcher {
    program: PathBuf,
}

impl Launcher {
    /// Finds the program that `WARPSMITH_LAUNCHER` names. There is no fallback to `RUSTC_WRAPPER`,
    /// since sccache's support for nvcc trails new toolkits, as it did for CUDA 13.3:
    /// <https://github.com/mozilla/sccache/pull/2722>.
    pub fn configured(env: &Environment) -> Result<Option<Self>> {
        let Some(name) = env.unwatched("WARPSMITH_LAUNCHER") else { return Ok(None) };
        let Some(program) = env.which(name) else {
            let message = format!("WARPSMITH_LAUNCHER is {name:?}, which is no program");
            return Err(Error::input(message)
                .help("name one program, such as sccache, with no arguments; or unset it"));
        };
        Ok(Some(Self { program }))
    }

    /// Whether `command` goes through this launcher.
    pub fn runs(&self, command: &Command) -> bool {
        command.program == self.program
    }

    /// The help for a command that failed when it ran through this launcher.
    pub fn advice(&self) -> String {
        let program = self.program.display();
        format!("this ran through {program}; unset WARPSMITH_LAUNCHER to rule that out")
    }

    pub fn wrap(&self, command: Command) -> Command {
        let mut args = vec![command.program.into_os_string()];
        args.extend(command.args);
        Command { program: self.program.clone(), args, shortcut: None, ..command }
    }

    /// Replaces an nvcc command by the one `tool` that it would run, and wraps that.
    ///
    /// Given nvcc itself, sccache would key on a text that is full of this checkout's paths. The
    /// arguments and inputs of cicc and ptxas are the same in every checkout.
    pub fn wrap_tool_of(
        &self,
        nvcc: Command,
        tool: &str,
        compiler: &Compiler,
        folder: &Scratch,
    ) -> Result<Command> {
        let run = compiler.dry_run_in(nvcc.clone().arg("--keep"), folder)?;
        let Some(args) = run.args_of(tool) else {
            // nvcc most likely refuses a flag, and will say so when it runs.
            return Ok(nvcc);
        };
        let mut args = without_overridden(args);
        if let Some(input) = args.iter_mut().rfind(|arg| *arg == TEXT_FILE) {
            folder.write(SCCACHE_TEXT_FILE, &folder.read(TEXT_FILE)?)?;
            *input = SCCACHE_TEXT_FILE.to_owned();
        }
        let toolkit = compiler.toolkit;
        let Some(program) = toolkit.tool(tool) else {
            let message = format!("{toolkit} has no {tool} for WARPSMITH_LAUNCHER to run");
            return Err(Error::new(ErrorKind::Toolkit, message).help("unset WARPSMITH_LAUNCHER"));
        };
        Ok(self.wrap(run.command(program).args(args)))
    }
}
