//! Compiles the kernel with guards, so that its launch needs no `unsafe`.

fn main() {
    warpsmith_build::Build::new().dir("kernels").guarded(true).compile("kernels");
}
