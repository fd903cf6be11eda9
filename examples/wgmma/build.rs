//! Compiles the kernel with guards, for the one target that has `wgmma`. Rust gets its sizes as
//! constants.

fn main() {
    warpsmith_build::Build::new()
        .dir("kernels")
        .archs("90a")
        .guarded(true)
        .constant("TILE")
        .constant("DEPTH")
        .constant("THREADS")
        .constant("SHARED_BYTES")
        .compile("kernels");
}
