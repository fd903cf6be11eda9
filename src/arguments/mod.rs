//! This module turns Rust values into kernel arguments.
//!
//! `typed` decides at compile time which values fit which parameters. `dynamic` and `list` handle
//! those that can only be checked at run time. Either way, an argument ends as a `Prepared`, which
//! is what a launch hands to the driver. `fields` does that for a struct that borrows buffers.

pub(crate) mod alias;
pub(crate) mod argument_type;
pub(crate) mod borrow;
pub(crate) mod checks;
pub(crate) mod dynamic;
pub(crate) mod element;
pub(crate) mod exact;
pub(crate) mod fields;
pub(crate) mod lender;
pub(crate) mod list;
pub(crate) mod passing;
pub(crate) mod prepared;
pub(crate) mod rust_type;
pub(crate) mod typed;
