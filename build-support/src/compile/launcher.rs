//! Running compile steps through sccache.

use super::preprocess::TEXT_FILE;
use super::scratch::Scratch;
use super::session::Session;
use crate::environment::Environment;
use crate::error::{Error, ErrorKind, Result};
use crate::process::Command;
use std::path::PathBuf;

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

    pub fn advice(&self, failed: &Command) -> Option<String> {
        (failed.program == self.0).then(|| {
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
    pub(super) fn launched_whole(&self, nvcc: Command) -> Command {
        match &self.launcher {
            Some(launcher) => launcher.wrap(nvcc),
            None => nvcc,
        }
    }

    /// With a launcher, replaces an nvcc command by the one `tool` that it would run. sccache does
    /// not cache nvcc on preprocessed text or PTX, but it caches cicc and ptxas; and their
    /// arguments have no path of this checkout in them, so other checkouts get hits.
    pub(super) fn launched(&self, nvcc: Command, tool: &str, folder: &Scratch) -> Result<Command> {
        let Some(launcher) = &self.launcher else { return Ok(nvcc) };
        let run = self.dry_run(nvcc.clone().arg("--keep"), folder)?;
        let Some(args) = run.args_of(tool) else {
            // Most likely a flag that nvcc refuses, which it will now say.
            return Ok(nvcc);
        };
        let lacking = || {
            Error::new(
                ErrorKind::Toolkit,
                format!("{} has no {tool} for WARPSMITH_LAUNCHER to run", self.toolkit),
            )
        };
        let mut command = Command::new(self.toolkit.tool(tool).ok_or_else(lacking)?);
        let mut rest = args.iter();
        while let Some(arg) = rest.next() {
            // nvcc's own choice of these comes first, and ours later.
            let is_overridden =
                arg.starts_with("--") && arg.ends_with("_name") && rest.as_slice().contains(arg);
            if is_overridden {
                rest.next();
            } else if arg == TEXT_FILE
                && !command.args.last().is_some_and(|last| last == "--orig_src_file_name")
            {
                folder.write(SCCACHE_TEXT_FILE, folder.read(TEXT_FILE)?)?;
                command = command.arg(SCCACHE_TEXT_FILE);
            } else {
                command = command.arg(arg);
            }
        }
        let needed = run
            .variables
            .iter()
            .filter(|(name, _)| ["NVVMIR_LIBRARY_DIR", "LD_LIBRARY_PATH"].contains(&name.as_str()));
        Ok(launcher.wrap(needed.fold(command, |command, (name, value)| command.set(name, value))))
    }
}
