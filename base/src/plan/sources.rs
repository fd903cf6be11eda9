//! Finds a build's source files, and works out the options of each.

use super::product;
use super::walk::{self, FoundFile};
use crate::settings::{FileOptions, Settings, Source};
use crate::util::encoding::refuse_wide_encoding;
use crate::util::error::{Error, Result};
use crate::world::console::Console;
use crate::world::roots::{Roots, as_text};
use std::collections::HashSet;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use warpsmith_util::lists::listed;

/// One source file of a build.
pub struct SourceFile {
    /// The absolute path.
    pub path: PathBuf,
    /// The shortened path, which globs match and messages show.
    pub name: String,
    /// The folder names and the file stem from which the Rust module path is made.
    pub module: Vec<String>,
    /// The size in bytes.
    pub size: u64,
    /// The build's options, with those of each matching `for_files` applied.
    pub options: FileOptions,
}

/// The source files of a build.
#[derive(Default)]
pub struct Sources {
    pub files: Vec<SourceFile>,
    /// The folders that were given to `dir`. A new file in one changes the build.
    pub folders: Vec<PathBuf>,
}

/// What `file` and `dir` name, before `exclude` applies.
#[derive(Default)]
struct Listing {
    files: Vec<FoundFile>,
    folders: Vec<PathBuf>,
    /// The shortened paths of the C and C++ files in `folders`, which `dir` does not take.
    host_files: Vec<String>,
}

impl Listing {
    fn of(settings: &Settings, roots: &Roots) -> Result<Self> {
        // The author of a static library may expect `dir` to take host files too, and gets a
        // warning. Other products have no use for them.
        let is_library = product::of(settings).is_library();
        let extensions: &[&str] =
            if is_library { &["cu", "c", "cc", "cpp", "cxx"] } else { &["cu"] };
        let mut listing = Self::default();
        for source in &settings.sources {
            match source {
                Source::File(path) => {
                    listing
                        .files
                        .push(FoundFile { path: roots.resolve(path), folders: Vec::new() });
                }
                Source::Folder(folder) => {
                    let folder = roots.resolve(folder);
                    for file in walk::files(&folder, extensions)? {
                        if walk::has_extension(&file.path, &["cu"]) {
                            listing.files.push(file);
                        } else {
                            listing.host_files.push(roots.shorten(&file.path.to_string_lossy()));
                        }
                    }
                    listing.folders.push(folder);
                }
            }
        }
        Ok(listing)
    }
}

/// Finds the build's files, and applies `exclude` and `for_files` to them. A file that is named
/// twice counts once.
pub fn gather(settings: &Settings, roots: &Roots, console: &Console) -> Result<Sources> {
    let Listing { files: found, folders, mut host_files } = Listing::of(settings, roots)?;
    let mut excludes = Vec::new();
    for glob in &settings.excludes {
        excludes.push(Glob::new(glob)?);
    }
    let mut selectors = Vec::new();
    for rule in &settings.per_file {
        selectors.push(Glob::new(&rule.glob)?);
    }

    let mut files = Vec::new();
    let mut seen = HashSet::new();
    for FoundFile { path, folders: mut module } in found {
        let name = roots.shorten(&path.to_string_lossy());
        if matches_any(&mut excludes, &name) || !seen.insert(name.clone()) {
            continue;
        }
        as_text(&path)?;
        let mut options = settings.common.clone();
        for (glob, rule) in selectors.iter_mut().zip(&settings.per_file) {
            if glob.matches(&name) {
                options.overlay(&rule.options);
            }
        }
        module.push(path.file_stem().unwrap_or_default().to_string_lossy().into_owned());
        let size = check_and_measure(&path, &name)?;
        files.push(SourceFile { path, name, module, size, options });
    }

    host_files.retain(|name| !matches_any(&mut excludes, name) && !seen.contains(name));
    if !host_files.is_empty() {
        console.warn(format!(
            "`dir` takes only .cu files, so the library lacks {}; add each with `.file(..)`, or `.exclude(..)` it",
            listed(&host_files)
        ));
    }
    for glob in &excludes {
        if !glob.has_matched {
            console.warn(format!("exclude({:?}) matches no file", glob.pattern.as_str()));
        }
    }
    if files.is_empty() {
        let folders = listed(folders.iter().map(|folder| folder.display()));
        let place = if folders.is_empty() { folders } else { format!(" (looked in {folders})") };
        return Err(Error::input(format!("the build has no .cu file{place}"))
            .help("add some with `.dir(..)` or `.file(..)`"));
    }
    if let Some(unused) = selectors.iter().find(|glob| !glob.has_matched) {
        let message = format!("for_files({:?}) matches no file", unused.pattern.as_str());
        let names = listed(files.iter().map(|file| &file.name));
        return Err(Error::input(message).help(format!("the build's files are {names}")));
    }
    Ok(Sources { files, folders })
}

/// Whether any glob matches `name`. It tries them all, so that each records whether it has matched.
fn matches_any(globs: &mut [Glob], name: &str) -> bool {
    let mut has_matched = false;
    for glob in globs {
        has_matched |= glob.matches(name);
    }
    has_matched
}

/// Checks that nvcc can read a source file, and returns the file's size.
fn check_and_measure(path: &Path, name: &str) -> Result<u64> {
    // Opening a named pipe would block forever.
    if path.exists() && !path.is_file() {
        return Err(Error::input(format!("{name} is not a regular file"))
            .help("`.file(..)` takes a source file, and `.dir(..)` a folder"));
    }
    let mut head = Vec::new();
    let size = fs::File::open(path).and_then(|file| {
        (&file).take(4).read_to_end(&mut head)?;
        Ok(file.metadata()?.len())
    });
    let size = size.map_err(|cause| {
        Error::io("read", path)(cause).help("paths start at the crate's folder")
    })?;
    refuse_wide_encoding(name, &head)?;
    Ok(size)
}

/// A pattern from `exclude` or `for_files`. It remembers whether it has matched, since one that
/// never does is probably a mistake.
struct Glob {
    pattern: glob::Pattern,
    has_matched: bool,
}

impl Glob {
    fn new(text: &str) -> Result<Self> {
        let pattern = glob::Pattern::new(text.trim_start_matches("./").trim_matches('/'));
        let pattern = pattern
            .map_err(|cause| Error::input(format!("{text:?} is not a glob: {}", cause.msg)))?;
        Ok(Self { pattern, has_matched: false })
    }

    /// Whether the glob matches any sequence of consecutive components of `path`.
    fn matches(&mut self, path: &str) -> bool {
        let options =
            glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        let components: Vec<&str> = path.split(std::path::is_separator).collect();
        for start in 0..components.len() {
            for end in start..components.len() {
                if self.pattern.matches_with(&components[start..=end].join("/"), options) {
                    self.has_matched = true;
                    return true;
                }
            }
        }
        false
    }
}
