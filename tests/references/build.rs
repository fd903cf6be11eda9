//! Builds the kernels with guards.

fn main() {
    warpsmith_build::Build::new().dir("kernels").archs("90").guarded(true).compile("kernels");
}
