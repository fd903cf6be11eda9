//! The variables that a build started from this shell would see.

use warpsmith_build::internal::Environment;

/// Cargo sets these anew for a build script. A shell's own `TARGET`, or the folder that
/// `cargo run` passes on, would mislead the build's code here.
const SET_BY_CARGO: [&str; 4] = ["CARGO_MANIFEST_DIR", "OUT_DIR", "TARGET", "HOST"];

pub fn of_shell() -> Environment {
    without(&[])
}

pub fn without(names: &[&str]) -> Environment {
    let is_dropped = |name: &_| SET_BY_CARGO.iter().chain(names).any(|dropped| name == *dropped);
    Environment::from_pairs(std::env::vars_os().filter(|(name, _)| !is_dropped(name)))
}
