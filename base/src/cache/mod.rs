//! The compile cache, which stores the results of steps and decides whether their inputs have
//! changed.

mod entry;
mod files;
mod inputs;
mod manifest;
mod store;
mod tracer;
mod untraced;

pub(crate) use files::identify_tools;
pub(crate) use inputs::Inputs;
pub(crate) use manifest::{Fingerprint, Manifests};
pub use store::{Cache, Usage};
pub(crate) use tracer::{Traced, Tracer};
pub(crate) use untraced::Unreported;
