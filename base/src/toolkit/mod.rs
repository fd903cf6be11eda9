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
pub mod query;
mod search;
mod suitable_targets;
mod supplied;

pub use advice::{REINSTALL, advice};
pub(crate) use advice::{blames_the_code, ran_out_of_memory};
pub use dry_run::DryRun;
pub use dry_run::without_overridden;
pub use family::Family;
pub use host::Host;
pub use installed::Toolkit;
pub(crate) use libraries::install_advice;
pub(crate) use libraries::{LibraryLocation, ToolkitLibrary};
pub(crate) use platform::Platform;
pub(crate) use search::standard_places;
pub(crate) use search::suggest_another;
pub use search::{Candidate, managed_folder};
pub use search::{candidates, find};
pub(crate) use suitable_targets::targets_that_suit;
