//! Everything that one run of the preprocessor depended on: the files that it read, and the places
//! where a new file would have been read instead.

use super::files::{Files, Stamp};
use crate::digest::Digest;
use crate::inspect::preprocessed::{Lookup, Preprocessed};
use crate::record::{self, Writer};
use crate::roots::Roots;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Paths are shortened, so that another checkout can check them against its own files.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Inputs {
    pub files: BTreeMap<String, Digest>,
    pub absent: BTreeSet<String>,
    /// System folders, by their stamps: there are too many names that they lack to list those.
    folders: BTreeMap<String, String>,
}

impl Inputs {
    pub fn still_hold(&self, files: &Files, roots: &Roots) -> bool {
        self.files.iter().all(|(path, digest)| {
            files.digest(&roots.expand(path)).is_some_and(|(_, now)| now == *digest)
        }) && self.absent.iter().all(|path| !roots.expand(path).exists())
            && self
                .folders
                .iter()
                .all(|(path, token)| Stamp::token(Stamp::of(Path::new(path))) == *token)
    }

    pub(super) fn encode(&self) -> String {
        let mut out = Writer::default();
        self.files
            .iter()
            .for_each(|(path, digest)| _ = out.record("file").text(path).value(digest));
        self.absent.iter().for_each(|path| _ = out.record("absent").text(path));
        self.folders
            .iter()
            .for_each(|(path, token)| _ = out.record("folder").text(path).text(token));
        out.finish()
    }

    pub(super) fn decode(text: &str) -> Option<Self> {
        let mut inputs = Self::default();
        for (_, kind, mut fields) in record::read(text) {
            match kind {
                "file" => _ = inputs.files.insert(fields.text()?, fields.value()?),
                "absent" => _ = inputs.absent.insert(fields.text()?),
                _ => _ = inputs.folders.insert(fields.text()?, fields.text()?),
            }
        }
        Some(inputs)
    }
}

/// Inputs in two parts, since most files share the system's and it is then checked only once.
#[derive(Debug, Default)]
pub(crate) struct Traced {
    pub own: Inputs,
    pub system: Inputs,
    /// Something changed while the preprocessor ran, so these may not be what it saw.
    pub is_unsettled: bool,
    /// The same inputs may give another text next time.
    pub is_unpredictable: bool,
}

pub(crate) struct Tracer<'a> {
    pub files: &'a Files,
    pub roots: &'a Roots,
    pub started: SystemTime,
    /// The folders that the user named.
    pub own_folders: Vec<PathBuf>,
    /// All that the preprocessor searches; `None` if it does not say.
    pub search_list: Option<Vec<String>>,
}

