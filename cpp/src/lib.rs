//! Reads CUDA C++, and what nvcc's front end says about it. Nothing here starts a process.
//!
//! This crate is a part of `warpsmith-build`, which pins its exact version. It has no public
//! interface.
#![allow(missing_docs, reason = "no public interface")]

pub mod conditionals;
pub mod front_end;
mod host;
pub mod made_up_scope;
pub mod mangled;
pub mod preprocessed;
pub mod probe;
pub mod scan;
mod syntax;
pub mod tokens;
mod types;
