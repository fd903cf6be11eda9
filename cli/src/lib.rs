//! The part of `cargo warpsmith` that this repository's own tooling shares. It changes without
//! notice: the command line is the interface.

#[doc(hidden)]
pub mod error;
#[doc(hidden)]
pub mod install;
