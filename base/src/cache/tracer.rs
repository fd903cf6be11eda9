//! Works out the [`Inputs`] of a preprocessor run from its output.
//!
//! The files that it read are not enough. A new header can hide one that was found later in the
//! search path, so every place where a header may have been looked for is recorded too.

use super::files::Stamp;
use super::inputs::Inputs;
use super::manifest::Manifests;
use super::untraced::Unreported;
use crate::util::paths::{comparable, real_path};
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf, is_separator};
use std::time::SystemTime;
use warpsmith_cpp::preprocessed::{Lookup, Preprocessed};
use warpsmith_util::lists::sorted;

/// The headers that nvcc and gcc look for without any `#include`.
const IMPLICIT_HEADERS: [&str; 2] = ["cuda_runtime.h", "stdc-predef.h"];

/// The inputs of one preprocessor run. The system's are kept apart from the user's, since most
/// source files share them and they are then checked only once.
#[derive(Default)]
pub struct Traced {
    pub own: Inputs,
    pub system: Inputs,
    /// Whether an input changed while the preprocessor ran. It may then have seen other contents
    /// than those recorded here.
    pub is_unsettled: bool,
    /// Whether the recorded inputs may give another text next time, as they do with `__TIME__`.
    pub is_unpredictable: bool,
}

/// The circumstances of one preprocessor run.
pub struct Tracer<'a> {
    pub manifests: &'a Manifests<'a>,
    /// When the preprocessor was started.
    pub started: SystemTime,
    /// The header folders that the user named.
    pub own_folders: Vec<PathBuf>,
    /// All folders that the preprocessor searches, or `None` if they are not known.
    pub search_list: Option<Vec<String>>,
    /// The lookups that must be read from the sources, since the output does not show them.
    pub unreported: Unreported,
}

/// Tells the system's headers from the user's. The innermost known folder around a file decides.
#[derive(Default)]
struct Ownership {
    system_folders: Vec<PathBuf>,
    system_prefixes: Vec<String>,
    own_prefixes: Vec<String>,
}

impl Ownership {
    fn of(tracer: &Tracer) -> Self {
        let mut ownership = Self::default();
        for folder in tracer.search_list.as_deref().unwrap_or_default() {
            let folder = PathBuf::from(folder);
            if !folder.is_absolute() || tracer.own_folders.contains(&folder) {
                continue;
            }
            ownership.system_prefixes.push(as_prefix(&folder));
            // gcc and MSVC shorten the paths of system headers, so the real path occurs too.
            if let Ok(real) = real_path(&folder) {
                ownership.system_prefixes.push(as_prefix(&real));
            }
            ownership.system_folders.push(folder);
        }
        for folder in &tracer.own_folders {
            ownership.own_prefixes.push(as_prefix(folder));
        }
        ownership.own_prefixes.push(as_prefix(&tracer.manifests.roots.of_crate));
        ownership
    }

    fn is_system(&self, path: &str) -> bool {
        let path = comparable(path);
        longest_match(&path, &self.system_prefixes) > longest_match(&path, &self.own_prefixes)
    }
}

fn as_prefix(folder: &Path) -> String {
    format!("{}/", comparable(&folder.to_string_lossy()).trim_end_matches('/'))
}

/// The length of the longest of `prefixes` that `path` starts with, or 0.
fn longest_match(path: &str, prefixes: &[String]) -> usize {
    let mut longest = 0;
    for prefix in prefixes {
        if prefix.len() > longest && path.starts_with(prefix.as_str()) {
            longest = prefix.len();
        }
    }
    longest
}

fn is_absolute(path: &str) -> bool {
    Path::new(path).is_absolute()
}

