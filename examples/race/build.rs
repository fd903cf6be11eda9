//! Compiles the kernels.

fn main() {
    warpsmith_build::Build::new().dir("kernels").compile("kernels");
}
