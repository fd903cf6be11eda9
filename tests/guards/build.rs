//! Builds the same kernels in each way that guards support.

#[allow(dead_code, reason = "only the tests run a program on the host")]
mod random_calls;
mod random_kernels;

use std::path::{Path, PathBuf};
use std::{env, fs};
use warpsmith_build::internal::{Context, Environment};
use warpsmith_build::{Build, Output};

fn main() {
    // SAFETY: the script has no other thread yet.
    unsafe {
        env::remove_var("WARPSMITH_ARCHS");
        env::remove_var("WARPSMITH_GUARDS");
    }
    let mut common = Build::new();
    common.archs("80").flag("-std=c++17").guarded(true);
    (common.clone().dir("kernels").archs("80;90"))
        .for_files("plain.cu", |file| file.guarded(false))
        .compile("kernels");

    let mut core_files = common.clone();
    core_files.files(["kernels/buffers.cu", "kernels/spaces.cu", "kernels/unset.cu"]);
    core_files.file("kernels/calls.cu");
    core_files.clone().line_info(true).compile("lined");
    core_files.clone().device_debug(true).archs("80;90").compile("debugged");
    core_files.clone().incremental(true).compile("in_parts");
    let mut as_text = core_files.clone();
    as_text
        .output(Output::Ptx)
        .files(["kernels/tensor.cu", "kernels/widened.cu"])
        .compile("as_text");
    (common.clone().file("kernels/unset.cu").output(Output::Ptx).device_debug(true))
        .compile("as_debugged_text");

    // This build is what `WARPSMITH_GUARDS=1 cargo test` makes of a crate that asks for no guards.
    let variables = env::vars_os().chain([("WARPSMITH_GUARDS".into(), "1".into())]);
    let unguarded =
        common.clone().guarded(false).files(["kernels/buffers.cu", "kernels/types.cu"]).clone();
    Context::captured(Environment::from_pairs(variables))
        .compile(&unguarded, "by_variable")
        .unwrap();

    println!("cargo::rerun-if-env-changed=KERNELS_SEED");
    let seed = env::var("KERNELS_SEED").map_or(1, |seed| seed.parse().unwrap());
    let source = generated("generated.cu", &random_kernels::generate(seed, 40));
    common.clone().file(source).flag("--disable-warnings").compile("random");
    println!("cargo::rustc-env=CALLS_SEED={seed}");
    let source = generated("generated_calls.cu", &random_calls::Program::new(seed).cuda());
    common.file(source).flag("--disable-warnings").output(Output::Ptx).compile("calling");
    common.device_debug(true).compile("calling_debugged");

    // A linked image has PTX only in a build for the emulator, on which the GPU tests also run.
    // SAFETY: the threads of the builds above have ended.
    unsafe { env::set_var("WARPSMITH_EMULATED_GPU", "90") };
    core_files.clone().device_link(true).archs("80;90").compile("linked");
}

/// Writes a source file for the build, and returns its path.
fn generated(name: &str, cuda: &str) -> PathBuf {
    let source = Path::new(&env::var("OUT_DIR").unwrap()).join(name);
    // Writing the same text again would have Cargo run this script for ever.
    if fs::read_to_string(&source).ok().as_deref() != Some(cuda) {
        fs::write(&source, cuda).unwrap();
    }
    source
}
