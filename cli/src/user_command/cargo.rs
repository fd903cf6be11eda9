//! Prepares the user's Cargo command. Where findings need source lines, its builds get line
//! information for CUDA and for Rust, and a target folder of their own.

use super::cargo_line::{own_arguments, values_of};
use super::wrapper::Wrapper;
use cargo_warpsmith::error::{Error, Result};
use serde::Deserialize;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const BUILT_IN_PROFILES: [&str; 4] = ["dev", "release", "test", "bench"];

/// Makes the command that runs Cargo with these arguments. It also returns the root of the
/// workspace, if there is one.
pub fn command(arguments: &[OsString], wrapper: &Wrapper) -> Result<(Command, Option<PathBuf>)> {
    let (toolchain, arguments) = match arguments {
        [first, rest @ ..] if first.as_encoded_bytes().starts_with(b"+") => (Some(&**first), rest),
        _ => (None, arguments),
    };
    let own = own_arguments(arguments);
    check_words(own, wrapper)?;

    let mut command = cargo(toolchain);
    command.args(arguments);
    let Some(subfolder) = wrapper.folder_with_lines else { return Ok((command, None)) };
    let mut asking = cargo(toolchain);
    asking.args(["metadata", "--no-deps", "--format-version=1"]);
    for option in ["--manifest-path", "--config"] {
        for value in values_of(option, own) {
            asking.arg(option).arg(value);
        }
    }
    // Outside a crate there is no build to displace, and if a manifest is broken, the command
    // itself says so.
    let folders = Folders::ask(asking);
    if let Some(folders) = &folders {
        folders.separate(&mut command, subfolder);
    }

    let mut profiles = BUILT_IN_PROFILES.map(OsStr::new).to_vec();
    // nextest has profiles of its own, and takes Cargo's from `--cargo-profile`.
    for option in ["--profile", "--cargo-profile"] {
        profiles.extend(values_of(option, own));
    }
    for profile in profiles {
        keep_line_tables(&mut command, &profile.to_string_lossy());
    }
    // warpsmith-build reads this variable, and so does nvcc when another build script runs it.
    let mut flags = env::var_os("NVCC_APPEND_FLAGS").unwrap_or_default();
    flags.push(" -lineinfo");
    command.env("NVCC_APPEND_FLAGS", flags);
    Ok((command, folders.map(|folders| folders.workspace_root)))
}

/// Refuses the slips for which Cargo's own message would point the wrong way.
fn check_words(words: &[OsString], wrapper: &Wrapper) -> Result<()> {
    let [first, rest @ ..] = words else { return Ok(()) };
    let name = first.to_string_lossy();
    let no_command = || Error::new(format!("`{name}` is no command of Cargo"));
    if Path::new(first).components().count() > 1 {
        return Err(
            no_command().help("to run a program that is already built, put --exec before it")
        );
    }
    if name == "cargo" {
        let example = format!("cargo warpsmith {} test", wrapper.name);
        return Err(no_command().help(format!("leave it out, as in `{example}`")));
    }
    // Any other command may have options with the same names, or pass them to a program.
    if !["test", "t", "bench", "build", "b", "run", "r"].contains(&&*name) {
        return Ok(());
    }
    for word in rest {
        let word = word.to_string_lossy();
        let option = word.split('=').next().unwrap_or_default();
        if wrapper.options.contains(&option) {
            return Err(Error::new(format!("`cargo {name}` has no option {option}")).help(format!(
                "put it before `{name}` if it is for `{}`, or after `--` if it is for the program",
                wrapper.name
            )));
        }
    }
    Ok(())
}

fn cargo(toolchain: Option<&OsStr>) -> Command {
    match (toolchain, env::var_os("CARGO")) {
        (None, Some(cargo)) => Command::new(cargo),
        // Only rustup's `cargo` on PATH understands `+nightly`.
        _ => {
            let mut cargo = Command::new("cargo");
            cargo.args(toolchain);
            cargo
        }
    }
}

/// The folders that Cargo would use, as `cargo metadata` names them.
#[derive(Deserialize)]
struct Folders {
    workspace_root: PathBuf,
    target_directory: PathBuf,
    /// Cargo 1.91 and later can keep intermediate files apart from the target folder.
    build_directory: Option<PathBuf>,
}

impl Folders {
    fn ask(mut metadata: Command) -> Option<Self> {
        serde_json::from_slice(&metadata.stderr(Stdio::null()).output().ok()?.stdout).ok()
    }

    /// Moves the command's builds below these folders. A `--target-dir` in the command takes
    /// precedence over the variable, so the folder that it names is used as it is.
    fn separate(&self, command: &mut Command, subfolder: &str) {
        command.env("CARGO_TARGET_DIR", self.target_directory.join(subfolder));
        if let Some(folder) = &self.build_directory
            && *folder != self.target_directory
        {
            command.env("CARGO_BUILD_BUILD_DIR", folder.join(subfolder));
        }
    }
}

/// Gives a profile line tables, unless a variable asks for more. Variables override the manifest,
/// and unlike `RUSTFLAGS` they leave the user's configured flags in force.
fn keep_line_tables(command: &mut Command, profile: &str) {
    let prefix = format!("CARGO_PROFILE_{}", profile.to_uppercase().replace('-', "_"));
    let debug = format!("{prefix}_DEBUG");
    let level = env::var(&debug).unwrap_or_default();
    if !["1", "2", "true", "limited", "full"].contains(&level.as_str()) {
        command.env(debug, "line-tables-only");
    }
    command.env(format!("{prefix}_STRIP"), "none");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn misplaced_words_are_refused_and_those_of_other_programs_are_not() {
        let options = &["--arch", "--seed", "--no-checks"];
        let wrapper = Wrapper { name: "emulate", options, folder_with_lines: None };
        let check = |line: &str| {
            let words = Vec::from_iter(line.split(' ').map(OsString::from));
            check_words(own_arguments(&words), &wrapper)
        };
        for line in
            ["cargo test", "test --arch 80", "test name --seed=7", "run --bin x --no-checks"]
        {
            assert!(check(line).is_err(), "{line}");
        }
        for line in ["test --release", "fuzz --seed 7", "run input --seed 7"] {
            assert!(check(line).is_ok(), "{line}");
        }
    }
}
