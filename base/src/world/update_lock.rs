//! A lock under which a file is read, changed and replaced, so that no other thread's or process's
//! update is lost. The system releases it when its holder dies, and it leaves no file behind.
//!
//! `File::lock` needs Rust 1.89, and a lock on the file itself would not outlast its replacement.

use crate::util::error::{Error, Result};
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

/// An update takes milliseconds. Cargo shows nothing of a script that still runs, so a lock that
/// some other program holds must end in an error.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
const PAUSE: Duration = Duration::from_millis(10);

/// Other updates of the file wait until this is dropped. Readers do not wait.
pub(crate) struct UpdateLock {
    _held: File,
}

impl UpdateLock {
    /// Waits for the lock of the file at the absolute `path`. The file need not exist, and the
    /// folders above it are created.
    pub fn acquire(path: &Path) -> Result<Self> {
        Self::acquire_within(path, LONGEST_WAIT)
    }

    fn acquire_within(path: &Path, longest_wait: Duration) -> Result<Self> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
        let start = Instant::now();
        loop {
            match try_lock(folder) {
                Ok(held) => return Ok(Self { _held: held }),
                Err(_) if start.elapsed() < longest_wait => std::thread::sleep(PAUSE),
                Err(cause) => {
                    return Err(Error::io("lock the folder", folder)(cause).help(
                        "another program may hold a lock on that folder; end it, or keep the file in a folder of its own",
                    ));
                }
            }
        }
    }
}

#[cfg(unix)]
fn try_lock(folder: &Path) -> io::Result<File> {
    use std::ffi::c_int;
    use std::os::fd::AsRawFd;
    const LOCK_EX: c_int = 2;
    const LOCK_NB: c_int = 4;
    // SAFETY: this is the C library's signature of `flock`, which touches no memory of its caller.
    unsafe extern "C" {
        safe fn flock(descriptor: c_int, operation: c_int) -> c_int;
    }

    let folder = File::open(folder)?;
    if flock(folder.as_raw_fd(), LOCK_EX | LOCK_NB) != 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(folder)
}

/// Windows cannot lock a folder. So the lock is a file in it that only one handle may have open, and
/// that the system deletes when that handle closes.
#[cfg(windows)]
fn try_lock(folder: &Path) -> io::Result<File> {
    use std::os::windows::fs::OpenOptionsExt;
    const FILE_FLAG_DELETE_ON_CLOSE: u32 = 0x0400_0000;

    let mut options = File::options();
    options.write(true).create(true).share_mode(0).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    options.open(folder.join(".warpsmith-lock"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_that_stays_held_ends_in_an_error() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("kernels.snapshot");
        let held = UpdateLock::acquire(&path).unwrap();
        let error = UpdateLock::acquire_within(&path, PAUSE).err().unwrap().to_string();
        assert!(error.contains("another program may hold a lock"), "{error}");
        drop(held);
        assert!(UpdateLock::acquire(&path).is_ok());
    }
}
