//! Builds for fixed targets, since the tests pin messages that name them.

mod random_structs;

use std::path::Path;
use std::{env, fs};
use warpsmith_build::internal::{Context, Environment};
use warpsmith_build::{Build, Output};

fn main() {
    // SAFETY: the script has no other thread yet.
    unsafe { env::remove_var("WARPSMITH_ARCHS") };
    let mut common = Build::new();
    common.archs("80;90").flag("-std=c++17").flag("-diag-suppress=177");

    let mut kernels = common.clone();
    (kernels.dir("kernels").for_files("tma.cu", |file| file.min_arch(90)))
        .constant("TILE")
        .constant("geometry::SCALE")
        .constant("LOWEST")
        .constant("geometry::Act::Relu")
        .constant_as("sizeof(Stage<TILE>)", "STAGE_BYTES")
        .constant_as("TILE > 16", "IS_WIDE")
        .instantiate_as("staged<TILE>", "staged");
    kernels.compile("strict");
    kernels.strict(false).compile("lenient");

    common
        .clone()
        .dir("library")
        .file("library/plain.c")
        .constant("MOST")
        .output(Output::StaticLib)
        .compile("library");

    from_a_snapshot();

    println!("cargo::rerun-if-env-changed=STRUCTS_SEED");
    let seed = env::var("STRUCTS_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (cuda, rust) = random_structs::generate(seed, 120);
    let out_dir = env::var("OUT_DIR").unwrap();
    let [source, checks] = ["structs.cu", "structs.rs"].map(|name| Path::new(&out_dir).join(name));
    // Writing the same text again would have Cargo run this script for ever.
    if fs::read_to_string(&source).ok().as_ref() != Some(&cuda) {
        fs::write(&source, cuda).unwrap();
    }
    fs::write(checks, rust).unwrap();
    common.file(source).compile("random");
}

/// As on a machine without CUDA, but without the warning that such a build gives.
fn from_a_snapshot() {
    let variables = env::vars_os().chain([("WARPSMITH_CHECK_ONLY".into(), "1".into())]);
    let mut build = Build::new();
    build.dir("library").output(Output::StaticLib);
    build.snapshot("../../build-support/tests/machine/fixtures/version-2-library.snapshot");
    Context::captured(Environment::from_pairs(variables)).compile(&build, "unbuilt").unwrap();
}
