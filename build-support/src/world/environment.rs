//! The one door to environment variables, which remembers those that Cargo must watch.

use crate::util::error::{Error, Result};
use crate::util::memo::lock;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// The variables of a build, which need not be those of the process.
pub struct Environment {
    variables: BTreeMap<OsString, OsString>,
    watched: Mutex<BTreeSet<String>>,
    /// Where absolute system folders such as `/usr/local/cuda` are looked for.
    pub system_root: PathBuf,
}

impl Environment {
    /// This process's variables, as they are now.
    pub fn of_process() -> Self {
        Self::from_pairs(std::env::vars_os())
    }

    /// These variables and no others.
    pub fn from_pairs(pairs: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        Self {
            variables: pairs.into_iter().map(|(name, value)| (key(name), value)).collect(),
            watched: Mutex::default(),
            system_root: "/".into(),
        }
    }

    /// Sets one, here and not in the process.
    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(key(name), value.into());
    }

    /// A variable whose change need not rerun the build. An empty variable is unset.
    pub fn unwatched(&self, name: &str) -> Option<&OsStr> {
        let value = self.variables.get(&key(name))?;
        (!value.as_encoded_bytes().trim_ascii().is_empty()).then_some(value)
    }

    /// A variable whose change reruns the build.
    pub(crate) fn setting(&self, name: &str) -> Option<&OsStr> {
        lock(&self.watched).insert(name.to_owned());
        self.unwatched(name)
    }

    pub(crate) fn text(&self, name: &str) -> Result<Option<&str>> {
        let Some(value) = self.setting(name) else { return Ok(None) };
        match value.to_str() {
            Some(text) => Ok(Some(text.trim())),
            None => Err(Error::input(format!("{name} is not valid Unicode; set it again"))),
        }
    }

    pub(crate) fn switch(&self, name: &str) -> Result<Option<bool>> {
        match self.text(name)?.map(str::to_ascii_lowercase).as_deref() {
            None => Ok(None),
            Some("1" | "true" | "on" | "yes") => Ok(Some(true)),
            Some("0" | "false" | "off" | "no") => Ok(Some(false)),
            Some(other) => Err(Error::input(format!("{name} is `{other}`; set it to 1 or 0"))),
        }
    }

    /// A variable that Cargo sets for build scripts.
    pub(crate) fn cargo(&self, name: &str) -> Option<&str> {
        self.unwatched(name)?.to_str()
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.variables.iter()
    }

    pub(crate) fn watched(&self) -> Vec<String> {
        lock(&self.watched).iter().cloned().collect()
    }

    /// The folders of a list such as `PATH`.
    pub(crate) fn folders(&self, name: &str) -> Vec<PathBuf> {
        self.unwatched(name).map(|list| std::env::split_paths(list).collect()).unwrap_or_default()
    }

    /// The folder against which relative settings are read: the crate's, under Cargo.
    pub(crate) fn working_folder(&self) -> PathBuf {
        let of_crate = self.unwatched("CARGO_MANIFEST_DIR").map(PathBuf::from);
        of_crate.or_else(|| std::env::current_dir().ok()).unwrap_or_default()
    }

    /// Finds a program as a shell would.
    pub fn which(&self, program: impl AsRef<OsStr>) -> Option<PathBuf> {
        which::which_in(program, self.unwatched("PATH"), self.working_folder()).ok()
    }

    pub(crate) fn system_path(&self, absolute: &str) -> PathBuf {
        self.system_root.join(absolute.trim_start_matches('/'))
    }

    /// Existing folders for temporary files, best first.
    pub(crate) fn temporary_folders(&self) -> impl Iterator<Item = PathBuf> {
        let named = self.unwatched("TMPDIR").map(PathBuf::from);
        let usual = [std::env::temp_dir(), "/tmp".into()];
        named.into_iter().chain(usual).filter(|folder| folder.is_absolute() && folder.is_dir())
    }

    pub(crate) fn cache_home(&self) -> Option<PathBuf> {
        self.user_folder("XDG_CACHE_HOME", ".cache")
    }

    pub(crate) fn data_home(&self) -> Option<PathBuf> {
        self.user_folder("XDG_DATA_HOME", ".local/share")
    }

    fn user_folder(&self, variable: &str, in_home: &str) -> Option<PathBuf> {
        let absolute = |name| self.unwatched(name).map(Path::new).filter(|path| path.is_absolute());
        let parent = match (absolute(variable), absolute("LOCALAPPDATA")) {
            (Some(named), _) => named.to_owned(),
            (None, Some(local_data)) if cfg!(windows) => local_data.to_owned(),
            (None, _) => absolute("HOME")?.join(in_home),
        };
        Some(parent.join("warpsmith"))
    }
}

/// Windows ignores the letter case of a variable's name.
fn key(name: impl Into<OsString>) -> OsString {
    if cfg!(windows) { name.into().to_ascii_uppercase() } else { name.into() }
}
