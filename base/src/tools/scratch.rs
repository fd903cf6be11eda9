//! The temporary folders in which tools run. nvcc hands its arguments to a shell, so it is given
//! only short, fixed names within such a folder, and never a user's path.

use crate::util::encoding::with_unix_line_ends;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::shell::upsets_a_shell;
use crate::world::files::create_private;
use std::borrow::Cow;
use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use warpsmith_code::complete::is_complete;

/// A preprocessed text. nvcc takes this extension for CUDA that needs no preprocessing.
pub const TEXT_FILE: &str = "unit.cup";
pub const IR_FILE: &str = "unit.bc";
pub const PTX_FILE: &str = "unit.ptx";
/// The response file that has the arguments for the host compiler's preprocessor.
pub const RESPONSE_FILE: &str = "unit.rsp";

/// A folder that is removed when this is dropped.
pub struct Scratch(PathBuf);

impl Scratch {
    /// Creates the parent of all of a build's scratch folders. It lies inside `preferred`, unless
    /// that path has characters that nvcc's shell would interpret.
    pub fn for_build(preferred: &Path) -> Result<Self> {
        let inside = preferred.join("scratch");
        // A build that was killed may have left its folder behind.
        let _ = fs::remove_dir_all(&inside);
        fs::create_dir_all(preferred).map_err(Error::io("create", preferred))?;
        if is_harmless(preferred) {
            return Self::create(inside);
        }
        let Some(temporary) =
            [std::env::temp_dir(), "/tmp".into()].into_iter().find(|folder| is_harmless(folder))
        else {
            let message = format!(
                "nvcc would run parts of the path {} as shell commands",
                preferred.display()
            );
            return Err(Error::input(message)
                .help("set TMPDIR to a folder without `$`, backticks or quotes in its path"));
        };
        let nanos = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        Self::create(temporary.join(format!("warpsmith-{}-{nanos}", std::process::id())))
    }

    fn create(folder: PathBuf) -> Result<Self> {
        create_private(&folder, false).map_err(Error::io("create", &folder))?;
        Ok(Self(folder))
    }

    pub fn subfolder(&self) -> Result<Self> {
        static SERIAL: AtomicUsize = AtomicUsize::new(0);
        Self::create(self.0.join(SERIAL.fetch_add(1, Ordering::Relaxed).to_string()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn write(&self, name: &str, content: &[u8]) -> Result<()> {
        let path = self.0.join(name);
        fs::write(&path, content).map_err(Error::io("write", &path))
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        let path = self.0.join(name);
        fs::read(&path).map_err(Error::io("read the compiler's output", &path))
    }

    /// Reads a file that a tool has just written, and fails if it is truncated. The tool's exit
    /// code does not tell, since some exit with 0 on a full disk. A text gets Unix's line ends.
    pub fn read_complete(&self, name: &str) -> Result<Vec<u8>> {
        let bytes = self.read(name)?;
        if !is_complete(name, &bytes) {
            return Err(self.truncated(name));
        }
        let is_text = [".ptx", ".gpu", ".c"].iter().any(|extension| name.ends_with(extension));
        if is_text && let Cow::Owned(converted) = with_unix_line_ends(&bytes) {
            return Ok(converted);
        }
        Ok(bytes)
    }

    /// Like [`read_complete`](Self::read_complete), for a file that a tool may leave out.
    pub fn read_if_written(&self, name: &str) -> Result<Option<Vec<u8>>> {
        if self.0.join(name).exists() { Ok(Some(self.read_complete(name)?)) } else { Ok(None) }
    }

    /// Fails if any file here is truncated. This is for a command that ran several tools, each of
    /// which trusted the output of the one before.
    pub fn check_all_complete(&self) -> Result<()> {
        for entry in fs::read_dir(&self.0).map_err(Error::io("read", &self.0))?.flatten() {
            self.read_complete(&entry.file_name().to_string_lossy())?;
        }
        Ok(())
    }

    /// The error for a file here that a tool left truncated.
    pub fn truncated(&self, name: &str) -> Error {
        self.disk_is_full(&format_args!("the compiler wrote only a part of {name}"))
    }

    /// Fails unless this many bytes can be written here.
    pub fn check_room(&self, bytes: usize) -> Result<()> {
        use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        let path = self.0.join("room");
        let written = fs::write(&path, vec![0; bytes]);
        let _ = fs::remove_file(path);
        match written {
            Err(cause) if [StorageFull, QuotaExceeded, FileTooLarge].contains(&cause.kind()) => {
                Err(self.disk_is_full(&cause))
            }
            _ => Ok(()),
        }
    }

    fn disk_is_full(&self, sign: &dyn Display) -> Error {
        let message = format!("the disk that holds {} is full: {sign}", self.0.display());
        Error::new(ErrorKind::Io, message).help(
            "free some space and build again, or set CARGO_TARGET_DIR to a folder on another disk",
        )
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

/// Whether nvcc can work in this folder. nvcc puts the real path of its input on a shell's command
/// line in double quotes, so the path must have nothing that a shell interprets there.
fn is_harmless(folder: &Path) -> bool {
    folder.canonicalize().is_ok_and(|real| !upsets_a_shell(&real))
}
