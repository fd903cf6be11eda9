//! Getting kernels compiled, by a crate's build scripts or from files, for the commands that read them.

pub mod cargo;
mod compiled;
mod from_crate;
mod from_files;
mod options;

pub use compiled::{Checked, Compiled};
pub use from_files::Extras;
pub use options::{CrateOptions, Input};

use cargo_warpsmith::error::Result;

pub fn gather(input: &Input, extras: Extras) -> Result<Checked> {
    match input.files[..] {
        [] => from_crate::check(input),
        _ => from_files::compile(input, extras),
    }
}
