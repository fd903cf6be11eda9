//! The subset of PTX that guards accept, and what its instructions do.
//!
//! The reader in `warpsmith-code` takes any PTX. This module lets through only the instructions and
//! operands whose effect on memory is known, and refuses the kernel otherwise.

pub(crate) mod accesses;
pub(crate) mod arithmetic;
pub(crate) mod copies;
mod extents;
pub mod function;
pub(crate) mod handles;
mod lowering;
pub(crate) mod module;
mod opcodes;
pub(crate) mod products;

pub use function::Function;
pub use module::Module;
