//! The cache, the scheduler, Cargo's reruns, and the outputs other than plain fat binaries.
//!
//! Modules named `each_toolkit` hold the tests whose outcome depends on the CUDA version.
#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;

mod common;
mod device_link;
mod header_libraries;
mod launcher;
mod ptx_output;
mod static_libraries;
