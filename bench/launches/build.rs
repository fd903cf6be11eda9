//! Compiles the kernels.

fn main() {
    warpsmith_build::Build::new().dir("kernels").archs("75;90").guarded(true).compile("kernels");
}
