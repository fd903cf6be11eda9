//! Writes the crates that are built for Windows.

use super::wine::Wine;
use crate::workspace::{Workspace, run};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::PathBuf;
use std::process::Stdio;
use warpsmith_build::internal::write_if_changed;

/// The README's files. Each is the code block whose first line is a comment with its name.
const IN_README: [&str; 3] = ["build.rs", "kernels/blas.cu", "src/main.rs"];
/// The files of `xtask/windows/features`.
const OF_FEATURES: [&str; 5] =
    ["build.rs", "kernels/large.cu", "kernels/small.cu", "kernels/step.h", "src/main.rs"];

pub struct Crate {
    pub folder: PathBuf,
}

impl Crate {
    /// Writes the README's crate. `checkout` is warpsmith's folder, as its Cargo must spell it.
    pub fn of_readme(workspace: &Workspace, folder: PathBuf, checkout: &str) -> Result<Self> {
        let new = Self::empty(workspace, folder, "readme", checkout)?;
        for file in IN_README {
            new.write(file, &readme_block(workspace, &format!("// {file}"))?)?;
        }
        Ok(new)
    }

    /// Writes a crate that has shards, a struct, a constant, a header, `assert` and `printf`.
    pub fn of_features(workspace: &Workspace, folder: PathBuf, checkout: &str) -> Result<Self> {
        let new = Self::empty(workspace, folder, "features", checkout)?;
        for file in OF_FEATURES {
            let source = workspace.root.join("xtask/windows/features").join(file);
            // git gives a user on Windows these line ends.
            new.write(file, &fs::read_to_string(source)?.replace('\n', "\r\n"))?;
        }
        Ok(new)
    }

    /// Replaces a text in one of the crate's files.
    pub fn edit(&self, file: &str, old: &str, new: &str) -> Result<()> {
        let text = fs::read_to_string(self.folder.join(file))?;
        ensure!(text.contains(old), "{file} has no `{old}`");
        self.write(file, &text.replace(old, new))
    }

    pub fn write(&self, file: &str, text: &str) -> Result<()> {
        Ok(write_if_changed(&self.folder.join(file), text)?)
    }

    fn empty(workspace: &Workspace, folder: PathBuf, name: &str, checkout: &str) -> Result<Self> {
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        let dependencies = readme_block(workspace, "# Cargo.toml")?;
        let checkout = checkout.trim_end_matches(['/', '\\']).escape_debug().to_string();
        let dependencies = dependencies.replace("../warpsmith", &checkout);
        let package = format!("[package]\nname = {name:?}\nedition = \"2024\"\n[workspace]\n");
        let new = Self { folder };
        new.write("Cargo.toml", &(package + &dependencies))?;
        fs::copy(workspace.root.join("Cargo.lock"), new.folder.join("Cargo.lock"))?;
        Ok(new)
    }
}

/// Copies the crates' dependencies to the drive `C:`, so that `cargo.exe` needs no network.
pub fn vendor(workspace: &Workspace, wine: &Wine) -> Result<()> {
    let checkout = workspace.root.to_string_lossy();
    let user = Crate::of_readme(workspace, workspace.scratch("cross-built"), &checkout)?;
    let mut cargo = workspace.cargo_in(&user.folder);
    cargo.args(["vendor", "--quiet", "--respect-source-config", "--versioned-dirs"]);
    run(cargo.arg(wine.drive().join("vendor")).stdout(Stdio::null()))?;
    let config = "source.crates-io.replace-with = 'vendor'\nsource.vendor.directory = 'vendor'\n";
    Ok(write_if_changed(&wine.drive().join(".cargo/config.toml"), config)?)
}

fn readme_block(workspace: &Workspace, first_line: &str) -> Result<String> {
    let readme = fs::read_to_string(workspace.root.join("README.md"))?;
    let blocks = readme.split("```").skip(1).step_by(2);
    let mut codes = blocks.filter_map(|block| Some(block.split_once('\n')?.1));
    let code = codes.find(|code| code.starts_with(first_line));
    Ok(code.with_context(|| format!("no code in the README starts with {first_line}"))?.to_owned())
}
