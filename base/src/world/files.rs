//! Helpers that write files, and create and list folders.

use crate::util::error::{Error, Result};
use std::path::Path;
use std::{fs, io};

/// Writes a file, and creates the folders above it.
///
/// A file that has this content already is left alone, so that its time does not change and Cargo
/// rebuilds nothing. The file is never left half written.
///
/// # Errors
///
/// Fails if the file or a folder above it cannot be written.
pub fn write_if_changed(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    write_bytes_if_changed(path, content.as_ref())
}

fn write_bytes_if_changed(path: &Path, content: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|existing| existing == content) {
        return Ok(());
    }
    let mut partial = path.as_os_str().to_owned();
    partial.push(".partial");
    let write = || {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        fs::write(&partial, content)?;
        fs::rename(&partial, path)
    };
    if let Err(cause) = write() {
        let _ = fs::remove_file(&partial);
        return Err(Error::io("write", path)(cause));
    }
    Ok(())
}

/// Creates a folder that only this user can open. With `may_exist`, it accepts an existing folder
/// and creates missing parents too.
pub(crate) fn create_private(folder: &Path, may_exist: bool) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(may_exist).create(folder)
}

/// Lists the entries of a folder that can be read. A missing or unreadable folder has none.
pub fn entries(folder: &Path) -> Vec<fs::DirEntry> {
    match fs::read_dir(folder) {
        Ok(listing) => listing.flatten().collect(),
        Err(_) => Vec::new(),
    }
}
