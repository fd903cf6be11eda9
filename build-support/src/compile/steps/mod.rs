//! The steps that each run one tool, from cicc to the device linker, and the keys under which their
//! results are cached.

mod assembler;
pub(crate) mod cicc;
mod description;
mod guards;
mod keys;
pub(crate) mod linker;
mod packer;

pub(crate) use assembler::Assembler;
pub(crate) use description::{Description, describe};
pub(crate) use guards::{Originals, References, Twins, references_in, with_references};
pub(crate) use keys::{Entry, Keys};
pub(crate) use linker::Linker;
pub(crate) use packer::{CodeBytes, Packer, image_option};
