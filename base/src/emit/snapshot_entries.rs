//! Chooses among the builds in a snapshot, and adds one to them.
//!
//! A script's settings may follow the crate's Cargo features, so a snapshot keeps a build for each
//! set of features that it was written with. Sets that give the same build share it.

use crate::world::roots::{OUT_DIR_MARK, Roots};
use warpsmith_model::Metadata;
use warpsmith_model::snapshot::Entry;
use warpsmith_util::digest::Digest;
use warpsmith_util::lists::{sort, sorted};

/// Returns the index of the build that suits a script with these `settings` and `features`.
///
/// Settings decide first, so a feature that the script ignores needs no build of its own. But their
/// digest covers neither the headers that a script generates nor the folders that it includes, so
/// those headers and then the features themselves settle a tie.
pub(super) fn choose(entries: &[Entry], settings: Digest, features: &str, roots: &Roots) -> usize {
    let mut best = None;
    for (index, Entry { feature_sets, metadata }) in entries.iter().enumerate() {
        let mut has_other_headers = false;
        for (path, digest) in &metadata.inputs {
            has_other_headers |= is_generated(path) && !is_unchanged(path, *digest, roots);
        }
        let mut distance = usize::MAX;
        for other in feature_sets {
            distance =
                distance.min(count_lacking(features, other) + count_lacking(other, features));
        }
        let rank = (metadata.settings != settings, has_other_headers, distance, index);
        if best.is_none_or(|best| rank < best) {
            best = Some(rank);
        }
    }
    best.map_or(0, |(.., index)| index)
}

/// Puts a build that was made with `features` in place of the older one for them. A build that no
/// set of features leads to any more is dropped. `metadata` must hold only what a snapshot stores.
pub(super) fn add(older: Vec<Entry>, features: &str, metadata: Metadata) -> Vec<Entry> {
    let (mut entries, mut feature_sets) = (Vec::new(), vec![features.to_owned()]);
    for mut entry in older {
        let count = entry.feature_sets.len();
        entry.feature_sets.retain(|other| other != features);
        let was_shared = entry.feature_sets.len() < count;
        if entry.metadata == metadata || (was_shared && is_update(&entry.metadata, &metadata)) {
            feature_sets.append(&mut entry.feature_sets);
        } else if !entry.feature_sets.is_empty() {
            entries.push(entry);
        }
    }
    entries.push(Entry { feature_sets: sorted(feature_sets), metadata });
    sort(&mut entries, &|a, b| a.feature_sets.cmp(&b.feature_sets));
    entries
}

/// Whether the script chose the same for two builds, and an edit, other targets or another toolkit
/// explains why they differ. A difference without such a cause comes from a choice that a snapshot
/// does not record, such as a folder of headers outside the crate.
fn is_update(a: &Metadata, b: &Metadata) -> bool {
    if a.settings != b.settings || a.inputs.len() != b.inputs.len() {
        return false;
    }
    for (a, b) in a.inputs.iter().zip(&b.inputs) {
        if a.0 != b.0 || (is_generated(&a.0) && a.1 != b.1) {
            return false;
        }
    }
    a.inputs != b.inputs || a.codes != b.codes || a.toolkit != b.toolkit
}

/// How many of the `features` the set `other` lacks.
fn count_lacking(features: &str, other: &str) -> usize {
    let mut count = 0;
    for feature in features.split(',') {
        if !feature.is_empty() && !other.split(',').any(|known| known == feature) {
            count += 1;
        }
    }
    count
}

/// Whether the script itself wrote the input with this shortened path.
pub(super) fn is_generated(path: &str) -> bool {
    path.starts_with(OUT_DIR_MARK)
}

pub(super) fn is_unchanged(path: &str, digest: Digest, roots: &Roots) -> bool {
    portable_digest(&roots.expand(path)) == Some(digest)
}

/// Hashes a file without its carriage returns, so that it does not matter whether git has turned
/// its line endings into CRLF.
pub(super) fn portable_digest(path: &std::path::Path) -> Option<Digest> {
    let mut bytes = std::fs::read(path).ok()?;
    if bytes.contains(&b'\r') {
        bytes.retain(|byte| *byte != b'\r');
    }
    Some(Digest::of(bytes))
}
