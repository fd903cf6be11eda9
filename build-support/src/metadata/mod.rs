//! Everything that the compiler said about a build's kernels, and the texts that carry it.

mod merge;
mod model;
pub(crate) mod record;
pub(crate) mod snapshot;
mod version_1;

pub(crate) use merge::{add_absent, merge};
pub use model::{
    ImageFile, Kernel, Metadata, Module, Parameter, Product, Stage, Step, Variable, Variant,
};
