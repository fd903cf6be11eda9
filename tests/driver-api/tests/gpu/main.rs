//! These tests call the driver's API. They hold on a real GPU, which is thereby the oracle for the
//! emulator. Those with `emulated_` in their names are of what only the emulator does.
#![allow(
    clippy::undocumented_unsafe_blocks,
    clippy::macro_metavars_in_unsafe,
    reason = "each call is given live values, or else a handle that the driver must refuse"
)]

#[macro_use]
mod support;

mod captures;
mod contexts;
mod emulated_mistakes;
mod emulated_races;
mod emulated_refusals;
mod faults;
#[cfg(unix)]
mod forks;
mod graphs;
mod launches;
mod memory;
mod modules;
mod streams;
mod textures;
