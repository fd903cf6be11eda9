//! Compiles the kernels, without guards and with.

fn main() {
    let mut build = warpsmith_build::Build::new();
    build.dir("kernels").archs("75;90").compile("kernels");
    build.guarded(true).compile("guarded");
}
