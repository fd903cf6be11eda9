//! Instantiates the matrix product for each tile that is worth a try.

fn main() {
    let mut build = warpsmith_build::Build::new();
    for (tile, each) in [(16, 1), (32, 1), (32, 2), (32, 4), (64, 1), (64, 4), (64, 8), (128, 8)] {
        build.instantiate_as(&format!("gemm<{tile}, {each}>"), &format!("gemm_{tile}_{each}"));
    }
    build.dir("kernels").guarded(true).compile("kernels");
}
