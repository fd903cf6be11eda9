//! Reads and hashes input files, each at most once per build unless it changes.

use super::store::Cache;
use super::untraced::{Unreported, Untraced};
use crate::util::memo::Memo;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fs, io};
use warpsmith_util::digest::{Digest, Key};

/// The file system's metadata about a path. It changes whenever a file's content does, or a
/// folder's list of names, and is much cheaper to get than a hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Stamp {
    /// The time of the last change. On Unix it is the inode's change time, which no tool can set
    /// back.
    changed: Duration,
    length: u64,
    inode: u64,
}

impl Stamp {
    /// Returns `None` if the path does not exist or cannot be examined.
    pub fn of(path: &Path) -> Option<Self> {
        let about = fs::metadata(path).ok()?;
        #[cfg(unix)]
        let (changed, inode) = {
            use std::os::unix::fs::MetadataExt;
            let seconds = about.ctime().try_into().ok()?;
            let nanos = about.ctime_nsec().try_into().ok()?;
            (Duration::new(seconds, nanos), about.ino())
        };
        #[cfg(not(unix))]
        let (changed, inode) =
            (about.modified().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?, 0);
        Some(Self { changed, length: about.len(), inode })
    }

    /// Whether the last change certainly came before `moment`, although file times are coarse.
    pub fn is_before(self, moment: SystemTime) -> bool {
        // A time without a fraction suggests a file system that counts in steps of up to 2 seconds.
        let tick = Duration::from_millis(if self.changed.subsec_nanos() == 0 { 2000 } else { 10 });
        moment
            .duration_since(SystemTime::UNIX_EPOCH)
            .is_ok_and(|moment| self.changed + tick < moment)
    }

    /// Writes a stamp, or the absence of one, as text for the cache.
    pub fn token(stamp: Option<Self>) -> String {
        match stamp {
            Some(Self { changed, length, inode }) => {
                format!("{}-{length}-{inode}", changed.as_nanos())
            }
            None => "absent".into(),
        }
    }
}

/// What one build has learned from the contents of files, by their paths and stamps.
pub(super) struct Files {
    digests: Memo<(String, Stamp), Option<Digest>>,
    scans: Memo<(String, Stamp), Arc<Untraced>>,
}

impl Files {
    pub fn new() -> Self {
        Self { digests: Memo::default(), scans: Memo::default() }
    }

    /// Returns a file's stamp and the digest of its content. Returns `None` if the file cannot be
    /// read, or changes while it is read.
    pub(super) fn digest(&self, path: &Path) -> Option<(Stamp, Digest)> {
        let stamp = Stamp::of(path)?;
        let read = || {
            let content = fs::read(path).ok()?;
            if Stamp::of(path) == Some(stamp) { Some(Digest::of(content)) } else { None }
        };
        // A file that changed within the last tick of the clock can change again and keep its
        // stamp, so its digest is not remembered.
        let digest = if stamp.is_before(SystemTime::now()) {
            self.digests.get((path.to_string_lossy().into_owned(), stamp), read)
        } else {
            read()
        };
        Some((stamp, digest?))
    }

    /// Scans a file for the dependencies that the preprocessor's output does not show.
    pub(super) fn untraced(
        &self,
        path: &str,
        stamp: Stamp,
        unreported: Unreported,
    ) -> Arc<Untraced> {
        self.scans.get((path.to_owned(), stamp), || {
            Arc::new(Untraced::scan(&fs::read(path).unwrap_or_default(), path, unreported))
        })
    }
}

/// Returns one digest of the contents of all these programs, for use in cache keys.
pub(crate) fn identify_tools(tools: &[PathBuf], cache: &Cache) -> io::Result<Digest> {
    let mut digests = Vec::new();
    // Without a cache no key is looked up, so the programs need not be read.
    if cache.folder().is_some() {
        for tool in tools {
            digests.push(identify_tool(tool, cache)?);
        }
    }
    Ok(Key::new("tools").with_all(digests).finish())
}

/// Hashes one program. Programs are large, so the cache remembers the hash under the file's stamp.
fn identify_tool(tool: &Path, cache: &Cache) -> io::Result<Digest> {
    let stamp = Stamp::of(tool);
    let key = Key::new("tool").with(tool.as_os_str().as_encoded_bytes());
    let key = key.with(Stamp::token(stamp)).finish();
    if let Some(digest) = cache.get(key).and_then(|mut fields| fields.pop()?.try_into().ok()) {
        return Ok(Digest(digest));
    }
    let started = SystemTime::now();
    let digest = Digest::of_file(tool)?;
    if stamp.is_some_and(|stamp| stamp.is_before(started)) {
        cache.put(key, &[digest.as_ref()]);
    }
    Ok(digest)
}
