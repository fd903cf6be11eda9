//! Finding the files that the host's assembler reads for `.incbin` and `.include`.
//!
//! No preprocessor sees those files. So an object that has any is not cached, and Cargo watches
//! them.

use crate::compile::preprocess::{Preprocessor, Text};
use std::path::PathBuf;
use warpsmith_base::plan::Unit;
use warpsmith_base::toolkit::Family;
use warpsmith_base::tools::{Compiler, Scratch};
use warpsmith_base::util::error::Result;
use warpsmith_util::bytes;

const LIST_FILE: &str = "unit.d";

/// The host compiler's arguments that make the GNU assembler, `as`, list the files that it reads.
/// `text` is the file as preprocessed for the host.
pub(super) fn arguments(
    compiler: &Compiler,
    preprocessor: &Preprocessor,
    unit: &Unit,
    text: &Text,
) -> Result<Vec<String>> {
    let listing = format!("-Wa,--MD,{LIST_FILE}");
    // MSVC has no inline assembly on 64-bit platforms. See
    // https://learn.microsoft.com/en-us/cpp/assembler/inline/inline-assembler.
    if compiler.family() != Family::Gnu {
        return Ok(Vec::new());
    }
    if compiler.host_is_gcc {
        return Ok(vec![listing]);
    }
    // clang's own assembler cannot list what it reads. So the GNU assembler is used instead, but
    // only if the source may embed a file.
    let text = preprocessor.read(unit, text)?.to_ascii_lowercase();
    if bytes::contains(&text, "incbin", b'b') || bytes::contains(&text, ".include", b'.') {
        return Ok(vec!["-fno-integrated-as".into(), listing]);
    }
    Ok(Vec::new())
}

/// The files that the assembler read in a run with [`arguments`], other than those in `folder`.
pub(super) fn files(folder: &Scratch) -> Vec<PathBuf> {
    let list = folder.read(LIST_FILE).unwrap_or_default();
    let own = folder.path().canonicalize().unwrap_or_default();
    let mut files = Vec::new();
    for name in prerequisites(&String::from_utf8_lossy(&list)) {
        let path = folder.path().join(name);
        if let Ok(real) = path.canonicalize()
            && !real.starts_with(&own)
        {
            // The scratch folder will be removed, so a path that leads through it must be resolved.
            files.push(if path.starts_with(folder.path()) { real } else { path });
        }
    }
    files
}

/// The file names after the colon of a Makefile rule, with their escapes undone.
fn prerequisites(rule: &str) -> Vec<String> {
    let (_, list) = rule.split_once(':').unwrap_or_default();
    let list = list.replace("\\\n", " ").replace("$$", "$").replace("\\#", "#");
    // An escaped space becomes a NUL, which no path contains, so that it survives the split.
    let list = list.replace("\\ ", "\0");
    list.split_ascii_whitespace().map(|name| name.replace('\0', " ")).collect()
}
