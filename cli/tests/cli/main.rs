//! The command, run as a user runs it. The stand-ins for pip and nvidia-smi are shell scripts.
#![cfg(target_os = "linux")]

mod arch;
mod asm;
mod baseline;
mod cache;
mod doctor;
mod editor;
mod full_toolkit;
mod output;
mod released;
mod report_crate;
mod report_files;
mod support;
mod toolkit;
