//! `emulate`: what it refuses, what a program and Cargo get from it, and how it ends.

use crate::support::{Exits, Home, NVCC, PROGRAM};
use std::fs;
use std::path::Path;
use std::process::Command;

/// Runs a shell script with `--exec`, with neither Cargo nor a toolkit to be found.
fn exec(home: &Home, options: &[&str], script: &str) -> Command {
    let mut command = home.bare(&["emulate"]);
    command.args(options).args(["--exec", "/bin/sh", "-c", script]);
    command
}

/// The command with this process's environment, which Cargo needs.
fn with_cargo(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(PROGRAM);
    command.arg("emulate").args(arguments).current_dir(folder).env("NVCC", &*NVCC);
    // The variables that Cargo set for this test would make build scripts run again.
    for (name, _) in std::env::vars() {
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            command.env_remove(name);
        }
    }
    command
}

#[test]
fn bad_settings_are_refused_before_anything_runs() {
    let home = Home::new();
    for (options, message) in [
        (&["--arch", "Ampere"][..], "give one of 8.0, 8.6"),
        (&["--arch", "GT 730"], "give one of 2.1, 3.5"),
        (&["--arch", "9.9"], "no known GPU has the capability 9.9"),
        (&["--arch", "3.5"], "its last toolkit is CUDA 11.8"),
        (&["--steps", "0"], "--steps"),
        (&["--json"], "has no JSON form"),
    ] {
        exec(&home, options, "echo ran").exits(2).tells(message).omits("ran");
    }
    home.bare(&["emulate", "./program"]).exits(2).tells("put --exec before it");
    home.bare(&["emulate", "--exec", "kernels.cu"]).exits(2).tells("write ./kernels.cu");
    home.bare(&["emulate", "test"]).exits(2).tells("install Cargo");
    // Each toolkit lacks either the oldest GPU or the newest.
    let said = ["50", "121"].map(|gpu| home.with_toolkit(&["emulate", "--arch", gpu, "version"]));
    let said = said.map(|mut command| String::from_utf8(command.output().unwrap().stderr).unwrap());
    assert!(said.concat().contains("cannot target"), "{said:?}");
}

#[test]
fn the_run_is_announced_and_the_programs_status_is_passed_on() {
    let home = Home::new();
    exec(&home, &[], "exit 0")
        .exits(0)
        .tells("emulating H100 (capability 9.0) on the CPU, with seed 0");
    let options = ["--arch", "rtx4090", "--seed", "7", "--no-checks", "--steps", "99"];
    let script = "echo $WARPSMITH_EMULATOR_SEED $WARPSMITH_EMULATOR_CHECKS \
        $WARPSMITH_EMULATOR_STEPS \"$0\"; exit 42";
    let said =
        exec(&home, &options, script).arg("--json").env("WARPSMITH_EMULATOR_SEED", "3").exits(42);
    said.prints("7 0 99 --json").tells("(capability 8.9) on the CPU, with seed 7, without checks");
    said.tells("WARPSMITH_EMULATOR_SEED has no effect on this command; use --seed");
    exec(&home, &[], "kill -TERM $$").exits(143).tells("SIGTERM");
}

#[test]
fn a_finding_fails_the_command_although_the_program_succeeds() {
    let home = Home::new();
    let find = "printf 'error: a race\\n  its details\\n' >>$WARPSMITH_EMULATOR_FINDINGS;";
    let said = exec(&home, &[], &find.repeat(2)).exits(1);
    assert!(said.stderr.ends_with("reported 2 findings above\n  a race\n"), "{}", said.stderr);
    exec(&home, &[], &format!("{find} exit 101")).exits(101).tells("1 finding above");
}

