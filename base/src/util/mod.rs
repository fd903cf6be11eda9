//! Helpers that know nothing of CUDA or Cargo.

pub mod encoding;
pub mod error;
pub mod identifiers;
pub mod memo;
pub mod paths;
pub mod shell;
pub mod timeout;
