//! PTX, decoded once into instructions that the machine runs.

pub mod addresses;
mod decode;
mod guesses;
pub mod instruction;
mod kernel;
mod lines;
mod linker;
mod literal;
pub mod modifiers;
mod module;
mod ranks;
mod slots;
mod twins;
mod variables;

pub use kernel::Kernel;
pub use module::Module;
pub use variables::{InvalidPtx, Variable};
