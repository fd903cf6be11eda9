//! The cases, in families of instructions.

pub mod accesses;
pub mod atomics;
pub mod clusters;
pub mod collectives;
pub mod copies;
pub mod fragments;
pub mod images;
pub mod mbarriers;
pub mod products;
pub mod tensors;
pub mod warpgroups;

use crate::case::Case;

/// Each case with the name of its family, in the order of the stored digests.
pub fn all() -> Vec<(&'static str, Case)> {
    let mut all = Vec::new();
    for (family, cases) in [
        ("accesses", accesses::cases()),
        ("atomics", atomics::cases()),
        ("clusters", clusters::cases()),
        ("collectives", collectives::cases()),
        ("copies", copies::cases()),
        ("fragments", fragments::cases()),
        ("images", images::cases()),
        ("mbarriers", mbarriers::cases()),
        ("products", products::cases()),
        ("registers", clusters::special_registers()),
        ("tensors", tensors::cases()),
        ("warpgroups", warpgroups::cases()),
    ] {
        all.extend(cases.into_iter().map(|case| (family, case)));
    }
    all
}
