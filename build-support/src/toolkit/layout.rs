//! Where a toolkit's parts are, and whether it has them all.

use super::dry_run::DryRun;
use super::query;
use crate::util::shell::upsets_a_shell;
use crate::world::environment::Environment;
use std::fs;
use std::path::{Path, PathBuf};

pub(super) struct Layout {
    pub include_dir: PathBuf,
    pub tool_dirs: Vec<PathBuf>,
    pub parts: Vec<PathBuf>,
}

impl Layout {
    /// The error completes "it cannot be used: ...".
    pub fn of(nvcc: &Path, env: &Environment) -> Result<Self, String> {
        // Only nvcc knows where its parts are, since it may be a wrapper script. A run that fails
        // may still have said so; what it leaves unsaid is looked for in the usual places.
        let dry_run = query::ask(nvcc, &["--dryrun", "-cubin", "layout.ptx"], env);
        let said = DryRun::parse(&dry_run.map(|finished| finished.output).unwrap_or_default());
        let here = said.folder("_HERE_").unwrap_or_else(|| nvcc.with_file_name(""));
        check_place(&here)?;
        let tool_dirs = tool_dirs(&said, &here, env);

        let mut parts = vec![nvcc.to_owned()];
        for tool in ["cicc", "ptxas", "fatbinary"] {
            parts.push(find_tool(&tool_dirs, tool).ok_or_else(|| lacks(tool))?);
        }
        let libraries = said.folder("NVVMIR_LIBRARY_DIR").unwrap_or(here.join("../nvvm/libdevice"));
        parts.push(existing(libraries.join("libdevice.10.bc")).ok_or_else(|| lacks("libdevice"))?);
        let optional = ["nvcc", "cudafe++", "nvlink"];
        parts.extend(optional.iter().filter_map(|tool| find_tool(&tool_dirs, tool)));
        parts.extend(existing(here.join("nvcc.profile")));

        Ok(Self { include_dir: include_dir(&said, &here, env)?, tool_dirs, parts })
    }
}

/// nvcc writes its own folder into every shell command that it runs.
pub(super) fn check_place(path: &Path) -> Result<(), String> {
    if upsets_a_shell(path) {
        return Err("its path has a `$`, backtick, quote or backslash, which nvcc would hand to \
                    a shell; install it under a plain path"
            .into());
    }
    Ok(())
}

pub(super) fn find_tool(folders: &[PathBuf], name: &str) -> Option<PathBuf> {
    let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    folders.iter().find_map(|folder| existing(folder.join(&file)))
}

fn tool_dirs(said: &DryRun, here: &Path, env: &Environment) -> Vec<PathBuf> {
    let inherited = env.folders("PATH");
    let mut folders: Vec<PathBuf> = said.folder("CICC_PATH").into_iter().collect();
    folders.extend([here.to_owned(), here.join("../nvvm/bin")]);
    folders.extend(said.search_path().into_iter().filter(|folder| !inherited.contains(folder)));
    // A distribution's nvcc keeps some of its helpers in /usr/bin.
    folders.push(env.system_path("/usr/bin"));
    folders
}

fn include_dir(said: &DryRun, here: &Path, env: &Environment) -> Result<PathBuf, String> {
    let mut folders = said.include_dirs();
    // Older releases look for a host compiler before they say anything.
    let platforms = fs::read_dir(here.join("../targets")).into_iter().flatten().flatten();
    folders.push(here.join("../include"));
    folders.extend(platforms.map(|platform| platform.path().join("include")));
    folders.push(env.system_path("/usr/include"));
    let holder_of = |header: &str| {
        let holder = folders.iter().find(|folder| folder.join(header).is_file());
        holder.ok_or_else(|| lacks(&format!("the header {header}")))
    };
    holder_of("crt/host_config.h")?;
    let folder = holder_of("cuda_runtime.h")?;
    match fs::canonicalize(folder) {
        // On Windows the real path has a prefix which cl.exe rejects.
        Ok(real) if cfg!(unix) => Ok(real),
        _ => Ok(folder.clone()),
    }
}

fn existing(file: PathBuf) -> Option<PathBuf> {
    file.is_file().then_some(file)
}

fn lacks(part: &str) -> String {
    format!("it is a partial install, without {part}")
}
