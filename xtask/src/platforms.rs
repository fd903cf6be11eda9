//! Type-checks the public crates for Windows and aarch64, on which the tests do not run.

use crate::tools::conda_environment;
use crate::workspace::{Workspace, run};
use anyhow::Result;
use std::fs;
use std::path::PathBuf;

/// The oldest Rust that the crates support. The check uses it, and so tests that promise too.
const RUST: &str = env!("CARGO_PKG_RUST_VERSION");
const TARGETS: [&str; 2] = ["x86_64-pc-windows-msvc", "aarch64-unknown-linux-gnu"];
/// The arguments that select the public crates. The emulator is checked as a crate, so the command
/// line goes without the feature that would build it for each target.
const PUBLIC_CRATES: [&str; 7] = [
    "--package=warpsmith",
    "--package=warpsmith-arch",
    "--package=warpsmith-build",
    "--package=warpsmith-emulator",
    "--package=cargo-warpsmith",
    "--no-default-features",
    "--features=warpsmith/default",
];

/// Code that passes both `c_char` and `i8` for a `char` parameter. It must compile everywhere,
/// although `c_char` is `u8` on Arm and `i8` on x86.
const PASSING_CHARS: &str = "\
use std::ffi::c_char;
use warpsmith::cudarc::driver::{CudaSlice, CudaStream};
pub unsafe fn pass(kernel: warpsmith::Kernel<(i8, *const i8)>, stream: &CudaStream, native: &CudaSlice<c_char>, signed: &CudaSlice<i8>) {
    let _ = unsafe { warpsmith::launch!(kernel<<<1, 1, 0, stream>>>(65 as c_char, native)) };
    let _ = unsafe { warpsmith::launch!(kernel<<<1, 1, 0, stream>>>(65_i8, signed)) };
}
";

/// Installs the oldest supported Rust with its rust-analyzer, and returns its folder.
pub fn oldest_rust(workspace: &Workspace) -> Result<PathBuf> {
    let [first, second] = TARGETS.map(|target| format!("rust-std-{target}={RUST}"));
    let packages = [&format!("rust={RUST}"), &format!("rust-src={RUST}"), &first, &second];
    conda_environment(workspace, &format!("oldest-rust-{RUST}"), &packages.map(String::as_str))
}

pub fn check(workspace: &Workspace) -> Result<()> {
    let rust = oldest_rust(workspace)?;
    let user = workspace.scratch_crate(
        "chars",
        &format!("[dependencies]\nwarpsmith.path = {:?}", workspace.root),
    )?;
    fs::write(user.join("src/lib.rs"), PASSING_CHARS)?;
    fs::copy(workspace.root.join("Cargo.lock"), user.join("Cargo.lock"))?;
    for (folder, packages) in [(&workspace.root, &PUBLIC_CRATES[..]), (&user, &["--package=chars"])]
    {
        let mut cargo = workspace.cargo_in(folder);
        cargo.arg("check").args(packages);
        cargo.args(TARGETS.map(|target| format!("--target={target}")));
        cargo.arg("--target-dir").arg(workspace.scratch("platforms"));
        cargo.env("RUSTC", rust.join("bin/rustc"));
        // Without these, BLAKE3's build script needs a C compiler for each target.
        cargo.env("CARGO_FEATURE_PURE", "1").env("CARGO_FEATURE_NO_NEON", "1");
        run(&mut cargo)?;
    }
    Ok(())
}
