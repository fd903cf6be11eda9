//! Finds and describes the CUDA toolkit, and the host compiler that it needs.

mod advice;
mod dry_run;
mod family;
mod host;
mod installed;
mod layout;
mod libraries;
mod msvc;
mod platform;
pub(crate) mod query;
mod search;
mod suitable_targets;
mod supplied;

pub(crate) use advice::{REINSTALL, advice, blames_the_code, ran_out_of_memory};
pub use dry_run::DryRun;
pub(crate) use dry_run::without_overridden;
pub(crate) use family::Family;
pub(crate) use host::Host;
pub use installed::Toolkit;
pub(crate) use libraries::{LibraryLocation, ToolkitLibrary, install_advice};
pub(crate) use platform::Platform;
pub use search::{Candidate, managed_folder};
pub(crate) use search::{candidates, find, standard_places, suggest_another};
pub(crate) use suitable_targets::targets_that_suit;
