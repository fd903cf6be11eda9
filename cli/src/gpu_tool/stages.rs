//! This program runs twice more for each of the user's programs: once outside the tool, as Cargo's
//! runner, and once inside it, where it starts the user's program.
//!
//! The inner stage proves that the program has started. Without a driver, compute-sanitizer starts
//! nothing, and exits with 0. The stage also gives the program its own locale back.

use super::folder::{Plan, Record, Start};
use crate::output::{Answer, Verdict};
use crate::user_command;
use cargo_warpsmith::error::{Error, Result};
use signal_hook::consts::SIGINT;
use signal_hook::flag;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// The first argument of the outer stage. The Rust target and the program's words follow it.
pub const OUTSIDE: &str = "--outside-tool";
/// The first argument of the inner stage, for each way to [`Start`]. The program's record and its
/// words follow it.
const AS_CHILD: &str = "--inside-tool-as-child";
const IN_PLACE: &str = "--inside-tool-in-place";
/// Names the folder that has the [`Plan`].
pub const FOLDER_VARIABLE: &str = "WARPSMITH_TOOL_FOLDER";
/// Is set for the user's program, which may run Cargo in turn, as `cargo xtask` does.
pub const INSIDE_VARIABLE: &str = "WARPSMITH_INSIDE_TOOL";
/// Carries the user's `LC_ALL` past the tool.
const LOCALE_VARIABLE: &str = "WARPSMITH_OWN_LC_ALL";

/// Runs a stage, if these arguments name one. clap does not see them, so that all the program's
/// arguments reach it as they are.
pub fn run_if_named(arguments: &[OsString]) -> Option<Result<Answer>> {
    let code = match arguments {
        [_, _] => return None,
        [stage, target, words @ ..] if stage == OUTSIDE => {
            as_runner(&target.to_string_lossy(), words)
        }
        [stage, record, words @ ..] if stage == AS_CHILD => as_child(&Record(record.into()), words),
        #[cfg(unix)]
        [stage, record, words @ ..] if stage == IN_PLACE => in_place(&Record(record.into()), words),
        _ => return None,
    };
    Some(code.map(Answer::exit_code))
}

fn as_runner(target: &str, words: &[OsString]) -> Result<u8> {
    survive_one_interrupt()?;
    let Some(folder) = env::var_os(FOLDER_VARIABLE).map(PathBuf::from) else {
        return Err(Error::new(format!("{FOLDER_VARIABLE} did not reach Cargo's runner"))
            .help("build the program first, and run it with --exec"));
    };
    let plan = Plan::read(&folder)?;
    let runner = plan.runners.get(target).map_or(&[][..], Vec::as_slice);
    if env::var_os(INSIDE_VARIABLE).is_some() {
        // The tool that is attached already follows all child processes.
        return user_command::run_program(&mut command_of(&[runner, words].concat()));
    }
    let (mut tool, record) = tool_command(&plan, &folder, runner, words)?;
    run_tool(&mut tool, &record, words)
}

/// Makes the command that runs the program `words` under the tool, through the user's `runner`.
pub fn tool_command(
    plan: &Plan,
    folder: &Path,
    runner: &[OsString],
    words: &[OsString],
) -> Result<(Command, Record)> {
    let record = Record::create(folder)?;
    // Both tools expand `%p` and the like in the name of a file.
    let log = record.log().to_string_lossy().replace('%', "%%");
    let mut tool = Command::new(&plan.tool);
    tool.args(&plan.arguments).args(["--log-file", &log]);
    // The tools write numbers in the way of the locale.
    tool.env("LC_ALL", "C").envs(env::var_os("LC_ALL").map(|own| (LOCALE_VARIABLE, own)));
    let stage = if plan.start == Start::InPlace && cfg!(unix) { IN_PLACE } else { AS_CHILD };
    tool.arg(this_program()?).arg(stage).arg(&record.0).args(runner).args(words);
    Ok((tool, record))
}

/// Runs what [`tool_command`] has made, and returns the exit code of the user's program.
pub fn run_tool(tool: &mut Command, record: &Record, words: &[OsString]) -> Result<u8> {
    let name = Path::new(&words[0]).file_name().unwrap_or(&words[0]).to_string_lossy();
    record.while_running(&name, || {
        let code = user_command::run_program(tool)?;
        if record.process().is_some() && record.exit_code().is_none() {
            record.write_exit_code(code)?;
        }
        Ok(record.exit_code().unwrap_or(Verdict::Failed as u8))
    })
}

fn as_child(record: &Record, words: &[OsString]) -> Result<u8> {
    survive_one_interrupt()?;
    let ended = user_command::run_program(&mut users_program(words));
    record.write_exit_code(*ended.as_ref().unwrap_or(&(Verdict::Failed as u8)))?;
    // The tool would report any other code as an error of its own.
    ended.map(|_| 0)
}

#[cfg(unix)]
fn in_place(record: &Record, words: &[OsString]) -> Result<u8> {
    record.write_process(std::process::id())?;
    let mut program = users_program(words);
    let cause = std::os::unix::process::CommandExt::exec(&mut program);
    Err(user_command::cannot_start(&program, cause))
}

fn users_program(words: &[OsString]) -> Command {
    let mut program = command_of(words);
    match env::var_os(LOCALE_VARIABLE) {
        Some(own) => program.env("LC_ALL", own).env_remove(LOCALE_VARIABLE),
        None => program.env_remove("LC_ALL"),
    };
    program.env(INSIDE_VARIABLE, "1");
    program
}

fn command_of(words: &[OsString]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

pub fn this_program() -> Result<PathBuf> {
    env::current_exe().map_err(Error::io("find", "cargo-warpsmith".as_ref()))
}

/// Lets Ctrl-C end only the user's program, so that what the tool has found so far is reported. A
/// second Ctrl-C ends this process too. The returned flag says whether there was one.
pub fn survive_one_interrupt() -> Result<Arc<AtomicBool>> {
    let interrupted = Arc::new(AtomicBool::new(false));
    flag::register_conditional_default(SIGINT, interrupted.clone())
        .and_then(|_| flag::register(SIGINT, interrupted.clone()))
        .map_err(|cause| Error::new(format!("cannot handle Ctrl-C: {cause}")))?;
    Ok(interrupted)
}
