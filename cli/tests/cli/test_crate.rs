//! A small crate with a build script, for the commands that run Cargo.

use crate::support::{Home, NVCC};
use fd_lock::{RwLock, RwLockWriteGuard};
use std::fs::File;
use std::path::Path;
use std::process::Command;

/// Sets up a command that runs Cargo on the crate. It keeps this process's environment, which Cargo
/// needs, and uses the workspace's target folder, where other tests have built the dependencies.
pub fn for_cargo(command: &mut Command, home: &Home) {
    command
        .current_dir(home.path(""))
        .env("NVCC", &*NVCC)
        .env("WARPSMITH_CACHE", home.path("cache"))
        .env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join(".."));
}

/// Writes a crate named `solver`, whose feature `gpu` makes a build named `first`.
///
/// Cargo takes the crates of all tests for the same one, so only one test at a time may build its
/// crate. A test may do so for as long as it keeps the returned lock. That is a file's lock, because
/// CI runs the ignored tests in a second process.
pub fn write_crate(home: &Home) -> RwLockWriteGuard<'static, File> {
    let file = File::create(Path::new(env!("CARGO_TARGET_TMPDIR")).join("solver.lock")).unwrap();
    let lock = Box::leak(Box::new(RwLock::new(file))).write().unwrap();
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let manifest = format!(
        "[package]\nname = \"solver\"\nedition = \"2024\"\n[workspace]\n[features]\ngpu = []\n\
         [build-dependencies]\nwarpsmith-build = {{ path = {:?} }}\n",
        workspace.join("build-support")
    );
    home.write("Cargo.toml", manifest);
    std::fs::copy(workspace.join("Cargo.lock"), home.path("Cargo.lock")).unwrap();
    home.write("src/lib.rs", "");
    write_script(home, "first", "Fatbin");
    lock
}

/// Replaces the build script with one whose build has this name and this variant of `Output`.
pub fn write_script(home: &Home, name: &str, output: &str) {
    let build =
        format!(r#"Build::new().file("kernels.cu").output(Output::{output}).compile("{name}")"#);
    home.write(
        "build.rs",
        format!(
            r#"use warpsmith_build::*; fn main() {{ if cfg!(feature = "gpu") {{ {build} }} }}"#
        ),
    );
}
