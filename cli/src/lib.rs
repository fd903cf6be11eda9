//! This library holds the toolkit installer, so that warpsmith's own `xtask` can call it. It changes
//! without notice: only the command line is a public interface.
//!
#![doc = include_str!("../README.md")]

#[doc(hidden)]
pub mod error;
#[doc(hidden)]
pub mod install;
