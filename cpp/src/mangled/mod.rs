//! Reads names that are mangled by the Itanium C++ ABI, as those of device code are on every host.
//!
//! A [`Symbol`] is parsed once into a syntax tree (`reader`, `syntax`). From that tree `printer`
//! prints its name, and `types` makes the types of its parameters and template arguments. The ABI
//! lists its codes at <https://itanium-cxx-abi.github.io/cxx-abi/abi-mangling.html>.

mod codes;
mod expressions;
pub mod names;
mod printer;
mod reader;
mod symbol;
mod syntax;
mod types;

pub use symbol::{Symbol, name_or, without_static_prefix};
pub(crate) use symbol::{after_type, template_arguments, type_named};
