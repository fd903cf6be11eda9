//! Holds the emulator's scalar instructions to a real GPU's answers.
//!
//! `forms.txt` lists the instruction forms, and `answers.txt` has a digest of what a GPU computed
//! for each. The test program `gpu` runs the forms as kernels, on a GPU or under the emulator.
//! `offline` runs them on the emulator's arithmetic alone, and checks the list against ptxas.
#![allow(missing_docs, reason = "only this package's tests use it")]

pub mod bounds;
pub mod digests;
pub mod emulated;
pub mod forms;
pub mod kernel;
pub mod operands;
mod pattern;
pub mod random;
pub mod types;
