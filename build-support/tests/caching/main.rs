//! Tests of the cache, the scheduler, Cargo's reruns, and the outputs other than plain fat
//! binaries.
//!
//! Modules named `each_toolkit` hold the tests whose outcome depends on the CUDA version.
#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;

mod cargo_reruns;
mod common;
mod device_link;
mod full_disk;
mod guards;
mod header_libraries;
mod hidden_edits;
mod incremental;
mod jobs;
mod late_inputs;
mod launch_hooks;
mod launcher;
mod least_work;
mod machine_code;
mod ptx_output;
mod random_edits;
mod reproducibility;
mod same_bytes;
mod script_process;
mod shards;
mod staleness;
mod static_libraries;
mod store;
mod two_crates;
mod whole_files;
mod windows;
mod zoo;
