//! A lock under which a file is read, changed and replaced, so that no other thread's or process's
//! update is lost. The system releases it when its holder dies, and it leaves no file behind.
//!
//! `File::lock` needs Rust 1.89, and a lock on the file itself would not outlast its replacement.

use crate::util::error::{Error, Result};
use std::fs::{self, File};
use std::io;
use std::path::Path;

/// Other updates of the file wait until this is dropped. Readers do not wait.
pub(crate) struct UpdateLock {
    _held: File,
}

impl UpdateLock {
    /// Waits for the lock of the file at the absolute `path`. The file need not exist, and the
    /// folders above it are created.
    pub fn acquire(path: &Path) -> Result<Self> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
        Ok(Self { _held: lock(folder).map_err(Error::io("lock the folder", folder))? })
    }
}

#[cfg(unix)]
fn lock(folder: &Path) -> io::Result<File> {
    use std::ffi::c_int;
    use std::os::fd::AsRawFd;
    const LOCK_EX: c_int = 2;
    // SAFETY: this is the C library's signature of `flock`, which touches no memory of its caller.
    unsafe extern "C" {
        safe fn flock(descriptor: c_int, operation: c_int) -> c_int;
    }

    let folder = File::open(folder)?;
    while flock(folder.as_raw_fd(), LOCK_EX) != 0 {
        let cause = io::Error::last_os_error();
        if cause.kind() != io::ErrorKind::Interrupted {
            return Err(cause);
        }
    }
    Ok(folder)
}

/// Windows cannot lock a folder. So the lock is a file in it that only one handle may have open, and
/// that the system deletes when that handle closes.
#[cfg(windows)]
fn lock(folder: &Path) -> io::Result<File> {
    use std::os::windows::fs::OpenOptionsExt;
    const FILE_FLAG_DELETE_ON_CLOSE: u32 = 0x0400_0000;
    const ERROR_ACCESS_DENIED: i32 = 5;
    const ERROR_SHARING_VIOLATION: i32 = 32;
    const MOST_DENIALS: u32 = 200;

    let mut options = File::options();
    options.write(true).create(true).share_mode(0).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    let mut denials = 0;
    loop {
        let cause = match options.open(folder.join(".warpsmith-lock")) {
            Ok(file) => return Ok(file),
            Err(cause) => cause,
        };
        match cause.raw_os_error() {
            Some(ERROR_SHARING_VIOLATION) => {}
            // Access is denied for a moment while the last holder's file is being deleted.
            Some(ERROR_ACCESS_DENIED) if denials < MOST_DENIALS => denials += 1,
            _ => return Err(cause),
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}
