//! Builds the same kernels in each way that guards support.

mod random_kernels;

use std::path::Path;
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

    let mut both = common.clone();
    both.files(["kernels/buffers.cu", "kernels/spaces.cu", "kernels/unset.cu"]);
    both.clone().line_info(true).compile("lined");
    both.clone().device_debug(true).archs("80;90").compile("debugged");
    both.clone().incremental(true).compile("in_parts");
    let mut as_text = both.clone();
    as_text
        .output(Output::Ptx)
        .files(["kernels/tensor.cu", "kernels/widened.cu"])
        .compile("as_text");
    (common.clone().file("kernels/unset.cu").output(Output::Ptx).device_debug(true))
        .compile("as_debugged_text");
    both.clone().device_link(true).archs("80;90").compile("linked");

    // As under `WARPSMITH_GUARDS=1 cargo test`, for a crate that knows nothing of guards.
    let variables = env::vars_os().chain([("WARPSMITH_GUARDS".into(), "1".into())]);
    let unaware =
        common.clone().guarded(false).files(["kernels/buffers.cu", "kernels/types.cu"]).clone();
    Context::captured(Environment::from_pairs(variables)).compile(&unaware, "by_variable").unwrap();

    println!("cargo::rerun-if-env-changed=KERNELS_SEED");
    let seed = env::var("KERNELS_SEED").map_or(1, |seed| seed.parse().unwrap());
    let cuda = random_kernels::generate(seed, 40);
    let source = Path::new(&env::var("OUT_DIR").unwrap()).join("generated.cu");
    // Writing the same text again would have Cargo run this script for ever.
    if fs::read_to_string(&source).ok().as_ref() != Some(&cuda) {
        fs::write(&source, cuda).unwrap();
    }
    common.file(source).flag("--disable-warnings").compile("random");
}
