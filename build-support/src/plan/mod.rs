//! From a script's settings to a [`Plan`]: what to make, and one [`Unit`] of work for each file.

mod check;
mod headers;
mod image_files;
mod linking;
mod planner;
mod product;
mod sources;
mod unit;
mod walk;

pub(crate) use check::{check_name, check_settings};
pub(crate) use linking::Linking;
pub(crate) use planner::{Plan, Planner, hook_prefix};
pub(crate) use sources::{SourceFile, Sources, gather};
pub(crate) use unit::Unit;
pub(crate) use walk::files as files_below;
