//! Asking about the targets that are not being built: what a file declares only for them, which of
//! its empty kernels have code for them, and which of its kernels they could guard.
//!
//! Compiling every file for every target would cost a small file several times its own build. So
//! the conditionals in the user's sources are read first, to find the few targets that may differ.

mod conditionals;
mod declarations;
mod empty_kernels;
mod guarded;
mod reduced;
mod search;

pub(crate) use conditionals::differences;
pub(crate) use declarations::OtherDeclarations;
pub(crate) use empty_kernels::{EmptyKernel, without_empty_code};
pub(crate) use reduced::OtherTargets;
