//! What a build leaves in `OUT_DIR`.

use crate::error::{Error, Result};
use std::fs;
use std::path::{Path, PathBuf};

/// The generated Rust, which `include_kernels!` reads.
pub const BINDINGS_FILE: &str = "bindings.rs";
/// The kernels' metadata and the build's timings, which `cargo warpsmith report` reads.
pub const REPORT_FILE: &str = "metadata";

/// The folder of the build called `name`.
pub fn folder(out_dir: &Path, name: &str) -> PathBuf {
    out_dir.join("warpsmith").join(name)
}

/// A file name that recalls `source` in a tool's messages, and that no shell or tool acts on.
pub(crate) fn harmless_name(index: usize, source: &str) -> String {
    let name = source.rsplit(std::path::is_separator).next().unwrap_or(source);
    let harmless = |c: char| if c.is_ascii_alphanumeric() || c == '.' { c } else { '_' };
    format!("{index}-{}", name.chars().map(harmless).take(100).collect::<String>())
}

/// Leaves a file alone if it has this content already, and never leaves it half written.
pub(crate) fn write_if_changed(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let content = content.as_ref();
    if fs::read(path).is_ok_and(|existing| existing == content) {
        return Ok(());
    }
    let mut partial = path.as_os_str().to_owned();
    partial.push(".partial");
    let written = path.parent().map_or(Ok(()), fs::create_dir_all);
    written
        .and_then(|()| fs::write(&partial, content))
        .and_then(|()| fs::rename(&partial, path))
        .map_err(|cause| {
            let _ = fs::remove_file(&partial);
            Error::io("write", path)(cause)
        })
}

/// Creates a folder, and any missing parents, for this user alone.
pub(crate) fn create_private(folder: &Path, may_exist: bool) -> std::io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(may_exist).create(folder)
}
