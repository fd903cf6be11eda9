//! This script builds the test kernels for fixed targets, since the tests expect messages that name
//! those targets.

use warpsmith_build::{Build, Output};

fn main() {
    // SAFETY: the script has no other thread yet.
    unsafe { std::env::remove_var("WARPSMITH_ARCHS") };

    let mut build = Build::new();
    // Older toolkits lack some of the attributes in hopper.cu, and the flag for capped.cu.
    let is_cuda_13 = build.toolkit().is_ok_and(|toolkit| toolkit.version().major >= 13);
    warpsmith_build::cfg("cuda_13", is_cuda_13);
    let cap = if is_cuda_13 { "-Xptxas=--maxntid=128" } else { "-DLACKS_THE_FLAG" };
    for registers in [72, 96, 128, 168] {
        build.for_files(&format!("r{registers}.cu"), |file| {
            file.flag(format!("--maxrregcount={registers}"))
        });
    }
    build
        .dir("kernels")
        .archs("75;80;90")
        .flag("-diag-suppress=177")
        .for_files("hopper.cu", |file| file.min_arch(90))
        .for_files("capped.cu", |file| file.flag(cap))
        .instantiate("math::fill<float, 3>")
        .instantiate("math::fill<double, 3>")
        .instantiate_as("math::fill<__half, 3>", "fill_half")
        .compile("kernels");

    Build::new().file("kernels/basics.cu").archs("75-real").compile("turing_only");
    Build::new()
        .file("kernels/registers/r96.cu")
        .for_files("r96.cu", |file| file.flag("--maxrregcount=96"))
        .file("kernels/capped.cu")
        .for_files("capped.cu", |file| file.flag(cap))
        .file("kernels/stacks.cu")
        .archs("compute_75")
        .compile("just_in_time");
    Build::new().file("kernels/basics.cu").archs("75").output(Output::Ptx).compile("as_text");
    Build::new().file("other/parts.cu").archs("75;90").incremental(true).compile("in_parts");
    let mut partly_guarded = Build::new();
    partly_guarded.file("other/partly_guarded.cu").guarded(true);
    partly_guarded.archs("75-real;90-real;compute_75").compile("partly");
    // A linked image has PTX only in a build for the emulator, on which the GPU tests also run.
    // SAFETY: the threads of the builds above have ended.
    unsafe { std::env::set_var("WARPSMITH_EMULATED_GPU", "90") };
    Build::new()
        .dir("other/linked")
        .flag("-diag-suppress=177")
        .archs("75;80;90")
        .device_link(true)
        .compile("linked");
}
