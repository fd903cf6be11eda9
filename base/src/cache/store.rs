//! The folder of cache entries, which all builds of one user share.
//!
//! Each entry is written under a temporary name, is then renamed, and carries a checksum. A reader
//! therefore never uses an incomplete entry. Trouble with the cache causes a warning, and never
//! fails a build.

use super::entry;
use crate::util::error::{Error, Result};
use crate::world::environment::Environment;
use crate::world::files::{create_private, entries};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};
use std::{fs, io};
use warpsmith_util::digest::{Digest, Key};
use warpsmith_util::lists::sort;

/// The subfolder that holds the entries. The user may name a folder with other files in it, which
/// cleaning must not touch.
const ENTRIES: &str = "warpsmith-entries";
const DEFAULT_CAPACITY: u64 = 5 << 30;
/// A temporary file older than this was left by a build that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

/// The compile cache.
pub struct Cache {
    /// The folder of the entries, or `None` if the cache is off.
    folder: Option<PathBuf>,
    capacity: u64,
    /// Identifies the code that writes entries. It is empty unless a build has opened the cache.
    revision: &'static str,
    /// How many entries this build has written.
    writes: AtomicU64,
    /// A warning about the first thing that went wrong.
    trouble: OnceLock<String>,
}

/// How much a cache holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// The number of files.
    pub entries: u64,
    /// The total size of the files.
    pub bytes: u64,
}

/// A file in the cache's folder: an entry, or a temporary file that was to become one.
struct StoredFile {
    path: PathBuf,
    bytes: u64,
    last_use: SystemTime,
}

impl Cache {
    /// Describes the cache that `WARPSMITH_CACHE` and `WARPSMITH_CACHE_SIZE` ask for. Nothing is
    /// created on disk.
    ///
    /// # Errors
    ///
    /// Fails if `WARPSMITH_CACHE` is a relative path, or `WARPSMITH_CACHE_SIZE` is not a size.
    pub fn configured(env: &Environment) -> Result<Self> {
        // Neither variable changes what is built, so Cargo need not watch them.
        let capacity = match env.unwatched("WARPSMITH_CACHE_SIZE") {
            Some(size) => parse_size(&size.to_string_lossy())?,
            None => DEFAULT_CAPACITY,
        };
        let base = match env.unwatched("WARPSMITH_CACHE") {
            None => env.cache_home(),
            Some(value) if means_off(value) => None,
            Some(value) if Path::new(value).is_absolute() => Some(value.into()),
            Some(value) => {
                let message = format!(
                    "WARPSMITH_CACHE is {value:?}, which each crate would read from its own folder"
                );
                return Err(Error::input(message).help("give an absolute path, or `off`"));
            }
        };
        Ok(Self {
            folder: base.map(|base| base.join(ENTRIES)),
            capacity,
            revision: "",
            writes: AtomicU64::new(0),
            trouble: OnceLock::new(),
        })
    }

    /// Opens the configured cache for a build. It is turned off if its folder cannot be made
    /// private, since another user could then plant kernels in it.
    ///
    /// The build sees only the entries that were written with the same `revision`.
    pub fn open(env: &Environment, revision: &'static str) -> Result<Self> {
        let mut cache = Self { revision, ..Self::configured(env)? };
        if let Some(folder) = &cache.folder
            && let Err(cause) = make_private(folder)
        {
            cache.note_trouble(&cause);
            cache.folder = None;
        }
        Ok(cache)
    }

    /// The folder of the entries, or `None` if the cache is off.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// The number of bytes above which the cache evicts entries.
    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    /// Returns the path of a key's entry, and the key under this revision, which its checksum
    /// holds.
    fn locate(&self, key: Digest) -> Option<(PathBuf, Digest)> {
        let key = Key::new(self.revision).with(key).finish();
        let name = key.to_string();
        Some((self.folder.as_ref()?.join(&name[..2]).join(&name[2..]), key))
    }

    /// Returns the fields that were stored under `key`.
    pub fn get(&self, key: Digest) -> Option<Vec<Vec<u8>>> {
        let (path, key) = self.locate(key)?;
        let fields = entry::read(&path, key)?;
        // Eviction reads the modification time as the time of last use.
        let _ = fs::File::options()
            .write(true)
            .open(&path)
            .and_then(|file| file.set_modified(SystemTime::now()));
        Some(fields)
    }

