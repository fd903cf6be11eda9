//! Runs `cargo warpsmith` as a user does. The stand-ins for pip, nvidia-smi and other programs are
//! the shell scripts in `fixtures/stand-ins`.
#![cfg(target_os = "linux")]

mod arch;
mod asm;
mod baseline;
mod cache;
mod doctor;
mod editor;
mod emulate;
mod full_toolkit;
mod gpu_tool;
mod output;
mod profile;
mod recordings;
mod released;
mod report_crate;
mod report_files;
mod sanitize;
mod support;
mod test_crate;
mod toolkit;
