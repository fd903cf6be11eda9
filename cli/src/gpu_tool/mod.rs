//! Runs each program of the user's command under one of NVIDIA's tools, and gathers the tool's logs.
//! `profile` and `sanitize` choose the tool, and read the logs.
//!
//! ```text
//! cargo warpsmith > Cargo > outer stage > tool > inner stage > the user's runner > program
//! ```

mod folder;
mod runner;
mod stages;
mod tool;

pub use folder::Start;
pub use stages::run_if_named as run_stage_if_named;
pub use tool::{Remedy, Tool};

use crate::output::{self, Format, Verdict};
use crate::user_command::{self, Prepared, UserCommand, Wrapper};
use crate::{environment, files};
use cargo_warpsmith::error::{Error, Result};
use folder::{Plan, Record, Run};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::Ordering;

/// The exit code that a shell gives after Ctrl-C.
const INTERRUPTED: u8 = 130;

/// The options that `profile` and `sanitize` share.
#[derive(clap::Args)]
pub struct ToolOptions {
    /// An option for NVIDIA's tool, as in --pass=--launch-skip=100. It can be repeated
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    pub pass: Vec<String>,
    #[command(flatten)]
    pub user: UserCommand,
}

/// What a subcommand asks of its tool.
pub struct Request<'a> {
    pub wrapper: &'a Wrapper,
    pub tool: &'a Tool,
    pub start: Start,
    /// The options on which the reading of the log depends, each as one word.
    pub required: Vec<String>,
    /// The options that `--pass` may replace, each as `--name=value`.
    pub defaults: &'a [&'a str],
}

/// How the user's command went.
pub struct Outcome {
    pub exit_code: u8,
    only_builds: bool,
    pub runs: Vec<Run>,
    /// The folder at which the paths in findings start.
    pub root: Option<PathBuf>,
}

pub fn run(options: &ToolOptions, request: &Request, format: Format) -> Result<Outcome> {
    if std::env::var_os(stages::INSIDE_VARIABLE).is_some() {
        return Err(Error::new("this command is already running under `profile` or `sanitize`")
            .help("run it by itself, since a program can be under only one of NVIDIA's tools"));
    }
    let user = &options.user;
    let arguments = arguments(request, &options.pass)?;
    let Prepared { mut command, root } = user.prepare(request.wrapper)?;
    if !user.only_builds() {
        require_driver(request.wrapper)?;
    }
    let tool = request.tool.find()?.into();
    let runners = if user.exec { BTreeMap::new() } else { runner::configured(&user.targets())? };
    let plan = Plan { tool, arguments, start: request.start, runners };
    let scratch = files::temporary_folder()?;
    plan.write(scratch.path())?;

    let mut record = None;
    if user.exec {
        let made = stages::tool_command(&plan, scratch.path(), &[], &user.command)?;
        (command, record) = (made.0, Some(made.1));
    } else {
        runner::set(&mut command, plan.runners.keys(), scratch.path())?;
    }
    if format == Format::Json {
        // Nothing but the JSON may reach stdout.
        command.stdout(io::stderr());
    }
    let interrupted = stages::survive_one_interrupt()?;
    let exit_code = match record {
        Some(record) => stages::run_tool(&mut command, &record, &user.command)?,
        None => user_command::run_cargo(&mut command)?,
    };
    let runs = Record::read_all(scratch.path())?;
    let exit_code = if interrupted.load(Ordering::Relaxed) { INTERRUPTED } else { exit_code };
    Ok(Outcome { exit_code, only_builds: user.only_builds(), runs, root })
}

/// Refuses a machine that shows no sign of a driver, before the user installs a tool or waits for a
/// build in vain. The tool itself explains a driver that is there but does not work.
fn require_driver(wrapper: &Wrapper) -> Result<()> {
    let context = environment::context();
    if context.env().which("nvidia-smi").is_some() {
        return Ok(());
    }
    let survey = context.gpus();
    if survey.driver_cuda.is_some() || !survey.gpus.is_empty() || !survey.unidentified.is_empty() {
        return Ok(());
    }
    let (name, cause) = (wrapper.name, survey.failures.join("; "));
    Err(Error::new(format!("`{name}` needs an NVIDIA GPU and its driver: {cause}"))
        .help("in a container, pass the GPU in, as with `docker run --gpus all`")
        .help(
            "without a GPU, `cargo warpsmith emulate` finds races and overruns, and \
             `cargo warpsmith report` shows registers and occupancy",
        ))
}

/// The tool's arguments. It refuses an option that is given twice, so the user's options replace
/// the defaults of the same names.
fn arguments(request: &Request, passed: &[String]) -> Result<Vec<OsString>> {
    let mut arguments: Vec<OsString> = Vec::new();
    for option in passed {
        let refused = || Error::new(format!("cannot pass `{option}` to {}", request.tool.title));
        if !option.starts_with("--") {
            return Err(refused().help("write an option's long name, as in --pass=--name=value"));
        }
        if name(option) == "--log-file"
            || request.required.iter().any(|own| name(own) == name(option))
        {
            return Err(
                refused().help(format!("`{}` sets that option itself", request.wrapper.name))
            );
        }
        arguments.push(option.into());
    }
    for default in request.defaults {
        if !passed.iter().any(|option| name(option) == name(default)) {
            arguments.push(default.into());
        }
    }
    arguments.extend(request.required.iter().map(OsString::from));
    Ok(arguments)
}

fn name(option: &str) -> &str {
    option.split_once('=').map_or(option, |(name, _)| name)
}

impl Request<'_> {
    pub fn has_default(&self, option: &str) -> bool {
        self.defaults.iter().any(|default| name(default) == name(option))
    }
}

impl Outcome {
    /// Reports what went wrong, and returns the exit code. If the logs have no result, `why_empty`
    /// says so, and the command fails: a run that has looked at nothing must not pass in CI.
    pub fn conclude(&self, tool: &Tool, why_empty: Option<&str>) -> u8 {
        if self.exit_code == INTERRUPTED {
            output::warn("the command was interrupted, so the results are incomplete");
            return INTERRUPTED;
        }
        // Many programs may fail for one reason, and the first shows it.
        let mut failed = self.runs.iter().filter(|run| !run.tool_errors.is_empty());
        if let Some(run) = failed.next() {
            output::error(tool.failure(&run.program, &run.tool_errors));
            return Verdict::Failed as u8;
        }
        if let Some(run) = self.runs.iter().find(|run| run.exit_code.is_none()) {
            let said = "it did not run the program to its end";
            output::error(tool.failure(&run.program, said).help(
                "any message of its own is above. It starts no program without an NVIDIA driver, \
                 which `cargo warpsmith doctor` checks; `cargo warpsmith emulate` needs none",
            ));
            return Verdict::Failed as u8;
        }
        let Some(why) = why_empty else {
            if self.exit_code != 0 {
                let code = self.exit_code;
                output::warn(format!(
                    "the command failed with code {code}, so the results may be incomplete"
                ));
            }
            return self.exit_code;
        };
        if self.exit_code != 0 || self.only_builds {
            return self.exit_code;
        }
        output::error(if self.runs.is_empty() {
            Error::new(format!("Cargo started no program under {}", tool.title)).help(
                "give a command that runs programs, such as `run` or `test`, and set no runner \
                 with --config",
            )
        } else {
            Error::new(why)
                .help("if the tests that need a GPU are ignored, add `-- --include-ignored`")
        });
        Verdict::No as u8
    }
}
