//! Compiles the example's matrix product, and kernels whose block size is free.

fn main() {
    let mut build = warpsmith_build::Build::new();
    for (tile, each) in [(16, 1), (32, 1), (32, 2), (32, 4), (64, 4), (64, 8), (128, 8)] {
        build.for_files("gemm.cu", |file| file.instantiate(&format!("gemm<{tile}, {each}>")));
    }
    build.file("../../examples/tune/kernels/gemm.cu").dir("kernels").compile("kernels");
}