    /// Stores fields under `key`. A failure only leaves a warning for [`close`](Self::close).
    pub fn put(&self, key: Digest, fields: &[&[u8]]) {
        let Some((path, key)) = self.locate(key) else { return };
        let serial = self.writes.fetch_add(1, Ordering::Relaxed);
        // The time is in the name because containers that share the folder can have equal process
        // ids.
        let nanos = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().subsec_nanos();
        let partial = path.with_extension(format!("{}-{serial}-{nanos}", std::process::id()));
        // The temporary file vanishes if the cache is cleaned at this moment, which needs no
        // warning.
        if let Err(cause) = entry::write(&path, &partial, key, fields)
            && cause.kind() != io::ErrorKind::NotFound
        {
            self.note_trouble(&cause);
        }
    }

    fn note_trouble(&self, cause: &io::Error) {
        let folder = self.folder.clone().unwrap_or_default();
        self.trouble.get_or_init(|| {
            format!(
                "the cache in {} cannot be used ({cause}), so later builds will be slower; set \
                 WARPSMITH_CACHE to another folder, or to `off`",
                folder.display()
            )
        });
    }

    /// Ends a build's use of the cache. Evicts what exceeds the capacity, and returns a warning if
    /// anything went wrong.
    pub fn close(&self) -> Option<&str> {
        if self.writes.load(Ordering::Relaxed) > 0 {
            self.evict();
        }
        self.trouble.get().map(String::as_str)
    }

    /// Removes the least recently used entries that exceed the capacity, and abandoned temporary
    /// files.
    fn evict(&self) {
        let mut files = self.files();
        sort(&mut files, &|a, b| b.last_use.cmp(&a.last_use));
        let mut total = 0;
        for StoredFile { path, bytes, last_use } in files {
            let is_temporary = path.extension().is_some();
            let must_go = if is_temporary {
                last_use.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)
            } else {
                total += bytes;
                total > self.capacity
            };
            if must_go {
                let _ = fs::remove_file(path);
            }
        }
    }

    fn files(&self) -> Vec<StoredFile> {
        let mut files = Vec::new();
        let Some(folder) = &self.folder else { return files };
        for subfolder in entries(folder) {
            for entry in entries(&subfolder.path()) {
                // Another build may have removed the file since the folder was listed.
                if let Ok(about) = entry.metadata()
                    && let Ok(last_use) = about.modified()
                {
                    files.push(StoredFile { path: entry.path(), bytes: about.len(), last_use });
                }
            }
        }
        files
    }

    /// Measures how much the cache holds.
    pub fn usage(&self) -> Usage {
        let mut usage = Usage::default();
        for file in self.files() {
            usage.entries += 1;
            usage.bytes += file.bytes;
        }
        usage
    }

    /// Removes every entry. Builds that are running are not disturbed.
    ///
    /// # Errors
    ///
    /// Fails if an entry cannot be removed.
    pub fn clean(&self) -> io::Result<()> {
        for file in self.files() {
            if let Err(cause) = fs::remove_file(file.path)
                && cause.kind() != io::ErrorKind::NotFound
            {
                return Err(cause);
            }
        }
        Ok(())
    }
}

fn means_off(value: &OsStr) -> bool {
    ["off", "0", "false", "no"].iter().any(|off| value.eq_ignore_ascii_case(off))
}

/// Creates the folder if needed, and makes sure that only this user can access it.
fn make_private(folder: &Path) -> io::Result<()> {
    create_private(folder, true)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, PermissionsExt};
        // The standard library has no `geteuid`, but a new pipe belongs to this process's user.
        let user = fs::File::from(std::os::fd::OwnedFd::from(io::pipe()?.0)).metadata()?.uid();
        let about = fs::metadata(folder)?;
        if about.uid() != user {
            return Err(io::Error::other("it belongs to another user"));
        }
        if about.mode() & 0o077 != 0 {
            fs::set_permissions(folder, fs::Permissions::from_mode(0o700))?;
        }
    }
    Ok(())
}

/// Parses a size such as `500M`, `5GB` or `1.5GiB`. All units are powers of 1024.
fn parse_size(text: &str) -> Result<u64> {
    let upper = text.trim().to_ascii_uppercase();
    let amount = upper.trim_end_matches('B').trim_end_matches('I');
    let (number, power) = match amount.split_at_checked(amount.len().saturating_sub(1)) {
        Some((number, "K")) => (number, 1),
        Some((number, "M")) => (number, 2),
        Some((number, "G")) => (number, 3),
        Some((number, "T")) => (number, 4),
        _ => (amount, 0),
    };
    match number.trim().parse::<f64>() {
        Ok(number) if number.is_finite() && number >= 0.0 => {
            Ok((number * 1024_f64.powi(power)) as u64)
        }
        _ => Err(Error::input(format!(
            "WARPSMITH_CACHE_SIZE is `{text}`; write a size such as 500M or 5G"
        ))),
    }
}
