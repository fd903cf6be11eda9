//! The inputs of one run of the preprocessor, and the test of whether they have changed.

use super::files::{Files, Stamp};
use crate::world::roots::Roots;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use warpsmith_util::digest::Digest;
use warpsmith_util::tabbed;
use warpsmith_util::tabbed::Writer;

/// What a run of the preprocessor depended on: the files that it read, and the places where a new
/// file would have been read instead.
#[derive(Debug, Default, PartialEq)]
pub struct Inputs {
    /// The digests of the user's files. Their paths are shortened, so that another checkout checks
    /// its own copies.
    pub files: BTreeMap<String, Digest>,
    /// The shortened paths that must not exist, since a header there would change a lookup.
    pub absent: BTreeSet<String>,
    /// The stamps of the system's headers, made from their file metadata. They are not hashed,
    /// since hashing a thousand headers would be most of the cost of a cache hit.
    pub system_files: BTreeMap<String, String>,
    /// The stamps of the system's folders, which change when a header is added. They take the place
    /// of `absent`, which would need too many paths for these folders.
    pub(super) system_folders: BTreeMap<String, String>,
}

impl Inputs {
    /// Whether every input is still as it was recorded.
    pub(super) fn still_hold(&self, files: &Files, roots: &Roots) -> bool {
        for (path, digest) in &self.files {
            if files.digest(&roots.expand(path)).is_none_or(|(_, now)| now != *digest) {
                return false;
            }
        }
        for path in &self.absent {
            if roots.expand(path).exists() {
                return false;
            }
        }
        for stamps in [&self.system_files, &self.system_folders] {
            for (path, token) in stamps {
                if Stamp::token(Stamp::of(Path::new(path))) != *token {
                    return false;
                }
            }
        }
        true
    }

    pub(super) fn encode(&self) -> String {
        let mut out = Writer::default();
        for (path, digest) in &self.files {
            out.record("file").text(path).value(digest);
        }
        for path in &self.absent {
            out.record("absent").text(path);
        }
        for (kind, stamps) in [("system", &self.system_files), ("folder", &self.system_folders)] {
            for (path, token) in stamps {
                out.record(kind).text(path).text(token);
            }
        }
        out.finish()
    }

    pub(super) fn decode(text: &str) -> Option<Self> {
        let mut inputs = Self::default();
        for (_, kind, mut fields) in tabbed::read(text) {
            let path = fields.text()?;
            match kind {
                "file" => _ = inputs.files.insert(path, fields.value()?),
                "absent" => _ = inputs.absent.insert(path),
                "system" => _ = inputs.system_files.insert(path, fields.text()?),
                "folder" => _ = inputs.system_folders.insert(path, fields.text()?),
                _ => return None,
            }
        }
        Some(inputs)
    }
}
