//! What crosses from C++ to Rust besides kernels: types, constants and host functions.

mod constants;
mod device_code;
mod docs;
mod doubts;
mod host_side;
mod launches;
mod probe;
mod types;
mod unguarded;

pub(super) use constants::{Unfound, check_all_found};
pub(super) use device_code::of_device_code;
pub(super) use docs::add_docs;
pub(super) use host_side::HostSide;
pub(super) use unguarded::warn_of_unguarded;
