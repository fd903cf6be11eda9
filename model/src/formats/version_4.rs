//! Snapshot format 4, which holds several builds, since a script's settings may follow the crate's
//! Cargo features.
//!
//! Each build has the records of format 3, from `build` to `end`. These come before it:
//!
//! ```text
//! features  list      a set of features with which the script made this build, joined by commas
//! ```

use super::{version_1, version_3};
use crate::metadata::Metadata;
use warpsmith_util::tabbed::{Fields, Writer};

pub(super) const VERSION: u32 = 4;

/// One of the builds in a snapshot.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// The sets of Cargo features that give this build, each joined by commas. Older formats have
    /// none.
    pub feature_sets: Vec<String>,
    /// What the build knew.
    pub metadata: Metadata,
}

pub(super) fn write(out: &mut Writer, feature_sets: &[String], metadata: &Metadata) {
    for features in feature_sets {
        out.record("features").text(features);
    }
    version_1::write(out, metadata, version_3::write_module);
}

/// Reads one build.
pub(super) fn read<'a>(
    records: &mut std::iter::Peekable<impl Iterator<Item = (usize, &'a str, Fields<'a>)>>,
) -> Result<Entry, String> {
    let mut feature_sets = Vec::new();
    while let Some((_, _, mut fields)) = records.next_if(|(_, kind, _)| *kind == "features") {
        feature_sets.push(fields.text().unwrap_or_default());
    }
    let mut reader = version_3::Reader::default();
    let metadata = version_1::read(records, &mut |modules, kind, fields| {
        reader.record(modules, kind, fields)
    })?;
    Ok(Entry { feature_sets, metadata })
}
