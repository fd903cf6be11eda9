//! What can be held to a release without a GPU, beyond that its crates compile and pass their tests.
#![cfg(target_os = "linux")]

use released_tests::{files_below, folder};
use stand_in_driver::{Gpu, in_own_process};
use std::path::{Path, PathBuf};
use std::{fs, process::Command};

/// Each release, and the digest of the files that it stored. A line is added, and never changed.
const RELEASES: [(&str, &str); 3] = [
    ("bee01c8", "702e430d7f162b006ec06ac04e1e44855032b317ad70e72d768f99f0bd638b61"),
    ("e7c23e6", "05bb38b3bd5994662e66631102328a77bfce09234aaf11307a35e9539eb9ce89"),
    ("55ce820", "00ffd5b00a1b4ae09b8579f4e98c74d3a6e3f4d9b4d4c5ca51ccbbfeeb47d7b4"),
];

#[test]
fn stored_files_stay_as_their_release_wrote_them() {
    for (release, expected) in RELEASES {
        let mut hasher = blake3::Hasher::new();
        for file in files_below(&folder(release)) {
            hasher.update(file.as_os_str().as_encoded_bytes());
            hasher.update(blake3::hash(&fs::read(folder(release).join(file)).unwrap()).as_bytes());
        }
        let advice = "users cannot change their stored files with ours: undo the edit";
        assert_eq!(hasher.finalize().to_hex().as_str(), expected, "{release}: {advice}");
    }
}

#[test]
fn the_driver_is_given_the_launches_that_it_always_was() {
    in_own_process(&[Gpu::TURING, Gpu::HOPPER], |driver| {
        driver.variable("weights", 12).variable("transform", 8).variable("calls", 4);
        driver.managed("mailbox", 4);
        released_launches::run(1, false).unwrap();
        let launches = driver.calls_of("cuLaunchKernel");
        let made: String = launches.iter().map(|launch| launch.configuration() + "\n").collect();
        assert_eq!(made, include_str!("../programs/launches/launches.txt"));
    });
}

/// Copies a program out of the workspace, so that it has only the features that it asks for. The
/// snapshots in the folder `snapshots` take the place of its own.
fn copy_of(name: &str, snapshots: &str) -> PathBuf {
    let workspace = folder("../..").canonicalize().unwrap();
    let copy = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{snapshots}-{name}"));
    for original in ["programs", snapshots].map(|origin| folder(origin).join(name)) {
        for file in files_below(&original) {
            let mut text = fs::read_to_string(original.join(&file)).unwrap();
            if file == Path::new("Cargo.toml") {
                text = text.replace("../../../..", workspace.to_str().unwrap());
                text = text.replace("released-", &format!("copy-{snapshots}-"));
                text += "[workspace]\n[profile.dev]\ndebug = \"line-tables-only\"\n";
            }
            fs::create_dir_all(copy.join(&file).parent().unwrap()).unwrap();
            fs::write(copy.join(file), text).unwrap();
        }
    }
    fs::copy(workspace.join("Cargo.lock"), copy.join("Cargo.lock")).unwrap();
    copy
}

/// Runs Cargo on a program, which gets its bindings from its snapshots alone.
fn run_without_a_toolkit(program: &Path, arguments: &[&str]) {
    // The workspace's target folder has most dependencies built already.
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("..");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(arguments).args(["--offline", "--target-dir"]).arg(target);
    cargo.env("WARPSMITH_CHECK_ONLY", "1").env("NVCC", "/no/such/nvcc").current_dir(program);
    if program.to_string_lossy().ends_with("library") {
        // It leaves cudarc to ask the nvcc on PATH, which may be one that cudarc does not know.
        cargo.env("CUDARC_CUDA_VERSION", "12000");
    }
    let output = cargo.output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{said}");
    assert!(said.contains("comes from its snapshot") && !said.contains("stale"), "{said}");
}

const TEST: &[&str] = &["test", "--lib"];
/// Without its static libraries, a program with host code cannot be linked.
const CHECK: &[&str] = &["check"];

#[test]
fn snapshots_of_format_1_give_their_bindings_and_are_not_stale() {
    // Format 1 knows no structs, so the parts of this program that name one are replaced.
    let launches = copy_of("launches", "bee01c8");
    fs::write(launches.join("src/lib.rs"), include_str!("../format_1.rs")).unwrap();
    run_without_a_toolkit(&launches, TEST);
    run_without_a_toolkit(&copy_of("library", "bee01c8"), TEST);
    run_without_a_toolkit(&copy_of("host-code", "bee01c8"), CHECK);
}

#[test]
fn snapshots_of_format_2_give_their_bindings_and_are_not_stale() {
    run_without_a_toolkit(&copy_of("typed", "e7c23e6"), TEST);
    run_without_a_toolkit(&copy_of("host-functions", "e7c23e6"), CHECK);
}

#[test]
fn snapshots_of_format_4_give_their_bindings_and_are_not_stale() {
    run_without_a_toolkit(&copy_of("typed", "55ce820"), CHECK);
    run_without_a_toolkit(&copy_of("host-functions", "55ce820"), CHECK);
}

#[test]
fn the_programs_own_snapshots_give_their_bindings_and_are_not_stale() {
    run_without_a_toolkit(&copy_of("launches", "programs"), TEST);
    run_without_a_toolkit(&copy_of("typed", "programs"), TEST);
}
