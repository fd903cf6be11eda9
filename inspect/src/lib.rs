//! Reading the CUDA compiler's input and output. Nothing here starts a process.
//!
//! This is a part of `warpsmith-build`, which pins its exact version, and no public interface.
#![allow(missing_docs, reason = "no public interface")]

pub mod conditionals;
pub mod cpp;
pub mod cubin;
mod describe;
mod elf;
mod forms;
mod front_end;
mod handles;
pub mod inline_code;
pub mod ir;
pub mod metadata;
mod names;
mod needs;
mod passing;
pub mod pieces;
pub mod positions;
pub mod preprocessed;
pub mod probe;
pub mod ptx;
pub mod resources;
mod sketches;
pub mod tool_note;
pub mod util;
pub mod whole;

pub use describe::{Request, describe, describe_by_symbols};
pub use elf::size_at;
pub use front_end::Declarations;
pub use names::{MADE_UP_SCOPE, doc_key, scopes, variable_title, without_made_up_scope};
pub use sketches::UNDEFINED;