impl Tracer<'_> {
    pub fn trace(&self, preprocessed: &Preprocessed) -> Traced {
        let mut traced =
            Traced { is_unpredictable: self.search_list.is_none(), ..Traced::default() };
        let ownership = Ownership::of(self);
        let mut searched = Vec::new();
        for lookup in self.add_files_read(preprocessed, &ownership, &mut traced) {
            if is_absolute(&lookup.spelling) {
                self.add_candidate(Path::new(&lookup.spelling), &mut traced);
            } else {
                searched.push(lookup);
            }
        }
        self.add_own_places(&searched, &ownership, &mut traced);
        self.add_system_places(&searched, &ownership, &mut traced);
        traced
    }

    /// Records the files that the preprocessor read, and returns every lookup that they may have
    /// made.
    fn add_files_read(
        &self,
        preprocessed: &Preprocessed,
        ownership: &Ownership,
        traced: &mut Traced,
    ) -> Vec<Lookup> {
        let mut lookups = Vec::new();
        for name in IMPLICIT_HEADERS {
            lookups.push(Lookup { spelling: name.into(), beside: None });
        }
        // A name in quotes is first looked for beside the file that has it, but that file is not
        // always known. `#line` can rename a file, and a `__has_include` may be in a macro that
        // another file expands. Such names count as looked for beside each of the user's files.
        let mut beside_any = BTreeSet::new();
        for lookup in &preprocessed.lookups {
            if lookup.beside.as_deref().is_some_and(|file| !is_absolute(file)) {
                beside_any.insert(lookup.spelling.clone());
            }
            lookups.push(lookup.clone());
        }

        let mut own_files = Vec::new();
        for path in &preprocessed.files {
            // A relative name is the wrapper source, `<built-in>`, or made up by `#line`.
            if !is_absolute(path) {
                continue;
            }
            let in_system = ownership.is_system(path);
            let added = if in_system {
                self.add_system_file(path, traced)
            } else {
                self.add_own_file(Path::new(path), traced)
            };
            let Some(stamp) = added else {
                traced.is_unpredictable = true;
                continue;
            };
            let untraced = self.manifests.files.untraced(path, stamp, self.unreported);
            lookups.extend_from_slice(&untraced.lookups);
            // System headers are not allowed to make a build unpredictable. They define wrappers
            // for `__has_include` and mention the clock macros without using either, which would
            // affect every build.
            if in_system {
                continue;
            }
            own_files.push(path);
            traced.is_unpredictable |= untraced.is_unpredictable;
            for Lookup { spelling, beside } in &untraced.lookups {
                if beside.is_some() {
                    beside_any.insert(spelling.clone());
                }
                // Cargo cannot watch everything in the system's folders. So each path there at
                // which this header could appear is recorded as absent.
                for folder in &ownership.system_folders {
                    self.add_if_absent(&folder.join(spelling), traced);
                }
            }
        }

        for spelling in &beside_any {
            if !is_absolute(spelling) {
                for &file in &own_files {
                    lookups.push(Lookup { spelling: spelling.clone(), beside: Some(file.clone()) });
                }
            }
        }
        lookups
    }

    /// Records every path among the user's folders at which a header may have been looked for.
    fn add_own_places(&self, lookups: &[Lookup], ownership: &Ownership, traced: &mut Traced) {
        let mut beside_own_files = Vec::new();
        for Lookup { spelling, beside } in lookups {
            if let Some(includer) = beside
                && !ownership.is_system(includer)
                && let Some(folder) = Path::new(includer).parent()
                && folder.is_absolute()
            {
                beside_own_files.push(folder.join(spelling));
            }
        }
        for candidate in sorted(beside_own_files) {
            self.add_candidate(&candidate, traced);
        }
        for spelling in sorted(lookups.iter().map(|lookup| lookup.spelling.as_str())) {
            for folder in &self.own_folders {
                self.add_candidate(&folder.join(spelling), traced);
            }
        }
    }

    /// Records the stamp of each system folder in which a new file could change a lookup.
    fn add_system_places(&self, lookups: &[Lookup], ownership: &Ownership, traced: &mut Traced) {
        let mut folders = BTreeSet::new();
        let mut subfolders = HashSet::new();
        subfolders.insert("");
        for Lookup { spelling, beside } in lookups {
            let mut includers_folder = None;
            if let Some(includer) = beside
                && ownership.is_system(includer)
            {
                let (folder, _) = includer.rsplit_once(is_separator).unwrap_or_default();
                folders.insert(format!("{folder}/"));
                includers_folder = Some(folder);
            }
            // The spelling `a/b/c.h` leads through the subfolders `a` and `a/b`.
            for (end, _) in spelling.match_indices(is_separator) {
                let subfolder = &spelling[..end];
                subfolders.insert(subfolder);
                if let Some(folder) = includers_folder {
                    folders.insert(format!("{folder}/{subfolder}"));
                }
            }
        }
        for folder in &ownership.system_folders {
            for subfolder in &subfolders {
                folders.insert(format!("{}/{subfolder}", folder.display()));
            }
        }

        for folder in folders {
            let stamp = Stamp::of(Path::new(&folder));
            // A missing subfolder needs no record, since its parent's stamp changes when it
            // appears. A folder of the search list, or one that is reached through `..`, is
            // recorded even if it is missing, since its parent may have no record.
            let is_searched = folder.ends_with('/');
            let climbs =
                folder.contains("/..") && Path::new(&folder).parent().is_some_and(Path::exists);
            if stamp.is_some() || is_searched || climbs {
                traced.is_unsettled |= stamp.is_some_and(|stamp| !stamp.is_before(self.started));
                traced.system.system_folders.insert(folder, Stamp::token(stamp));
            }
        }
    }

    fn add_system_file(&self, path: &str, traced: &mut Traced) -> Option<Stamp> {
        let stamp = Stamp::of(Path::new(path))?;
        traced.is_unsettled |= !stamp.is_before(self.started);
        traced.system.system_files.insert(path.to_owned(), Stamp::token(Some(stamp)));
        Some(stamp)
    }

    fn add_own_file(&self, path: &Path, traced: &mut Traced) -> Option<Stamp> {
        let (stamp, digest) = self.manifests.files.digest(path)?;
        traced.is_unsettled |= !stamp.is_before(self.started);
        traced.own.files.insert(self.manifests.roots.shorten(&path.to_string_lossy()), digest);
        Some(stamp)
    }

    /// Records a path at which a header may have been looked for: its content if it is a file, and
    /// otherwise its absence.
    fn add_candidate(&self, candidate: &Path, traced: &mut Traced) {
        if self.add_own_file(candidate, traced).is_some() {
            return;
        }
        // A folder with a header's name, such as `cuda/std/tuple`, does not hide that header.
        // Anything else that exists but cannot be read leaves the outcome unknown.
        if !self.add_if_absent(candidate, traced) {
            traced.is_unpredictable |= !candidate.is_dir();
        }
    }

    /// If `path` does not exist, records its outermost missing ancestor (or itself) as absent.
    /// Returns whether it did so.
    fn add_if_absent(&self, path: &Path, traced: &mut Traced) -> bool {
        let Some(missing) = path.ancestors().take_while(|path| !path.exists()).last() else {
            return false;
        };
        traced.own.absent.insert(self.manifests.roots.shorten(&missing.to_string_lossy()));
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::world::environment::Environment;
    use crate::world::files::write_if_changed;
    use crate::world::roots::Roots;
    use std::time::Duration;
    use warpsmith_cpp::preprocessed::{escape, parse};

    #[test]
    fn a_header_that_would_hide_another_is_noticed_from_msvcs_output_too() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| real_path(folder.path()).unwrap().join(name);
        write_if_changed(&path("crate/k.cu"), "#include \"tile.h\"\n").unwrap();
        write_if_changed(&path("system/tile.h"), "").unwrap();
        let pairs = [("CARGO_MANIFEST_DIR", "crate"), ("OUT_DIR", "out")];
        let env =
            Environment::from_pairs(pairs.map(|(name, value)| (name.into(), path(value).into())));
        let roots = Roots::new(&env).unwrap();
        let marker = |name| format!("#line 1 \"{}\"\r\n", escape(&path(name).to_string_lossy()));
        let text = ["crate/k.cu", "system/tile.h"].map(marker).concat();

        let manifests = Manifests::new(&roots);
        let tracer = Tracer {
            manifests: &manifests,
            started: SystemTime::now() + Duration::from_secs(9),
            own_folders: Vec::new(),
            search_list: Some(vec![path("system").to_string_lossy().into_owned()]),
            unreported: Unreported::HasIncludeAndInclude,
        };
        let traced = tracer.trace(&parse(text.as_bytes(), &str::to_owned));
        assert!(!traced.is_unpredictable && manifests.still_hold(&traced.own));
        assert_eq!((traced.own.files.len(), traced.system.system_files.len()), (1, 1));
        write_if_changed(&path("crate/tile.h"), "").unwrap();
        assert!(!manifests.still_hold(&traced.own));
    }
}
