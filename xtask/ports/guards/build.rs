//! candle's kernels as they are, with guards, and three matrix products.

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
    build.file("kernels/products.cu").guarded(true).compile("kernels");
    // For the check that no twin reads an undefined value.
    build.archs("90").output(warpsmith_build::Output::Ptx).compile("text");
}
