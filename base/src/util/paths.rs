//! Compares and tidies paths, of which Windows accepts many spellings for one file.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};

/// Removes `.` components and doubled separators from a path, and also the Windows prefix `\\?\`,
/// which cl.exe rejects: <https://github.com/rust-lang/rust/issues/42869>.
pub(crate) fn tidy(path: &Path) -> PathBuf {
    let plain = match path.to_str().and_then(|text| text.strip_prefix(r"\\?\")) {
        Some(on_drive) if on_drive.get(1..2) == Some(":") => on_drive.into(),
        Some(on_share) if on_share.starts_with(r"UNC\") => on_share.replacen("UNC", r"\", 1).into(),
        _ => path.to_owned(),
    };
    plain.components().collect()
}

/// Resolves the links in a path. Unlike `canonicalize`, it gives no prefix `\\?\` on Windows, with
/// which the result would equal no path from a user or a compiler.
///
/// # Errors
///
/// Fails if the path does not exist.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    Ok(tidy(&path.canonicalize()?))
}

/// A text in which the spellings of one path are equal. Each byte keeps its offset.
pub(crate) fn comparable(text: &str) -> Cow<'_, str> {
    if cfg!(windows) { comparable_on_windows(text).into() } else { text.into() }
}

/// Windows ignores case, and accepts both separators. MSVC mixes them, and editors change the case
/// of a drive's letter.
fn comparable_on_windows(text: &str) -> String {
    text.to_ascii_lowercase().replace('\\', "/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verbatim_windows_path_loses_the_prefix_that_msvc_rejects() {
        assert_eq!(tidy(Path::new(r"\\?\E:\my tools\proj")), Path::new(r"E:\my tools\proj"));
        assert_eq!(tidy(Path::new(r"\\?\UNC\server\share")), Path::new(r"\\server\share"));
    }

    #[test]
    fn spellings_of_a_windows_path_compare_equal_and_keep_their_length() {
        let spellings = [r"C:\Größe\Kernels\k.cu", r"c:/größe\kernels/K.CU"];
        let [first, second] = spellings.map(comparable_on_windows);
        assert_eq!((first.len(), first), (spellings[0].len(), second));
    }
}
