//! Bundles what is needed to write the bindings of one source file.

use super::types::Spelling;
use warpsmith_model::{Metadata, Module};

/// One source file of a build.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub metadata: &'a Metadata,
    pub module: &'a Module,
    /// The file's position in the build, which numbers its private module.
    pub index: usize,
    pub spelling: Spelling<'a>,
}
