//! This module has what generated structs are built from: typed device pointers, texture handles,
//! padding, and the traits that let cudarc store them.

pub(crate) mod handle;
pub(crate) mod plain;
pub(crate) mod pointer;
pub(crate) mod pointer_ref;
