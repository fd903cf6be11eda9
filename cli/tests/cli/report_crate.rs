use crate::support::{Exits, Home, NVCC, PROGRAM, each};
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Keeps the environment, which Cargo needs, and a target folder from one test run to the next.
fn report(home: &Home, arguments: &[&str]) -> Command {
    let mut command = Command::new(PROGRAM);
    command.args(["report", "--archs", "80"]).args(arguments).args(["--", "--offline"]);
    for_cargo(&mut command, home);
    command
}

pub fn for_cargo(command: &mut Command, home: &Home) {
    command
        .current_dir(home.path(""))
        .env("NVCC", &*NVCC)
        .env("WARPSMITH_CACHE", home.path("cache"));
    command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("report-crate"));
}

/// A crate named `solver`, whose feature `gpu` makes a build named `first`.
///
/// Cargo takes all such crates for one, so a test has the target folder while it keeps the result.
pub fn write_crate(home: &Home) -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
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
    turn
}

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

/// One test, since each step builds on the target folder of the last.
#[test]
fn a_crate_is_reported_as_its_script_last_built_it() {
    let home = Home::new();
    report(&home, &[]).exits(2).tells("to report on .cu files outside a crate");

    let _turn = write_crate(&home);
    report(&home, &[]).exits(2).tells("no build script here compiles kernels");

    let first = report(&home, &["-F", "gpu", "--json", "--sort", "name"]).exits(0).json();
    assert_eq!(each(&first["builds"], "name"), ["solver/first"]);
    assert_eq!(each(&first["kernels"], "name"), ["hungry", "saxpy", "saxpy_tiled"]);
    assert!(each(&first["builds"][0]["steps"], "stage").contains(&"assemble"));

    // The folder of `first` stays in OUT_DIR.
    write_script(&home, "second", "StaticLib");
    let second = report(&home, &["-F", "gpu", "-p", "solver", "--json"]).exits(0).json();
    assert_eq!(each(&second["builds"], "name"), ["solver/second"]);
    assert!(each(&second["kernels"], "signature").contains(&"saxpy(?)"));

    // With no build at all, no code of warpsmith's runs that could strike the last one off.
    home.write("build.rs", "fn main() {}");
    report(&home, &["-F", "gpu"]).exits(2).tells("no build script here compiles kernels");

    write_script(&home, "second", "StaticLib");
    home.write("src/lib.rs", "compile_error!(\"the block is too large\");");
    report(&home, &["-F", "gpu"]).exits(2).tells("the block is too large").prints("3 kernels");
    report(&home, &["-F", "gpu", "--save", "base.json"]).exits(2).tells("needs a full build");
    assert!(!home.path("base.json").exists());
}
