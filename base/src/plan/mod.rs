//! Turns a script's settings into a [`Plan`], which says what to make and has one [`Unit`] of work
//! for each source file.

mod check;
mod emulation;
mod headers;
mod image_files;
mod linking;
mod planner;
mod product;
mod sources;
mod unit;
mod walk;

pub use check::{check_name, check_settings};
pub(crate) use linking::Linking;
pub(crate) use planner::hook_prefix;
pub use planner::{Plan, Planner};
pub(crate) use sources::SourceFile;
pub use sources::{Sources, gather};
pub use unit::Unit;
pub use walk::files as files_below;
