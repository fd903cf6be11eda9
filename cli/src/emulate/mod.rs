//! The `emulate` command runs Cargo or a program with the emulator in place of the NVIDIA driver.
//!
//! The emulator is a shared library. This command puts it first on the loader's path, and gives it
//! its settings through variables. The library appends each finding to a file, so that the command
//! can fail although the program has ignored the driver's error.

mod findings;
mod gpu;
mod library;
mod toolkit;

use crate::output::{self, Answer, Format};
use crate::user_command::{self, Prepared, UserCommand, Wrapper};
use crate::{environment, files};
use cargo_warpsmith::error::{Error, Result};
use gpu::Gpu;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

const ARCH: &str = "WARPSMITH_EMULATOR_ARCH";
const SEED: &str = "WARPSMITH_EMULATOR_SEED";
const CHECKS: &str = "WARPSMITH_EMULATOR_CHECKS";
const STEPS: &str = "WARPSMITH_EMULATOR_STEPS";
const FINDINGS: &str = "WARPSMITH_EMULATOR_FINDINGS";
/// The folder at which the paths in findings start.
const ROOT: &str = "WARPSMITH_EMULATOR_ROOT";

const WRAPPER: Wrapper = Wrapper {
    name: "emulate",
    options: &["--arch", "--seed", "--no-checks", "--steps"],
    folder_with_lines: Some("emulated"),
};

#[derive(clap::Args)]
#[command(
    after_help = "Options go before the command, as in: cargo warpsmith emulate --seed 7 test\n\
    The exit code is the command's own, or 1 if it succeeded although the emulator found an error."
)]
pub struct Options {
    /// The GPU to emulate, such as 8.9, sm_89, Ada or rtx4090
    #[arg(long, value_name = "GPU", default_value = "H100")]
    arch: String,
    /// Picks the order in which threads run; the same seed gives the same run
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Do not look for races and unwritten values, and so run faster
    #[arg(long)]
    no_checks: bool,
    /// The number of steps after which a kernel is reported as never ending
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    steps: Option<u64>,
    #[command(flatten)]
    user: UserCommand,
}

pub fn run(options: &Options, format: Format) -> Result<Answer> {
    if format == Format::Json {
        return Err(Error::new("`emulate` has no JSON form, since its output is the program's")
            .help("leave --json out; if it is meant for the program, put it after the command"));
    }
    let gpu = Gpu::named(&options.arch)?;
    let scratch = files::temporary_folder()?;
    let context = environment::context();
    // A program that is already built needs no toolkit, and a build that needs one says so itself.
    let toolkit = context.toolkit().ok();

    let Prepared { mut command, root } = options.user.prepare(&WRAPPER)?;
    if !options.user.exec {
        toolkit::ask_for_ptx(&mut command, &gpu, toolkit.as_ref(), &context)?;
    }
    let of_toolkit = toolkit.as_ref().map(toolkit::libraries).unwrap_or_default();
    let folder = library::unpack(context.env(), &of_toolkit, scratch.path())?;
    library::put_first(&mut command, &folder)?;
    let findings = scratch.path().join("findings");
    pass_settings(&mut command, options, &gpu, &findings);

    if let Some(root) = root {
        command.env(ROOT, root);
    }

    let checks = if options.no_checks { ", without checks" } else { "" };
    output::note(format!("emulating {gpu} on the CPU, with seed {}{checks}", options.seed));
    let mut code = if options.user.exec {
        user_command::run_program(&mut command)?
    } else {
        user_command::run_cargo(&mut command)?
    };
    if let Some(summary) = findings::summary(&findings)? {
        output::error(summary);
        code = code.max(1);
    }
    Ok(Answer::exit_code(code))
}

fn pass_settings(command: &mut Command, options: &Options, gpu: &Gpu, findings: &Path) {
    let settings = [
        (ARCH, "--arch", Some(gpu.capability.number().into())),
        (SEED, "--seed", Some(options.seed)),
        (CHECKS, "--no-checks", Some(u64::from(!options.no_checks))),
        (STEPS, "--steps", options.steps),
    ];
    for (name, option, value) in settings {
        let value = value.map(|number| OsString::from(number.to_string()));
        let inherited = std::env::var_os(name);
        if inherited.is_some() && inherited != value {
            output::warn(format!("{name} has no effect on this command; use {option}"));
        }
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command.env(FINDINGS, findings);
}