impl Tracer<'_> {
    pub fn trace(&self, preprocessed: &Preprocessed) -> Traced {
        let mut traced =
            Traced { is_unpredictable: self.search_list.is_none(), ..Traced::default() };
        let searched = self
            .search_list
            .iter()
            .flatten()
            .map(PathBuf::from)
            .filter(|folder| folder.is_absolute());
        let system_folders: Vec<PathBuf> =
            searched.filter(|folder| !self.own_folders.contains(folder)).collect();
        // gcc shortens the paths of system headers, so both spellings of a folder occur.
        let real_folders = system_folders.iter().filter_map(|folder| folder.canonicalize().ok());
        let system_prefixes: Vec<String> =
            system_folders.iter().cloned().chain(real_folders).map(as_prefix).collect();
        let own_prefixes: Vec<String> = self
            .own_folders
            .iter()
            .cloned()
            .chain([self.roots.of_crate.clone()])
            .map(as_prefix)
            .collect();
        let longest = |prefixes: &[String], path: &str| {
            prefixes
                .iter()
                .filter(|prefix| path.starts_with(prefix.as_str()))
                .map(String::len)
                .max()
        };
        let is_system = |path: &str| longest(&system_prefixes, path) > longest(&own_prefixes, path);

        let mut lookups = preprocessed.lookups.clone();
        // Relative names are the wrapper's, `<built-in>`, or made up by `#line`.
        for path in preprocessed.files.iter().filter(|path| Path::new(path).is_absolute()) {
            let in_system = is_system(path);
            let Some(stamp) = self.add_file(Path::new(path), in_system, &mut traced) else {
                traced.is_unpredictable = true;
                continue;
            };
            let untraced = self.files.untraced(path, stamp);
            // System headers define wrappers and mention the clock in comments, and use neither.
            traced.is_unpredictable |= untraced.is_unpredictable && !in_system;
            lookups.extend(untraced.probes.iter().cloned());
        }

        let mut subfolders = BTreeSet::from([""]);
        let mut stamped = BTreeSet::new();
        for Lookup { spelling, beside } in &lookups {
            let parents = spelling.match_indices('/').map(|(end, _)| &spelling[..end]);
            match beside.as_deref().filter(|includer| Path::new(includer).is_absolute()) {
                _ if Path::new(spelling).is_absolute() => {
                    self.add_candidate(Path::new(""), spelling, &mut traced);
                    continue;
                }
                Some(includer) if is_system(includer) => {
                    let (folder, _) = includer.rsplit_once('/').unwrap_or_default();
                    stamped.extend(
                        parents.clone().chain([""]).map(|parent| format!("{folder}/{parent}")),
                    );
                }
                Some(includer) => self.add_candidate(
                    &Path::new(includer).with_file_name(""),
                    spelling,
                    &mut traced,
                ),
                None => {}
            }
            subfolders.extend(parents);
        }
        for spelling in
            crate::targets::sorted(lookups.iter().map(|lookup| lookup.spelling.as_str()))
        {
            self.own_folders
                .iter()
                .for_each(|folder| self.add_candidate(folder, spelling, &mut traced));
        }
        for folder in &system_folders {
            stamped.extend(
                subfolders.iter().map(|subfolder| format!("{}/{subfolder}", folder.display())),
            );
        }
        self.add_folders(stamped, &mut traced);
        traced
    }

    fn add_file(&self, path: &Path, in_system: bool, traced: &mut Traced) -> Option<Stamp> {
        let (stamp, digest) = self.files.digest(path)?;
        traced.is_unsettled |= !stamp.is_before(self.started);
        let part = if in_system { &mut traced.system } else { &mut traced.own };
        part.files.insert(self.roots.shorten(&path.to_string_lossy()), digest);
        Some(stamp)
    }

    /// Records whether `folder/spelling` exists, or the first step on the way that does not.
    fn add_candidate(&self, folder: &Path, spelling: &str, traced: &mut Traced) {
        let candidate = folder.join(spelling);
        if self.add_file(&candidate, false, traced).is_some() {
            return;
        }
        match candidate.ancestors().take_while(|path| !path.exists()).last() {
            Some(missing) => {
                _ = traced.own.absent.insert(self.roots.shorten(&missing.to_string_lossy()))
            }
            // A folder of that name, such as `cuda/std/tuple` beside a header. It hides nothing.
            None => traced.is_unpredictable |= !candidate.is_dir(),
        }
    }

    fn add_folders(&self, folders: BTreeSet<String>, traced: &mut Traced) {
        for folder in folders {
            let stamp = Stamp::of(Path::new(&folder));
            let parent = || Path::new(&folder).parent().unwrap_or(Path::new("/"));
            // One that appears changes the stamp of its parent, which is recorded if it is searched.
            if stamp.is_some()
                || folder.ends_with('/')
                || folder.contains("/..") && parent().exists()
            {
                traced.is_unsettled |= stamp.is_some_and(|stamp| !stamp.is_before(self.started));
                traced.system.folders.insert(folder, Stamp::token(stamp));
            }
        }
    }
}

fn as_prefix(folder: PathBuf) -> String {
    format!("{}/", folder.to_string_lossy().trim_end_matches('/'))
}
