//! Replaces the build script of mistralrs-paged-attn with one that uses warpsmith.

use warpsmith_build::{Build, Output};

fn main() {
    let mut build = Build::new();
    for flag in ["-std=c++17", "-O3", "--expt-relaxed-constexpr", "--expt-extended-lambda"] {
        build.flag(flag);
    }
    build.dir("src/cuda").archs("90").define("ENABLE_FP8", None).fast_math(true);
    // The kernels are also built as PTX, which `launch!` and the emulator can run.
    build.output(Output::Ptx).compile("as_ptx");
    build.output(Output::StaticLib).compile("paged");
}
