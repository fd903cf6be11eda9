//! Programs and files from released versions; `README.md` has the rules.

use std::fs;
use std::path::{Path, PathBuf};

/// A folder of this crate: the programs, or the files that one release stored.
pub fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

/// The files below a folder, relative to it and sorted.
pub fn files_below(root: &Path) -> Vec<PathBuf> {
    let (mut pending, mut files) = (vec![root.to_owned()], Vec::new());
    while let Some(path) = pending.pop() {
        match fs::read_dir(&path) {
            Ok(entries) => pending.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => files.push(path.strip_prefix(root).unwrap().to_owned()),
        }
    }
    files.sort();
    files
}