#[test]
fn the_library_is_written_again_if_damaged_and_needs_no_home() {
    let home = Home::new();
    let said = exec(&home, &[], "printf %s $LD_LIBRARY_PATH").exits(0);
    let library = Path::new(&said.stdout).join("libcuda.so");
    assert!(library.starts_with(home.path(".cache/warpsmith/emulator")));
    let whole = fs::read(&library).unwrap();
    fs::write(&library, &whole[..1000]).unwrap();
    exec(&home, &[], "").exits(0);
    assert!(fs::read(&library).unwrap() == whole);

    exec(&home, &[], "test -s $LD_LIBRARY_PATH/libcuda.so.1").env_remove("HOME").exits(0);
}

/// A library that links the driver, as candle does, and prints what it was built and run with.
const LINKING_CRATE: &str = r#"
//! ```
//! assert_eq!(solver::major(), 8);
//! ```
#[link(name = "cuda")]
unsafe extern "C" {
    fn cuInit(flags: u32) -> i32;
    fn cuDeviceGetAttribute(value: &mut i32, attribute: i32, device: i32) -> i32;
}
pub fn major() -> i32 {
    let mut major = 0;
    unsafe { assert_eq!([cuInit(0), cuDeviceGetAttribute(&mut major, 75, 0)], [0, 0]) };
    major
}
#[test]
fn built() {
    assert_eq!(major(), 8);
    assert_eq!([env!("WARPSMITH_EMULATED_GPU"), env!("CUDA_COMPUTE_CAP")], ["86", "86"]);
    assert_eq!(env!("NVCC_APPEND_FLAGS"), "-DMINE -lineinfo");
    assert!(std::backtrace::Backtrace::force_capture().to_string().contains("src/lib.rs:"));
}
"#;

#[test]
fn cargo_builds_apart_with_lines_and_its_tests_get_the_emulator_before_another_driver() {
    let home = Home::new();
    let manifest = "[package]\nname = \"solver\"\nedition = \"2024\"\n[workspace]\n\
        [profile.lean]\ninherits = \"dev\"\ndebug = false\nstrip = true\n";
    home.write("solver/Cargo.toml", manifest);
    home.write("solver/src/lib.rs", LINKING_CRATE);
    for name in ["libcuda.so", "libcuda.so.1"] {
        home.write(&format!("driver/{name}"), "Loading or linking this file would fail.");
    }
    let test = |arguments: &[&str]| {
        let mut command = with_cargo(&home.path(""), &["--arch", "8.6", "test", "--profile=lean"]);
        command.args(["--manifest-path", "solver/Cargo.toml"]).args(arguments);
        command
            .env("LD_LIBRARY_PATH", home.path("driver"))
            .env("XDG_CACHE_HOME", home.path("cache"));
        command.env("NVCC_APPEND_FLAGS", "-DMINE").env_remove("CUDA_COMPUTE_CAP");
        command.env_remove("CARGO_TARGET_DIR");
        command
    };
    test(&[]).exits(0).prints("test built ... ok").prints("(line 2) ... ok");
    test(&["--lib"]).env("CARGO_TARGET_DIR", "by-variable").exits(0);
    test(&["--lib", "--target-dir", "by-option"]).env("CARGO_TARGET_DIR", "by-variable").exits(0);
    for folder in ["solver/target", "by-variable"].map(|folder| home.path(folder)) {
        assert!(folder.join("emulated/lean").is_dir() && !folder.join("lean").exists());
    }
    assert!(home.path("by-option/lean").is_dir());
}

#[test]
fn the_example_finds_its_race_and_passes_once_mended() {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let test = |name| {
        with_cargo(workspace, &["test", "--package", "race", "--test", name, "--", "--ignored"])
    };
    test("mended").exits(0).prints("1 passed");
    let said = test("racy").exits(101);
    said.tells(
        "data race on shared memory in `racy_reverse`, launched at examples/race/tests/racy.rs:12",
    );
    said.tells("at examples/race/kernels/flip.cu:4").tells("at examples/race/kernels/flip.cu:5");
    said.tells("the emulator reported 1 finding above");
}
