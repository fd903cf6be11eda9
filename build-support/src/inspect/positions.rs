//! Code that asks the compiler where it stands, and so changes when its lines move.

use super::preprocessed::Preprocessed;
use crate::util::bytes;

/// What `assert` passes on from glibc 2.39, in place of `__FILE__, __LINE__`. The toolkit's own
/// headers use it, so nearly every text has it there.
const IN_ASSERT: &str = "__builtin_FILE (), __builtin_LINE (), __extension__ __PRETTY_FUNCTION__";

pub(crate) enum Positions {
    /// Only these places show in the output: each a line marker and the lines after it.
    OfAsserts(Vec<String>),
    /// Any may, since a default argument takes the position of each call.
    Any,
}

impl Positions {
    pub fn of(preprocessed: &Preprocessed) -> Self {
        let text = &preprocessed.text;
        let asserts: Vec<usize> = bytes::occurrences(text, IN_ASSERT, b'L').collect();
        let count = |builtin| bytes::occurrences(&preprocessed.code, builtin, b'L').count();
        let all = count("__builtin_LINE") + count("__builtin_FILE") + count("__builtin_COLUMN");
        if all > 2 * asserts.len()
            || preprocessed.files.iter().any(|file| file.ends_with("source_location"))
        {
            return Self::Any;
        }
        Self::OfAsserts(asserts.into_iter().map(|at| place(&text[..at])).collect())
    }

    /// Whether the path of one of the crate's own files, which are relative, reaches the output.
    pub fn show_own_paths(&self) -> bool {
        matches!(self, Self::OfAsserts(places) if places.iter().any(|place| !place.contains(" \"/")))
    }
}

/// The position at the end of `text`.
fn place(text: &[u8]) -> String {
    let mut lines = text.rsplit(|byte| *byte == b'\n').enumerate();
    let marker = lines.find(|(_, line)| matches!(line, [b'#', b' ', b'0'..=b'9', ..]));
    marker
        .map(|(after, line)| format!("{} +{after}", String::from_utf8_lossy(line)))
        .unwrap_or_default()
}
