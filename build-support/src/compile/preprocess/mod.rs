//! The first step of every file, which turns it into one preprocessed text for each target.
//!
//! The cache is keyed on that text, and the front end compiles the very same text. So an edit
//! during a build cannot put a wrong result into the cache.

pub(crate) mod constants;
pub(crate) mod instances;
mod msvc;
mod origins;
mod preprocessor;
mod text;
pub(crate) mod wrapper;

pub(crate) use origins::{InputFile, OwnFiles, SplitText};
pub(crate) use preprocessor::Preprocessor;
pub(crate) use text::{Pass, Text, fingerprints, front_end_priority};
