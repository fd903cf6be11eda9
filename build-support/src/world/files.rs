//! Writing files and folders.

use crate::util::error::{Error, Result};
use std::{fs, io, path::Path};

/// Leaves a file alone if it has this content already, and never leaves it half written.
///
/// # Errors
///
/// If it, or a folder above it, cannot be written.
pub fn write_if_changed(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let content = content.as_ref();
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

/// Creates a folder, and any missing parents, for this user alone.
pub(crate) fn create_private(folder: &Path, may_exist: bool) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(may_exist).create(folder)
}
