//! Builds candle's kernels, unchanged, with guards.

fn main() {
    let mut build = warpsmith_build::Build::new();
    build.archs("80;90").flag("--expt-relaxed-constexpr").flag("-std=c++17").flag("-O3");
    for file in [
        "affine",
        "binary",
        "cast",
        "conv",
        "fill",
        "indexing",
        "quantized",
        "reduce",
        "sort",
        "ternary",
        "unary",
    ] {
        build.file(format!("src/{file}.cu"));
    }
    build.guarded(true).compile("kernels");
    // The audit that no twin reads an undefined value needs the twins as PTX text.
    build.archs("90").output(warpsmith_build::Output::Ptx).compile("as_ptx");
}
