//! Published crates, built by warpsmith in place of their own build scripts and `ffi.rs`.

use crate::declarations;
use crate::workspace::{Workspace, built_program, gpu, json_lines, out_dir, run};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::{fs, process::Command};
use warpsmith_build::internal::BuildFolder;

pub const CANDLE: Port = Port {
    name: "candle-kernels",
    version: "0.11.1",
    folder: "candle",
    library: Some(Library { name: "moe", ffi: "ffi.rs" }),
};
pub const GUARDED_CANDLE: Port = Port { folder: "guards", library: None, ..CANDLE };
pub const MISTRAL: Port = Port {
    name: "mistralrs-paged-attn",
    version: "0.8.1",
    folder: "mistral",
    library: Some(Library { name: "paged", ffi: "cuda/ffi.rs" }),
};

pub struct Port {
    pub name: &'static str,
    pub version: &'static str,
    /// In `xtask/ports`, with the build script, the check, and the files that replace the crate's.
    folder: &'static str,
    library: Option<Library>,
}

/// A static library, by the name of its build.
struct Library {
    name: &'static str,
    /// The crate's own declarations, in its `src`.
    ffi: &'static str,
}

impl Port {
    /// Its `src` folder.
    pub fn sources(&self, workspace: &Workspace) -> Result<PathBuf> {
        Ok(workspace.fetch(self.name, self.version)?.join("src"))
    }

    /// Builds the check, and prints where the crate's own declarations differ from the C++.
    pub fn build(&self, workspace: &Workspace) -> Result<PathBuf> {
        // A check of the library uses it by its own name.
        let package = if self.library.is_some() { self.name } else { self.folder };
        let folder = workspace.scratch_crate(package, &workspace.as_dependencies())?;
        // candle's own edition and feature, so that its Rust compiles as it is.
        let manifest =
            fs::read_to_string(folder.join("Cargo.toml"))?.replace("\"2024\"", "\"2021\"");
        fs::write(folder.join("Cargo.toml"), manifest + "[features]\ncutile = []\n")?;
        let (theirs, ours) =
            (self.sources(workspace)?, workspace.root.join("xtask/ports").join(self.folder));
        copy_changed(&theirs, &folder.join("src"), Some(&ours.join("src")))?;
        copy_changed(&ours, &folder, None)?;

        let messages = json_lines(
            workspace.cargo_in(&folder).args(["build", "--message-format=json-render-diagnostics"]),
        )?;
        if let Some(Library { name, ffi }) = self.library {
            let metadata = BuildFolder::new(&out_dir(&messages)?, name).read_record()?;
            declarations::compare(&theirs.join(ffi), &metadata)?;
        }
        built_program(&messages, package)
    }

    pub fn build_and_check(&self, workspace: &Workspace) -> Result<()> {
        let program = self.build(workspace)?;
        if gpu().is_some() {
            return run(&mut Command::new(program));
        }
        println!("Built {}. There is no GPU, so nothing was launched.", program.display());
        Ok(())
    }
}

/// Leaves equal files alone, so that Cargo has nothing to do a second time. Skips those that
/// `replaced` has too.
fn copy_changed(from: &Path, to: &Path, replaced: Option<&Path>) -> Result<()> {
    if from.is_dir() {
        fs::create_dir_all(to)?;
        return fs::read_dir(from)?.try_for_each(|entry| {
            let name = entry?.file_name();
            copy_changed(
                &from.join(&name),
                &to.join(&name),
                replaced.map(|folder| folder.join(&name)).as_deref(),
            )
        });
    }
    let content = fs::read(from)?;
    if !replaced.is_some_and(Path::exists) && fs::read(to).ok().as_ref() != Some(&content) {
        fs::write(to, content)?;
    }
    Ok(())
}
