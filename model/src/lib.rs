//! What a build knows about its kernels, variables and types, and the text formats that store it.
//!
//! A build's [`Metadata`] has one [`Module`] for each source file. A module lists its [`Kernel`]s,
//! and each kernel has one [`Variant`] for each *code* that contains it. A code is either the
//! machine code or the PTX of one target, such as `sm_90` or `compute_90`.
//!
//! This crate is a part of `warpsmith-build`, which pins its exact version. It is not a public
//! interface.

mod ffi;
mod flaws;
mod formats;
mod guards;
mod identity;
mod merge;
mod metadata;
mod references;

pub use ffi::{
    Body, Constant, DeclaredType, Definition, Definitions, FfiType, Field, Function, Handle,
    MemberOf, Members, Value, reachable,
};
pub use formats::{cached, record, snapshot};
pub use identity::identities;
pub use merge::{add_absent, merge};
pub use metadata::{
    Guards, ImageFile, Kernel, Metadata, Module, Parameter, Part, Product, Stage, Step, Variable,
    Variant,
};
pub use references::NamedReference;
