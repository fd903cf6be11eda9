//! The command that the user gives to `emulate`, `profile` or `sanitize`. It is a command of Cargo,
//! or a program that is already built.

mod cargo;
mod cargo_line;
mod wrapper;

pub use wrapper::Wrapper;

use cargo_warpsmith::error::{Error, Result};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

#[derive(clap::Args)]
pub struct UserCommand {
    /// COMMAND is a program that is already built, and not a command of Cargo
    #[arg(long)]
    pub exec: bool,
    /// A command of Cargo with its arguments, such as `test` or `run --release -- --size 64`
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

/// A command that is ready to run.
pub struct Prepared {
    pub command: Command,
    /// The folder at which the paths in findings start: the workspace's, or the working folder.
    pub root: Option<PathBuf>,
}

impl UserCommand {
    pub fn prepare(&self, wrapper: &Wrapper) -> Result<Prepared> {
        let (command, root) = if self.exec {
            let mut command = Command::new(&self.command[0]);
            command.args(&self.command[1..]);
            (command, None)
        } else {
            cargo::command(&self.command, wrapper)?
        };
        Ok(Prepared { command, root: root.or(std::env::current_dir().ok()) })
    }

    /// The values of Cargo's `--target`.
    pub fn targets(&self) -> Vec<String> {
        let values = cargo_line::values_of("--target", cargo_line::own_arguments(&self.command));
        values.iter().map(|value| value.to_string_lossy().into_owned()).collect()
    }

    /// Whether Cargo is asked to build programs and not to run them.
    pub fn only_builds(&self) -> bool {
        let own = cargo_line::own_arguments(&self.command);
        let name = own.iter().find(|word| !word.as_encoded_bytes().starts_with(b"+"));
        let is_build = name.is_some_and(|name| name == "build" || name == "b");
        !self.exec && (is_build || own.iter().any(|word| word == "--no-run"))
    }
}

/// Runs Cargo, and returns the exit code that passes its status on.
pub fn run_cargo(cargo: &mut Command) -> Result<u8> {
    cargo.status().map(exit_code).map_err(|cause| {
        Error::io("run", cargo.get_program().as_ref())(cause)
            .help("install Cargo, or run a program that is already built with --exec")
    })
}

/// Runs a program, and returns the exit code that passes its status on.
pub fn run_program(command: &mut Command) -> Result<u8> {
    command.status().map(exit_code).map_err(|cause| cannot_start(command, cause))
}

pub fn cannot_start(command: &Command, cause: std::io::Error) -> Error {
    let program = Path::new(command.get_program());
    let error = Error::io("run", program)(cause);
    if program.components().count() == 1 && program.is_file() {
        error.help(format!("a bare name is looked for on PATH; write ./{}", program.display()))
    } else {
        error
    }
}

/// A signal gives 128 plus its number, as in a shell.
fn exit_code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        crate::output::error(format!("the program was ended by {status}"));
        return u8::try_from(128 + signal).unwrap_or(u8::MAX);
    }
    // A code on Windows may not fit a byte, and its low byte could read as success.
    status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(u8::MAX)
}
