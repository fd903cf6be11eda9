//! The cache keys of results that were made from preprocessed texts.
//!
//! A result is keyed on the code alone, so that editing comments or moving lines does not
//! invalidate it. But its warnings have line numbers, so a result with warnings is valid only while
//! the files that they name are unchanged.

use crate::compile::preprocess::Text;
use std::collections::HashSet;
use warpsmith_base::cache::Cache;
use warpsmith_base::plan::Unit;
use warpsmith_base::world::roots::{OUT_DIR_MARK, Roots};
use warpsmith_util::digest::{Digest, Key};

pub(crate) struct Keys<'a> {
    by_code: Digest,
    /// A second key, which also covers the texts' line numbers. A result with warnings is stored
    /// under it too, and so survives when another version of the file with the same code overwrites
    /// the entry under `by_code`.
    exact: Digest,
    source: &'a str,
    texts: &'a [Text],
}

/// A cached result.
pub(crate) struct Entry {
    /// Two byte strings, whose meaning is up to the step.
    pub blobs: [Vec<u8>; 2],
    pub warnings: String,
}

impl<'a> Keys<'a> {
    /// The keys of a step on one text. `base` covers all that the step depends on besides the text.
    pub fn of_text(base: Key, unit: &'a Unit, text: &'a Text) -> Self {
        Self::new(base, unit, std::slice::from_ref(text))
    }

    /// The keys of a file's result for all of its targets.
    pub fn of_file(base: Key, unit: &'a Unit, texts: &'a [Text]) -> Self {
        let codes = unit.codes.iter().chain(&unit.emulated_code).map(ToString::to_string);
        Self::new(base.with_all(codes).with_all(&unit.module), unit, texts)
    }

    /// Like [`of_file`](Self::of_file), for a compiler that reads the sources by their real paths.
    /// No option keeps those paths out of `__builtin_FILE`, so the keys include the checkout's
    /// location.
    pub fn of_file_in_checkout(
        base: Key,
        unit: &'a Unit,
        texts: &'a [Text],
        roots: &Roots,
    ) -> Self {
        let mut base = base.with(roots.of_crate.to_string_lossy().as_bytes());
        let reads_out_dir = |text: &Text| {
            text.fingerprint.own_inputs.files.keys().any(|path| path.starts_with(OUT_DIR_MARK))
        };
        if texts.iter().any(reads_out_dir) {
            base = base.with(roots.out_dir.to_string_lossy().as_bytes());
        }
        Self::of_file(base, unit, texts)
    }

    fn new(base: Key, unit: &'a Unit, texts: &'a [Text]) -> Self {
        let aliases =
            unit.instances.iter().map(|each| each.rust_name.as_deref().unwrap_or_default());
        let base = base.with_all(aliases).with(&unit.tag).with([u8::from(unit.is_whole)]);
        let by_code =
            base.clone().with_all(texts.iter().map(|text| text.fingerprint.without_lines));
        let exact = base.with("exact").with_all(texts.iter().map(|text| text.fingerprint.exact));
        Self { by_code: by_code.finish(), exact: exact.finish(), source: &unit.name, texts }
    }

    pub fn get(&self, cache: &Cache) -> Option<Entry> {
        self.get_under(self.by_code, cache).or_else(|| self.get_under(self.exact, cache))
    }

    fn get_under(&self, key: Digest, cache: &Cache) -> Option<Entry> {
        let [first, second, warnings, named_files] = cache.get(key)?.try_into().ok()?;
        let warnings = String::from_utf8(warnings).ok()?;
        if key != self.exact && named_files != self.files_named_in(&warnings).0 {
            return None;
        }
        Some(Entry { blobs: [first, second], warnings })
    }

    pub fn put(&self, cache: &Cache, [first, second]: [&[u8]; 2], warnings: &str) {
        let stored = [first, second, warnings.as_bytes(), &self.files_named_in(warnings).0];
        let has_warnings = !warnings.trim().is_empty();
        // If a file changed while it was read, its digest may not belong to the warnings' line
        // numbers.
        if !has_warnings || self.texts.iter().all(|text| text.is_settled) {
            cache.put(self.by_code, &stored);
        }
        if has_warnings {
            cache.put(self.exact, &stored);
        }
    }

    /// A digest of the state of each file that the warnings name. The source itself always counts,
    /// since a warning may say just "line 5".
    fn files_named_in(&self, warnings: &str) -> Digest {
        let mut key = Key::new("named");
        if warnings.trim().is_empty() {
            return key.finish();
        }
        // Only file names are compared, since tools spell folders differently. A false match costs
        // at most one needless compile.
        let is_separator = |c: char| c.is_whitespace() || "/\\():,\"'".contains(c);
        let words: HashSet<&str> = warnings.split(is_separator).collect();
        let is_named = |path: &str| {
            let name = path.rsplit(is_separator).next().unwrap_or_default();
            path == self.source || name.is_empty() || words.contains(name)
        };
        for text in self.texts {
            for inputs in [&text.fingerprint.own_inputs, &text.fingerprint.system_inputs] {
                for (path, digest) in inputs.files.iter().filter(|(path, _)| is_named(path)) {
                    key = key.with(path).with(digest);
                }
                for (path, stamp) in inputs.system_files.iter().filter(|(path, _)| is_named(path)) {
                    key = key.with(path).with(stamp);
                }
            }
        }
        key.finish()
    }
}
