//! The two forms in which the working tree reaches users: packages and a git repository. Both are
//! made locally, and nothing is uploaded.

use crate::workspace::{Workspace, run};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The largest package that crates.io takes, in bytes.
const LARGEST_ARCHIVE: u64 = 10 << 20;
const LICENCES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];

/// A crate as `cargo publish` would upload it.
pub struct Package {
    pub name: String,
    pub version: String,
    /// The `.crate` file.
    pub archive: PathBuf,
    /// The crate's entry in the output of `cargo metadata`.
    pub manifest: Value,
}

/// Packages every crate that may be published. The archives go below `folder`.
pub fn pack(workspace: &Workspace, folder: &Path) -> Result<Vec<Package>> {
    let mut packages = Vec::new();
    for manifest in workspace.members()? {
        // Cargo reports `publish = false` as an empty list of registries.
        if !manifest["publish"].is_null() {
            continue;
        }
        let name = manifest["name"].as_str().context("a crate has no name")?.to_owned();
        let version = manifest["version"].as_str().context("a crate has no version")?.to_owned();
        let archive = folder.join(format!("package/{name}-{version}.crate"));
        packages.push(Package { name, version, archive, manifest });
    }
    let mut cargo = workspace.cargo();
    cargo.args(["package", "--quiet", "--no-verify", "--allow-dirty", "--target-dir"]).arg(folder);
    run(cargo.args(packages.iter().map(|package| format!("--package={}", package.name))))?;
    Ok(packages)
}

impl Package {
    /// Unpacks the archive in `parent`, and returns the crate's folder.
    pub fn unpack(&self, parent: &Path) -> Result<PathBuf> {
        fs::create_dir_all(parent)?;
        // The archive dates every file to 2006, so without `-m` Cargo would see no file as changed.
        run(Command::new("tar").arg("-xmzf").arg(&self.archive).current_dir(parent))?;
        Ok(parent.join(format!("{}-{}", self.name, self.version)))
    }

    /// Checks what crates.io asks of a package, and that the changelog knows its version.
    pub fn check_contents(&self, workspace: &Workspace, unpacked: &Path) -> Result<()> {
        for field in ["description", "license", "readme", "rust_version"] {
            ensure!(self.manifest[field].is_string(), "its manifest has no {field}");
        }
        let size = fs::metadata(&self.archive)?.len();
        ensure!(size <= LARGEST_ARCHIVE, "its {size} bytes are more than crates.io takes");
        for licence in LICENCES {
            let original = fs::read(workspace.root.join(licence))?;
            let is_copy = fs::read(unpacked.join(licence)).is_ok_and(|text| text == original);
            ensure!(is_copy, "it needs a copy of the repository's {licence}");
        }
        let readme = fs::read_to_string(unpacked.join("README.md")).unwrap_or_default();
        let title = format!("# {}", self.name);
        ensure!(readme.lines().next() == Some(&title), "its README.md must start with `{title}`");
        let changelog = fs::read_to_string(workspace.root.join("CHANGELOG.md"))?;
        let heading = format!("## {}", self.version);
        ensure!(changelog.lines().any(|line| line == heading), "CHANGELOG.md lacks `{heading}`");
        Ok(())
    }
}

/// Commits the working tree, with its uncommitted changes, to a new repository in `folder`, and
/// returns that repository's URL.
pub fn repository(workspace: &Workspace, folder: &Path) -> Result<String> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    run(Command::new("git").args(["init", "--quiet", "--bare"]).arg(folder))?;
    let git = || {
        let mut git = Command::new("git");
        git.arg("--git-dir").arg(folder).arg("--work-tree=.").current_dir(&workspace.root);
        git
    };
    run(git().args(["add", "--all"]))?;
    let mut commit = git();
    commit.args(["-c", "user.name=xtask", "-c", "user.email=", "commit", "--quiet"]);
    commit.args(["--no-gpg-sign", "--no-verify", "--message=The working tree"]);
    // With a fixed date the same tree gives the same commit, which Cargo has already compiled.
    for variable in ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"] {
        commit.env(variable, "2000-01-01T00:00:00Z");
    }
    run(&mut commit)?;
    Ok(format!("file://{}", folder.display()))
}
