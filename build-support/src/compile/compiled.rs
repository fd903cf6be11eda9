//! What becomes of one source file.

use super::warnings::Warnings;
use crate::plan::Unit;
use warpsmith_inspect::metadata::Module;

/// `Code` is the bytes of an image or object, or the pieces that one is made from.
pub(super) struct Compiled<Code = Vec<u8>> {
    pub code: Code,
    pub module: Module,
    pub warnings: Warnings,
}

/// A file's module, before anything is known of its kernels.
pub(super) fn empty_module(unit: &Unit) -> Module {
    Module {
        source: unit.name.clone(),
        path: unit.module.clone(),
        codes: unit.codes.clone(),
        ..Module::default()
    }
}
