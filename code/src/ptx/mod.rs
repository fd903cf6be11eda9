//! The PTX reader, and the queries and transformations that the build bases on it.
//!
//! A file's PTX may have megabytes, and this crate runs unoptimised. So a text is read only as
//! deeply as a question needs:
//!
//! | Depth | Gives | For |
//! |---|---|---|
//! | [`Module::parse`] | Each variable, and each function's head. Bodies are skipped | [`parse`], [`joining`], [`parts`] |
//! | [`Module::statements`] | The statements of one body as text, with their opcodes | Listings, empty kernels |
//! | [`Module::body`] | The same with operands, in which every name is resolved | Guards |
//!
//! The reader knows the syntax and no list of instructions, so a new instruction needs no change
//! here. <https://docs.nvidia.com/cuda/parallel-thread-execution/> describes the language.

mod body;
mod constants;
mod declaration;
mod header;
mod initializer;
pub mod joining;
mod lexer;
mod module;
mod needs;
mod operands;
pub mod parts;
pub mod print;
mod references;
mod scopes;
mod search;
mod statements;
mod summary;
pub mod syntax;
mod texts;

pub use body::MOST_REGISTERS;
pub use header::{parse_version, retarget};
pub use initializer::Element;
pub use lexer::{SyntaxError, integer};
pub use module::{Definition, Item, Module};
pub use statements::{Start, Statements};
pub use summary::{CONSTANT, Entry, Global, INSTANCES, Ptx, empty_entries, parse};
pub use texts::is_named_like_a_text;
