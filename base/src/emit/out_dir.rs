//! Manages a build's folder in `OUT_DIR`, and lets the command line find it.
//!
//! Cargo never empties `OUT_DIR`, so a folder may be left over from a build that the script has
//! stopped making. Each build therefore also sets a variable for the crate. Cargo keeps only the
//! variables of the script's last run, and reports them in its `build-script-executed` message.

use super::recipes::Recipe;
use crate::util::error::{Error, Result};
use crate::world::console::{Console, Line};
use crate::world::files::{entries, write_if_changed};
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use warpsmith_model::{Metadata, record};

/// The generated Rust, which `include_kernels!` reads.
const BINDINGS_FILE: &str = "bindings.rs";
/// The text of a compile error. `include_kernels!` reports it if the bindings ask for that.
const FAILURE_FILE: &str = "failure.txt";
/// The [`Recipe`] of each source file.
const RECIPES_FILE: &str = "recipes";
/// The build's metadata, for the command line.
const RECORD_FILE: &str = "metadata";
/// The prefix of the variable that announces a successful build. Its value is the build's name.
const VARIABLE_PREFIX: &str = "WARPSMITH_BUILD_";
/// The prefix of the variable that announces a failed build.
const FAILED_PREFIX: &str = "WARPSMITH_FAILED_";

/// The folder in which one build keeps its files.
#[derive(Clone, Debug)]
pub struct BuildFolder {
    /// The name that was given to `compile`.
    pub name: String,
    /// The folder's path. It may not exist yet.
    pub path: PathBuf,
}

/// A successful build, as read back from its record.
#[derive(Clone, Debug)]
pub struct Recorded {
    /// The name that was given to `compile`.
    pub name: String,
    /// What the build made.
    pub metadata: Metadata,
}

impl BuildFolder {
    /// The folder of the build called `name`.
    pub fn new(out_dir: &Path, name: &str) -> Self {
        Self { name: name.to_owned(), path: out_dir.join("warpsmith").join(name) }
    }

    /// Writes the bindings, with a macro that tells `include_kernels!` not to report a failure.
    pub(super) fn write_bindings(&self, code: &str) -> Result<()> {
        let all_is_well = "macro_rules! __ws_if_failed { ($($report:tt)*) => {}; }\n";
        write_if_changed(&self.path.join(BINDINGS_FILE), [code, all_is_well].concat())
    }

    /// Writes bindings that make `include_kernels!` fail with the text `why`.
    pub(super) fn write_failure(&self, why: &str) -> Result<()> {
        write_if_changed(&self.path.join(FAILURE_FILE), why)?;
        let reporting = "macro_rules! __ws_if_failed { ($($report:tt)*) => { $($report)* }; }\n";
        write_if_changed(&self.path.join(BINDINGS_FILE), reporting)
    }

    /// Removes the images and archives that are not `current`. Those of a renamed or removed source
    /// could be mistaken for current code.
    pub(super) fn remove_other_images(&self, current: &[PathBuf]) {
        let mut kept = HashSet::new();
        for path in current {
            kept.insert(path.clone());
        }
        for entry in entries(&self.path) {
            let path = entry.path();
            let extension = path.extension().unwrap_or_default();
            let is_image = ["fatbin", "ptx", "o", "a", "lib"].iter().any(|own| extension == *own);
            if is_image && !kept.contains(&path) {
                let _ = fs::remove_file(path);
            }
        }
    }

    pub fn write_recipes(&self, encoded: &str) -> Result<()> {
        write_if_changed(&self.path.join(RECIPES_FILE), encoded)
    }

    /// Removes the last run's recipes. A run does this first, since it may end before it has new
    /// ones.
    pub fn forget_recipes(&self) {
        let _ = fs::remove_file(self.path.join(RECIPES_FILE));
    }

    /// Reads how each file is compiled. Returns `None` if the build failed before it planned that,
    /// or came from its snapshot.
    pub fn read_recipes(&self) -> Option<Vec<Recipe>> {
        Recipe::decode(&fs::read_to_string(self.path.join(RECIPES_FILE)).ok()?)
    }

    /// The folders of all builds that a script's last run began, whether or not they succeeded. The
    /// arguments are the `out_dir` and `env` of Cargo's `build-script-executed` message.
    pub fn of_script(out_dir: &Path, variables: &[(String, String)]) -> Vec<Self> {
        let mut folders = Vec::new();
        for prefix in [VARIABLE_PREFIX, FAILED_PREFIX] {
            for name in announced_names(variables, prefix) {
                folders.push(Self::new(out_dir, name));
            }
        }
        folders
    }

    fn announce(&self, prefix: &str, console: &Console) {
        let variable = prefix.to_owned() + &self.name.replace('-', "_");
        console.say(Line::SetVariable(variable, self.name.clone()));
    }

    /// Writes the build's record, and announces the build as successful.
    pub fn write_record(&self, metadata: &Metadata, console: &Console) -> Result<()> {
        write_if_changed(&self.path.join(RECORD_FILE), record::encode(metadata))?;
        self.announce(VARIABLE_PREFIX, console);
        Ok(())
    }

    /// Reads what the build made when it last ran.
    ///
    /// # Errors
    ///
    /// Fails if the build failed or never ran, or if another version of this crate ran it.
    pub fn read_record(&self) -> Result<Metadata> {
        let path = self.path.join(RECORD_FILE);
        let text = fs::read_to_string(&path).map_err(Error::io("read", &path))?;
        record::decode(&text)
            .map_err(|why| Error::input(format!("{} cannot be read: {why}", path.display())))
    }

    /// Announces the build as failed, and removes its files. A script may continue after an error,
    /// and the crate must then not use the results of an earlier run.
    pub fn withdraw(&self, console: &Console) {
        self.announce(FAILED_PREFIX, console);
        self.clear();
    }

    /// Removes all that the build has made, except for the recipes, which an editor needs even
    /// after an error.
    pub(super) fn clear(&self) {
        for entry in entries(&self.path) {
            let path = entry.path();
            if entry.file_name() != RECIPES_FILE && fs::remove_file(&path).is_err() {
                let _ = fs::remove_dir_all(path);
            }
        }
    }

    /// The folders that this or any earlier run of the script has made.
    pub(super) fn all_in(out_dir: &Path) -> Vec<Self> {
        let mut folders = Vec::new();
        for entry in entries(&Self::new(out_dir, "").path) {
            folders.push(Self::new(out_dir, &entry.file_name().to_string_lossy()));
        }
        folders
    }
}

/// The names of the builds that were announced with `prefix`.
fn announced_names<'a>(variables: &'a [(String, String)], prefix: &str) -> Vec<&'a String> {
    let mut names = Vec::new();
    for (variable, name) in variables {
        if variable.strip_prefix(prefix) == Some(&name.replace('-', "_")) {
            names.push(name);
        }
    }
    names
}

impl Recorded {
    /// Reads the successful builds of a script's last run. The arguments are the `out_dir` and
    /// `env` of Cargo's `build-script-executed` message.
    ///
    /// # Errors
    ///
    /// Fails if the record of a build cannot be read.
    pub fn of_script(out_dir: &Path, variables: &[(String, String)]) -> Result<Vec<Self>> {
        let mut builds = Vec::new();
        for name in announced_names(variables, VARIABLE_PREFIX) {
            let metadata = BuildFolder::new(out_dir, name).read_record()?;
            builds.push(Self { name: name.clone(), metadata });
        }
        Ok(builds)
    }
}
