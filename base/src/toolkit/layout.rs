//! Finds the programs and headers of a toolkit, and checks that none is missing.

use super::dry_run::DryRun;
use super::{query, supplied};
use crate::util::shell::upsets_a_shell;
use crate::world::environment::Environment;
use crate::world::files::entries;
use std::fs;
use std::path::{Path, PathBuf};

/// Where a toolkit keeps its files. The fields are documented on `Toolkit`.
pub(super) struct Layout {
    pub include_dir: PathBuf,
    pub crt_dir: PathBuf,
    pub supplied_includes: Vec<PathBuf>,
    pub tool_dirs: Vec<PathBuf>,
    pub parts: Vec<PathBuf>,
}

impl Layout {
    /// Locates the toolkit of an nvcc. The error is a clause that says why it cannot be used.
    pub fn of(nvcc: &Path, env: &Environment) -> Result<Self, String> {
        // nvcc is asked where its toolkit is, since the path of a wrapper script does not show
        // that. Even a failed dry run may name the folders. Any that it does not name are looked
        // for in the usual places.
        let dry_run = query::ask(nvcc, &["--dryrun", "-cubin", "layout.ptx"], env);
        let said = DryRun::parse(&dry_run.map(|finished| finished.output).unwrap_or_default());
        let here = said.folder("_HERE_").unwrap_or_else(|| nvcc.with_file_name(""));
        check_path(&here)?;
        let tool_dirs = tool_dirs(&said, &here, env);

        let mut parts = vec![nvcc.to_owned()];
        for tool in ["cicc", "ptxas", "fatbinary"] {
            parts.push(find_tool(&tool_dirs, tool).ok_or_else(|| lacks(tool))?);
        }
        let libraries = said.folder("NVVMIR_LIBRARY_DIR").unwrap_or(here.join("../nvvm/libdevice"));
        parts.push(existing(libraries.join("libdevice.10.bc")).ok_or_else(|| lacks("libdevice"))?);
        for optional in ["nvcc", "cudafe++", "nvlink"] {
            parts.extend(find_tool(&tool_dirs, optional));
        }
        parts.extend(existing(here.join("nvcc.profile")));

        let own = own_header_folders(&said, &here, env);
        let (mut supplied, mut supplied_includes) = (None, Vec::new());
        let mut holder_of = |header: &str| {
            if let Some(folder) = holder_among(&own, header) {
                return Ok(folder);
            }
            let folders = supplied.get_or_insert_with(|| supplied::header_folders(nvcc, env));
            let Some(folder) = holder_among(&folders.clone()?, header) else {
                return Err(lacks(&format!(
                    "the header {header}; if another package has that, as with Nix, name its \
                     folder with -I in NVCC_PREPEND_FLAGS"
                )));
            };
            check_path(&folder)?;
            if !supplied_includes.contains(&folder) {
                supplied_includes.push(folder.clone());
            }
            Ok(folder)
        };
        let crt_dir = holder_of("crt/host_config.h")?;
        let include_dir = holder_of("cuda_runtime.h")?;
        Ok(Self { include_dir, crt_dir, supplied_includes, tool_dirs, parts })
    }
}

/// Refuses a toolkit path that a shell would interpret, since nvcc writes its own folder into every
/// shell command that it runs.
pub(super) fn check_path(path: &Path) -> Result<(), String> {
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

/// The folders in which to look for nvcc's tools. `here` is the folder of the real nvcc.
fn tool_dirs(said: &DryRun, here: &Path, env: &Environment) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    folders.extend(said.folder("CICC_PATH"));
    folders.push(here.to_owned());
    folders.push(here.join("../nvvm/bin"));
    // Of nvcc's `PATH`, only the folders that nvcc added belong to the toolkit.
    let inherited = env.folders("PATH");
    for folder in said.search_path() {
        if !inherited.contains(&folder) {
            folders.push(folder);
        }
    }
    // A distribution's nvcc keeps some of its helpers in /usr/bin.
    folders.push(env.system_path("/usr/bin"));
    folders
}

/// The folders in which nvcc finds headers by itself. `here` is the folder of the real nvcc.
fn own_header_folders(said: &DryRun, here: &Path, env: &Environment) -> Vec<PathBuf> {
    let mut folders = said.include_dirs();
    // Without a host compiler, older releases fail before the dry run names any folder.
    folders.push(here.join("../include"));
    for platform in entries(&here.join("../targets")) {
        folders.push(platform.path().join("include"));
    }
    folders.push(env.system_path("/usr/include"));
    folders
}

/// The first of the folders that has the header.
fn holder_among(folders: &[PathBuf], header: &str) -> Option<PathBuf> {
    let folder = folders.iter().find(|folder| folder.join(header).is_file())?;
    match fs::canonicalize(folder) {
        // On Windows the real path has the prefix `\\?\`, which cl.exe rejects. See
        // https://github.com/rust-lang/rust/issues/42869.
        Ok(real) if cfg!(unix) => Some(real),
        _ => Some(folder.clone()),
    }
}

fn existing(file: PathBuf) -> Option<PathBuf> {
    if file.is_file() { Some(file) } else { None }
}

fn lacks(part: &str) -> String {
    format!("it is a partial install, without {part}")
}
