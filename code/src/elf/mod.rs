//! ELF files: cubins, and the object files of a static library.

pub mod cubin;
pub(crate) mod file;
pub mod inline_code;
pub mod loaded;
pub mod tool_note;
