//! Finds the parts of a toolkit that lie outside nvcc's own folders.
//!
//! Nix has a package for nvcc, another for the runtime, and one for each library. Its shells name
//! their folders in nvcc's variables, or in those of the host compiler and the linker.

use super::query;
use crate::settings::Flags;
use crate::world::environment::Environment;
use std::path::{Path, PathBuf};
use warpsmith_cpp::preprocessed::parse_verbose;

/// The folders in which plain nvcc would look for headers, because of the environment. The error is
/// a clause that says what is wrong with a variable.
pub(super) fn header_folders(nvcc: &Path, env: &Environment) -> Result<Vec<PathBuf>, String> {
    let flags = Flags::of_environment(env).map_err(|error| error.to_string())?;
    let mut folders = Vec::new();
    for folder in flags.include_dirs() {
        folders.push(env.working_folder().join(folder));
    }
    // Installing the headers changes these variables, and must rerun a script that found none.
    for variable in ["CPATH", "CPLUS_INCLUDE_PATH", "NIX_CFLAGS_COMPILE"] {
        env.setting(variable);
    }
    if cfg!(unix) {
        // The host compiler may be a script that adds folders, so it is asked for its list.
        let mut arguments = vec!["-E", "-x", "c++", "/dev/null", "-Xcompiler", "-v"];
        if let Some(compiler) = flags.ccbin.as_deref().or(env.text("NVCC_CCBIN").unwrap_or(None)) {
            arguments.extend(["-ccbin", compiler]);
        }
        if let Ok(finished) = query::ask(nvcc, &arguments, env) {
            for folder in parse_verbose(&finished.output).search_list.unwrap_or_default() {
                folders.push(env.working_folder().join(folder));
            }
        }
    }
    Ok(folders)
}

/// The folders in which the host's linker looks for libraries, because of the environment.
pub(super) fn library_folders(env: &Environment) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for flag in env.text("NIX_LDFLAGS").unwrap_or(None).unwrap_or_default().split_whitespace() {
        folders.extend(flag.strip_prefix("-L").map(PathBuf::from));
    }
    folders.extend(std::env::split_paths(env.setting("LIBRARY_PATH").unwrap_or_default()));
    folders.retain(|folder| folder.is_absolute());
    folders
}
