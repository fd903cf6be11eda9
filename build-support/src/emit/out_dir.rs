//! A build's folder in `OUT_DIR`, and the record there by which the command line finds the build.
//!
//! Cargo never empties `OUT_DIR`, so a folder may be left from a build that the script no longer
//! makes. Each build therefore also sets a variable for the crate. Cargo keeps those of the
//! script's last run alone, and reports them in its `build-script-executed` message.

use crate::util::error::{Error, Result};
use crate::world::console::{Console, Line};
use crate::world::files::write_if_changed;
use std::fs;
use std::path::{Path, PathBuf};
use warpsmith_inspect::metadata::{Metadata, record, snapshot};

/// The generated Rust, which `include_kernels!` reads.
const BINDINGS_FILE: &str = "bindings.rs";
const RECORD_FILE: &str = "metadata";
/// Starts the name of a variable whose value is a build's name.
const VARIABLE_PREFIX: &str = "WARPSMITH_BUILD_";

/// Where one build keeps its files.
#[derive(Clone, Debug)]
pub struct BuildFolder {
    /// The name that was given to `compile`.
    pub name: String,
    /// The folder, which may not exist yet.
    pub path: PathBuf,
}

/// A build that a script made.
#[derive(Clone, Debug)]
pub struct Recorded {
    /// The name that was given to `compile`.
    pub name: String,
    /// What it made.
    pub metadata: Metadata,
    /// Whether a release that kept no record made it. Then its images and steps are unknown, and
    /// the script may have stopped making it since.
    pub is_guess: bool,
}

impl BuildFolder {
    /// The folder of the build called `name`.
    pub fn new(out_dir: &Path, name: &str) -> Self {
        Self { name: name.to_owned(), path: out_dir.join("warpsmith").join(name) }
    }

    pub(super) fn write_bindings(&self, code: &str) -> Result<()> {
        write_if_changed(&self.path.join(BINDINGS_FILE), code)
    }

    pub(crate) fn write_record(&self, metadata: &Metadata, console: &Console) -> Result<()> {
        write_if_changed(&self.path.join(RECORD_FILE), record::encode(metadata))?;
        let variable = VARIABLE_PREFIX.to_owned() + &self.name.replace('-', "_");
        console.say(Line::SetVariable(variable, self.name.clone()));
        Ok(())
    }

    /// What the build made when it last ran.
    ///
    /// # Errors
    ///
    /// If it failed or never ran, or another version of this crate ran it.
    pub fn read_record(&self) -> Result<Metadata> {
        let path = self.path.join(RECORD_FILE);
        let text = fs::read_to_string(&path).map_err(Error::io("read", &path))?;
        record::decode(&text)
            .map_err(|why| Error::input(format!("{} cannot be read: {why}", path.display())))
    }

    /// A script may go on after an error, and must then not include the last build's kernels.
    pub(crate) fn withdraw(&self) {
        for earlier in [BINDINGS_FILE, RECORD_FILE] {
            let _ = fs::remove_file(self.path.join(earlier));
        }
    }
}

impl Recorded {
    /// The builds of a script's last run, from the `out_dir` and `env` of Cargo's message.
    ///
    /// # Errors
    ///
    /// If the record of one cannot be read.
    pub fn of_script(out_dir: &Path, variables: &[(String, String)]) -> Result<Vec<Self>> {
        let mut builds = Vec::new();
        for (variable, name) in variables {
            if variable.strip_prefix(VARIABLE_PREFIX) == Some(&name.replace('-', "_")) {
                let metadata = BuildFolder::new(out_dir, name).read_record()?;
                builds.push(Self { name: name.clone(), metadata, is_guess: false });
            }
        }
        Ok(if builds.is_empty() { Self::of_first_release(out_dir) } else { builds })
    }

    /// A dependency may be pinned to it. It left a snapshot where the record now is.
    fn of_first_release(out_dir: &Path) -> Vec<Self> {
        let mut builds = Vec::new();
        for folder in
            fs::read_dir(BuildFolder::new(out_dir, "").path).into_iter().flatten().flatten()
        {
            if let Ok(text) = fs::read_to_string(folder.path().join(RECORD_FILE))
                && let Ok(metadata) = snapshot::decode(&text)
            {
                let name = folder.file_name().to_string_lossy().into_owned();
                builds.push(Self { name, metadata, is_guess: true });
            }
        }
        builds
    }
}
