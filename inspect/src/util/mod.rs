//! Helpers that know nothing of CUDA or Cargo.

pub mod bytes;
pub mod digest;
pub mod groups;
pub mod lists;
pub(crate) mod name_table;
pub(crate) mod ranges;
pub mod tabbed;
