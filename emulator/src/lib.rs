//! The NVIDIA driver's API on the CPU. `cargo warpsmith emulate` builds this crate as a shared
//! library, and has programs load it in place of the driver. It has no public Rust interface.
#![doc(hidden)]
#![allow(missing_docs)]

mod api;
pub mod arithmetic;
mod driver;
pub mod finding;
pub mod machine;
pub mod matrix;
pub mod memory;
mod modifiers;
pub mod operation;
pub mod program;
mod settings;
pub mod tensor_map;
pub mod texture;
