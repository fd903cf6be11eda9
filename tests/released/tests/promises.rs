//! What can be held to a release without a GPU, beyond that its crates compile and pass their tests.
#![cfg(target_os = "linux")]

use released_tests::{files_below, folder};
use stand_in_driver::{Gpu, in_own_process};
use std::path::Path;
use std::{fs, process::Command};

/// Each release, and the digest of its folder. A line is added, and never changed.
const RELEASES: [(&str, &str); 2] = [
    ("bee01c8", "c2b6318cfe88eb7a715c74f16ef5208dc20173755a353efb73052de053f442dd"),
    ("e7c23e6", "982a5b2a00ffc00fd39ce8345879763a0915c154c7bf60ed773824a409773005"),
];

#[test]
fn released_files_stay_frozen() {
    for (release, expected) in RELEASES {
        let mut hasher = blake3::Hasher::new();
        for file in files_below(&folder(release)) {
            hasher.update(file.as_os_str().as_encoded_bytes());
            hasher.update(blake3::hash(&fs::read(folder(release).join(file)).unwrap()).as_bytes());
        }
        let advice = "users cannot change their programs and files with ours: undo the edit";
        assert_eq!(hasher.finalize().to_hex().as_str(), expected, "{release}: {advice}");
    }
}

#[test]
fn the_driver_is_given_the_launches_that_it_was_at_bee01c8() {
    in_own_process(&[Gpu::TURING, Gpu::HOPPER], |driver| {
        driver.variable("weights", 12).variable("transform", 8).variable("calls", 4);
        driver.managed("mailbox", 4);
        bee01c8_launches::run(1, false).unwrap();
        let launches = driver.calls_of("cuLaunchKernel");
        let made: String = launches.iter().map(|launch| launch.configuration() + "\n").collect();
        assert_eq!(made, include_str!("../bee01c8/launches/launches.txt"));
    });
}

/// Runs the tests of a frozen crate from its snapshots. It is copied out of the workspace, so that
/// it has only the features that it asks for.
fn test_from_snapshots(release: &str, name: &str, arguments: &[&str]) {
    let workspace = folder("../..").canonicalize().unwrap();
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (original, copy) = (folder(release).join(name), scratch.join(format!("{release}-{name}")));
    for file in files_below(&original) {
        let mut text = fs::read_to_string(original.join(&file)).unwrap();
        if file == Path::new("Cargo.toml") {
            text = text.replace("../../../..", workspace.to_str().unwrap());
            text += "[workspace]\n[profile.dev]\ndebug = \"line-tables-only\"\n";
        }
        fs::create_dir_all(copy.join(&file).parent().unwrap()).unwrap();
        fs::write(copy.join(file), text).unwrap();
    }
    fs::copy(workspace.join("Cargo.lock"), copy.join("Cargo.lock")).unwrap();

    // The workspace's target folder has most dependencies built already.
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(arguments).args(["--offline", "--target-dir"]).arg(scratch.join(".."));
    cargo.env("WARPSMITH_CHECK_ONLY", "1").env("NVCC", "/no/such/nvcc").current_dir(copy);
    if name == "library" {
        // It leaves cudarc to ask the nvcc on PATH, which may be one that cudarc does not know.
        cargo.env("CUDARC_CUDA_VERSION", "12000");
    }
    let output = cargo.output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{said}");
    assert!(said.contains("comes from its snapshot") && !said.contains("stale"), "{said}");
}

#[test]
fn snapshots_of_bee01c8_give_the_same_bindings_and_are_not_stale() {
    test_from_snapshots("bee01c8", "launches", &["test", "--lib"]);
    test_from_snapshots("bee01c8", "library", &["test", "--lib"]);
    // Without its static libraries it cannot be linked.
    test_from_snapshots("bee01c8", "host-code", &["check"]);
}

#[test]
fn snapshots_of_e7c23e6_give_the_same_bindings_and_are_not_stale() {
    test_from_snapshots("e7c23e6", "typed", &["test", "--lib"]);
    test_from_snapshots("e7c23e6", "host-functions", &["check"]);
}
