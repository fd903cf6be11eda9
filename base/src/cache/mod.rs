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
pub use inputs::Inputs;
pub use manifest::{Fingerprint, Manifests};
pub use store::{Cache, Usage};
pub use tracer::{Traced, Tracer};
pub(crate) use untraced::Unreported;
