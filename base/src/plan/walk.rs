//! Finds the files in a folder and its subfolders.

use crate::util::error::{Error, Result};
use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::{fs, io};
use warpsmith_util::lists::{sort, sorted};

pub struct FoundFile {
    pub path: PathBuf,
    /// The names of the folders between the root of the search and the file.
    pub folders: Vec<String>,
}

/// Returns the files below `root` that have one of the extensions, sorted by path.
///
/// Each folder is entered once, however many links lead to it. Links are followed last, so that a
/// folder which also lies below `root` is found under its real name.
pub fn files(root: &Path, extensions: &[&str]) -> Result<Vec<FoundFile>> {
    let real_root = fs::canonicalize(root).map_err(unreadable(root))?;
    let mut pending = VecDeque::new();
    pending.push_back((root.to_owned(), Vec::new()));
    let mut entered = HashSet::new();
    let mut found = Vec::new();
    while let Some((folder, names)) = pending.pop_front() {
        let real = fs::canonicalize(&folder).map_err(unreadable(&folder))?;
        let leads_above_root = real != real_root && real_root.starts_with(&real);
        if leads_above_root || !entered.insert(real) {
            continue;
        }
        for path in sorted_entries(&folder).map_err(unreadable(&folder))? {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            // Hidden files include editors' lock files and macOS's `._x.cu`. `CACHEDIR.TAG` marks
            // Cargo's target folder, if Cargo created it. See
            // https://github.com/rust-lang/cargo/issues/12441.
            if name.starts_with('.') || path.join("CACHEDIR.TAG").exists() {
                continue;
            }
            if path.is_dir() {
                let mut below = names.clone();
                below.push(name);
                if path.is_symlink() {
                    pending.push_back((path, below));
                } else {
                    pending.push_front((path, below));
                }
            } else if has_extension(&path, extensions) {
                found.push(FoundFile { path, folders: names.clone() });
            }
        }
    }
    sort(&mut found, &|a, b| a.path.cmp(&b.path));
    Ok(found)
}

pub(super) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|own| extensions.iter().any(|wanted| own.eq_ignore_ascii_case(wanted)))
}

fn sorted_entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        paths.push(entry?.path());
    }
    Ok(sorted(paths))
}

fn unreadable(folder: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| {
        Error::io("read the folder", folder)(cause).help("paths start at the crate's folder")
    }
}
