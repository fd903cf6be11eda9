//! The layers of a build that its compilation rests on. They hold the settings, find the toolkit
//! and the targets, make the plan, cache and run the tools, and write the results.
//!
//! This crate is a part of `warpsmith-build`, which pins its exact version. It is not a public
//! interface, except for the items that `warpsmith-build` re-exports. On those, each member that
//! only the build uses is hidden from the documentation, and links to `Build` are written for the
//! pages of `warpsmith-build`.
#![allow(missing_docs, reason = "no public interface")]

pub mod cache;
pub mod emit;
pub mod gpus;
pub mod plan;
pub mod settings;
pub mod targets;
pub mod toolkit;
pub mod tools;
pub mod util;
pub mod world;
