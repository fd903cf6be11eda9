//! The only module that reads environment variables. It remembers those that Cargo must watch.

use crate::util::error::{Error, Result};
use crate::util::memo::lock;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// The environment variables of a build, which need not be those of the process.
pub struct Environment {
    /// The names and values, sorted by name.
    variables: Vec<(OsString, OsString)>,
    /// The names of the variables that were read as settings.
    watched: Mutex<BTreeSet<String>>,
    /// The folder under which system paths such as `/usr/local/cuda` are looked for. It is `/`
    /// except in tests.
    pub system_root: PathBuf,
}

impl Environment {
    /// Copies the current variables of this process.
    pub fn of_process() -> Self {
        Self::from_pairs(std::env::vars_os())
    }

    /// Creates an environment with these names and values, and no others.
    pub fn from_pairs(pairs: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        let mut env =
            Self { variables: Vec::new(), watched: Mutex::default(), system_root: "/".into() };
        for (name, value) in pairs {
            env.insert(name, value);
        }
        env
    }

    /// Sets a variable in this environment. The process's own variables do not change.
    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.insert(name.into(), value.into());
    }

    fn insert(&mut self, name: OsString, value: OsString) {
        let name = normalized(name);
        match self.search(&name) {
            Ok(index) => self.variables[index].1 = value,
            Err(index) => self.variables.insert(index, (name, value)),
        }
    }

    fn search(&self, name: &OsString) -> Result<usize, usize> {
        self.variables.binary_search_by(|(known, _)| known.cmp(name))
    }

    /// Reads a variable whose change need not rerun the build script. A blank value counts as
    /// unset.
    pub fn unwatched(&self, name: &str) -> Option<&OsStr> {
        let (_, value) = &self.variables[self.search(&normalized(name.into())).ok()?];
        if value.as_encoded_bytes().trim_ascii().is_empty() { None } else { Some(value) }
    }

    /// Reads a variable, and notes that the build script must run again when it changes.
    pub fn setting(&self, name: &str) -> Option<&OsStr> {
        lock(&self.watched).insert(name.to_owned());
        self.unwatched(name)
    }

    /// Reads a [`setting`](Self::setting) as trimmed text.
    pub fn text(&self, name: &str) -> Result<Option<&str>> {
        let Some(value) = self.setting(name) else { return Ok(None) };
        match value.to_str() {
            Some(text) => Ok(Some(text.trim())),
            None => Err(Error::input(format!("{name} is not valid Unicode; set it again"))),
        }
    }

    /// Reads a [`setting`](Self::setting) that turns something on or off.
    pub fn switch(&self, name: &str) -> Result<Option<bool>> {
        match self.text(name)?.map(str::to_ascii_lowercase).as_deref() {
            None => Ok(None),
            Some("1" | "true" | "on" | "yes") => Ok(Some(true)),
            Some("0" | "false" | "off" | "no") => Ok(Some(false)),
            Some(other) => Err(Error::input(format!("{name} is `{other}`; set it to 1 or 0"))),
        }
    }

    /// Reads a variable that Cargo itself sets for build scripts, and which needs no watch.
    pub(crate) fn cargo(&self, name: &str) -> Option<&str> {
        self.unwatched(name)?.to_str()
    }

    /// Every name and value, sorted by name.
    pub fn all(&self) -> &[(OsString, OsString)] {
        &self.variables
    }

    /// The names of the variables that were read as settings.
    pub(crate) fn watched(&self) -> Vec<String> {
        let mut names = Vec::new();
        for name in &*lock(&self.watched) {
            names.push(name.clone());
        }
        names
    }

    /// Reads a list of folders such as `PATH`, without watching it.
    pub fn folders(&self, name: &str) -> Vec<PathBuf> {
        self.unwatched(name).map(|list| std::env::split_paths(list).collect()).unwrap_or_default()
    }

    /// The folder at which relative paths start. Under Cargo it is the crate's folder.
    pub(crate) fn working_folder(&self) -> PathBuf {
        let of_crate = self.unwatched("CARGO_MANIFEST_DIR").map(PathBuf::from);
        of_crate.or_else(|| std::env::current_dir().ok()).unwrap_or_default()
    }

    /// Finds a program as a shell would.
    pub fn which(&self, program: impl AsRef<OsStr>) -> Option<PathBuf> {
        find_programs(program.as_ref(), self.unwatched("PATH"), &self.working_folder()).next()
    }

    /// Places an absolute system path under [`system_root`](Self::system_root).
    pub(crate) fn system_path(&self, absolute: &str) -> PathBuf {
        self.system_root.join(absolute.trim_start_matches('/'))
    }

    /// The existing folders for temporary files, best first.
    pub(crate) fn temporary_folders(&self) -> impl Iterator<Item = PathBuf> {
        let mut folders = vec![std::env::temp_dir(), "/tmp".into()];
        if let Some(named) = self.unwatched("TMPDIR") {
            folders.insert(0, named.into());
        }
        folders.retain(|folder| folder.is_absolute() && folder.is_dir());
        folders.into_iter()
    }

    /// warpsmith's folder for this user's caches.
    pub fn cache_home(&self) -> Option<PathBuf> {
        self.user_folder("XDG_CACHE_HOME", ".cache")
    }

    /// warpsmith's folder for this user's data, such as installed toolkits.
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

/// Yields every program called `name` in the folders of `search_path`, which is a list like `PATH`.
/// A name with a separator is a path instead, and starts at `working_folder`.
pub(crate) fn find_programs<'a>(
    name: &'a OsStr,
    search_path: Option<&'a OsStr>,
    working_folder: &'a Path,
) -> impl Iterator<Item = PathBuf> + 'a {
    // This is the only call of `which`, whose search rustc compiles anew for each type of argument.
    let mut found = which::which_in_all(name, search_path, working_folder).ok();
    std::iter::from_fn(move || found.as_mut()?.next())
}

/// Makes a variable's name upper case on Windows, which ignores its case.
fn normalized(name: OsString) -> OsString {
    if cfg!(windows) { name.to_ascii_uppercase() } else { name }
}
