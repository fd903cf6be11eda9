//! Everything that the compiler said about a build's kernels, and the texts that carry it.

mod boundary;
pub mod cached;
mod guards;
mod identity;
mod merge;
mod model;
pub mod record;
pub mod snapshot;
mod version_1;
mod version_2;
mod version_3;

pub use boundary::{Body, Constant, Definition, Definitions, Field, Form, Function, Handle, Value};
pub use boundary::{Members, Sketch, reachable};
pub use identity::identities;
pub use merge::{add_absent, merge};
pub use model::{
    Guards, ImageFile, Kernel, Metadata, Module, Parameter, Part, Product, Stage, Step, Variable,
    Variant,
};
