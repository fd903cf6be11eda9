//! Making each kind of product out of a build's files: fat binaries, PTX texts, a linked fat
//! binary, or the objects of a static library.

mod built;
pub(crate) mod device_link;
mod file_images;
mod incremental;
pub(crate) mod library;
mod linked_ptx;
mod source_file;
mod unguarded;

pub(crate) use built::Built;
pub(crate) use file_images::ImageMaker;
pub(crate) use library::ObjectMaker;
pub(crate) use source_file::Describer;
