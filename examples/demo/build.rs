//! Compiles the kernels.

fn main() {
    warpsmith_build::Build::new().dir("kernels").constant("TILE").compile("kernels");
}
