//! Everything that one run of the preprocessor depended on: the files that it read, and the places
//! where a new file would have been read instead.

use super::files::{Files, Stamp};
use crate::digest::Digest;
use crate::record::{self, Writer};
use crate::roots::Roots;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Paths are shortened, so that another checkout can check them against its own files.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Inputs {
    pub files: BTreeMap<String, Digest>,
    pub absent: BTreeSet<String>,
    /// System folders, by their stamps: there are too many names that they lack to list those.
    pub(super) folders: BTreeMap<String, String>,
}

impl Inputs {
    pub fn still_hold(&self, files: &Files, roots: &Roots) -> bool {
        self.files.iter().all(|(path, digest)| {
            files.digest(&roots.expand(path)).is_some_and(|(_, now)| now == *digest)
        }) && self.absent.iter().all(|path| !roots.expand(path).exists())
            && self
                .folders
                .iter()
                .all(|(path, token)| Stamp::token(Stamp::of(Path::new(path))) == *token)
    }

    pub(super) fn encode(&self) -> String {
        let mut out = Writer::default();
        self.files
            .iter()
            .for_each(|(path, digest)| _ = out.record("file").text(path).value(digest));
        self.absent.iter().for_each(|path| _ = out.record("absent").text(path));
        self.folders
            .iter()
            .for_each(|(path, token)| _ = out.record("folder").text(path).text(token));
        out.finish()
    }

    pub(super) fn decode(text: &str) -> Option<Self> {
        let mut inputs = Self::default();
        for (_, kind, mut fields) in record::read(text) {
            match kind {
                "file" => _ = inputs.files.insert(fields.text()?, fields.value()?),
                "absent" => _ = inputs.absent.insert(fields.text()?),
                _ => _ = inputs.folders.insert(fields.text()?, fields.text()?),
            }
        }
        Some(inputs)
    }
}
