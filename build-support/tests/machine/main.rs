//! Whole builds, on real and on scripted machines, give the right bindings or say exactly why they
//! cannot.
//!
//! The tests in a module called `each_toolkit` depend on the toolkit's version, so `cargo xtask
//! test-toolkits` runs them with several.
#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;

mod build_dir;
mod comments;
mod constants;
mod cpp_launches;
mod dependencies;
mod diagnostics;
mod empty_kernels;
mod emulation;
mod generated_signatures;
mod gpus;
mod guarded_types;
mod host_compilers;
mod host_functions;
mod images;
mod linking;
mod names;
mod other_targets;
mod plain_types;
mod script;
mod settings;
mod signatures;
mod snapshot_features;
mod snapshots;
mod sources;
mod split_toolkits;
mod stand_ins;
mod target_lists;
mod text;
mod toolkits;
mod types;
mod watching;
mod wide_integers;
