//! Lets a build skip the preprocessor when none of its inputs has changed.
//!
//! A *manifest* is a cache entry that holds the [`Fingerprint`] of a preprocessed text. The keys of
//! later steps need only the fingerprint, and not the text itself.

use super::files::Files;
use super::inputs::Inputs;
use super::store::Cache;
use crate::util::memo::Memo;
use crate::world::roots::Roots;
use std::sync::Arc;
use warpsmith_util::digest::Digest;

/// What later steps need to know about one preprocessed text.
#[derive(Clone, Debug)]
pub struct Fingerprint {
    /// The digest of the text with its line numbers.
    pub exact: Digest,
    /// The digest of the code alone, which stays the same when lines move. It equals `exact` if
    /// line numbers reach the compiled output.
    pub without_lines: Digest,
    /// The inputs outside the toolkit and the host compiler: the user's files and header libraries.
    pub own_inputs: Arc<Inputs>,
    /// The headers of the toolkit and the host compiler. Most files of a build share this list.
    pub system_inputs: Arc<Inputs>,
    /// The preprocessor's warnings, which are shown again on a cache hit.
    pub warnings: String,
    /// One byte for each template instance that the script asked for, which says whether the text
    /// declares its template.
    pub instances: Vec<u8>,
    /// One line for each constant that the script asked for. It is the expression with its macros
    /// expanded, or empty if the text lacks one of its names.
    pub constants: String,
}

/// Reads and writes manifests for one build. Many of them share their lists of inputs, so each list
/// is checked and stored only once.
pub struct Manifests<'a> {
    pub(super) roots: &'a Roots,
    pub(super) files: Files,
    /// The lists of inputs that were checked, by their cache keys. `None` is a list that is missing
    /// or no longer holds.
    checked: Memo<Digest, Option<Arc<Inputs>>>,
    /// The cache keys of the lists of inputs that this build has stored.
    stored: Memo<Digest, ()>,
}

impl<'a> Manifests<'a> {
    pub fn new(roots: &'a Roots) -> Self {
        Self { roots, files: Files::new(), checked: Memo::default(), stored: Memo::default() }
    }

    /// Whether every one of `inputs` is still as it was recorded.
    pub fn still_hold(&self, inputs: &Inputs) -> bool {
        inputs.still_hold(&self.files, self.roots)
    }

    /// Returns the fingerprint stored under `key`, if none of its inputs has changed since.
    pub fn recall(&self, key: Digest, cache: &Cache) -> Option<Fingerprint> {
        let [exact, without_lines, own, system, warnings, instances, constants] =
            cache.get(key)?.try_into().ok()?;
        let digest = |bytes: Vec<u8>| bytes.try_into().ok().map(Digest);
        Some(Fingerprint {
            exact: digest(exact)?,
            without_lines: digest(without_lines)?,
            own_inputs: self.recall_inputs(digest(own)?, cache)?,
            system_inputs: self.recall_inputs(digest(system)?, cache)?,
            warnings: String::from_utf8(warnings).ok()?,
            instances,
            constants: String::from_utf8(constants).ok()?,
        })
    }

    fn recall_inputs(&self, key: Digest, cache: &Cache) -> Option<Arc<Inputs>> {
        self.checked.get(key, || {
            let text = String::from_utf8(cache.get(key)?.pop()?).ok()?;
            let inputs = Inputs::decode(&text)?;
            if self.still_hold(&inputs) { Some(Arc::new(inputs)) } else { None }
        })
    }

    /// Stores a fingerprint under `key`.
    pub fn remember(&self, key: Digest, fingerprint: &Fingerprint, cache: &Cache) {
        let Fingerprint { exact, without_lines, warnings, instances, constants, .. } = fingerprint;
        let own = self.remember_inputs(&fingerprint.own_inputs, cache);
        let system = self.remember_inputs(&fingerprint.system_inputs, cache);
        let (warnings, constants) = (warnings.as_bytes(), constants.as_bytes());
        cache.put(
            key,
            &[&exact.0, &without_lines.0, &own.0, &system.0, warnings, instances, constants],
        );
    }

    /// Stores a list of inputs as an entry of its own, and returns that entry's key.
    fn remember_inputs(&self, inputs: &Inputs, cache: &Cache) -> Digest {
        let text = inputs.encode();
        let key = Digest::of(&text);
        self.stored.get(key, || cache.put(key, &[text.as_bytes()]));
        key
    }
}
