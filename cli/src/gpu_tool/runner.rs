//! Makes this program Cargo's [runner], so that only the user's programs run under the tool, and
//! not the compilers and build scripts.
//!
//! [runner]: https://doc.rust-lang.org/cargo/reference/config.html#targettriplerunner

use super::stages::{self, FOLDER_VARIABLE, OUTSIDE};
use cargo_config2::Config;
use cargo_warpsmith::error::{Error, Result};
use std::collections::BTreeMap;
use std::env::{self, consts::EXE_SUFFIX};
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

/// The name under which Cargo finds this program on `PATH`, if it cannot be given the path.
const NAME: &str = "cargo-warpsmith-runner";

/// For each Rust target that Cargo may build for, the words of the user's own runner, if any.
pub fn configured(named_targets: &[String]) -> Result<BTreeMap<String, Vec<OsString>>> {
    let read = || {
        let config = Config::load()?;
        let mut targets = config.build_target_for_config(named_targets)?;
        targets.push(config.host_triple()?.to_owned().into());
        let mut runners = BTreeMap::new();
        for target in targets {
            let mut words = Vec::new();
            if let Some(runner) = config.runner(&target)? {
                words.push(runner.path.into());
                words.extend(runner.args);
            }
            runners.insert(target.triple().to_owned(), words);
        }
        Ok(runners)
    };
    read().map_err(|cause: cargo_config2::Error| {
        let detail = std::error::Error::source(&cause).map(|source| format!(": {source}"));
        Error::new(format!("cannot read Cargo's settings: {cause}{}", detail.unwrap_or_default()))
            .help("check that Cargo works here, or run a program that is already built with --exec")
    })
}

/// Sets the runner of each target. Variables do so, because unlike `--config` they also reach
/// commands such as `cargo nextest`.
pub fn set<'a>(
    cargo: &mut Command,
    targets: impl Iterator<Item = &'a String>,
    folder: &Path,
) -> Result<()> {
    let program = stages::this_program()?;
    // Cargo splits the variable at spaces. `PATH` is changed only then, since that reruns each build
    // script that watches it.
    let runner = match program.to_str() {
        Some(path) if !path.contains(char::is_whitespace) => path,
        _ => {
            cargo.env("PATH", path_with_link(&program, folder)?);
            NAME
        }
    };
    cargo.env(FOLDER_VARIABLE, folder);
    for target in targets {
        let key = target.to_uppercase().replace(['-', '.'], "_");
        cargo.env(format!("CARGO_TARGET_{key}_RUNNER"), format!("{runner} {OUTSIDE} {target}"));
    }
    Ok(())
}

/// Links to `program` from within `folder`, and returns a `PATH` on which [`NAME`] is that link.
fn path_with_link(program: &Path, folder: &Path) -> Result<OsString> {
    let bin = folder.join("bin");
    let link = bin.join(format!("{NAME}{EXE_SUFFIX}"));
    fs::create_dir(&bin).map_err(Error::io("create", &bin))?;
    #[cfg(unix)]
    let linked = std::os::unix::fs::symlink(program, &link);
    #[cfg(not(unix))]
    let linked = fs::copy(program, &link);
    linked.map_err(Error::io("create", &link))?;

    let mut folders = Vec::from_iter(env::var_os("PATH").iter().flat_map(env::split_paths));
    folders.insert(0, bin);
    env::join_paths(folders).map_err(|cause| {
        Error::new(format!("{} cannot be put in PATH: {cause}", folder.display()))
            .help("set TMPDIR to another folder")
    })
}
