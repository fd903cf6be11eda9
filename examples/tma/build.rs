//! Compiles the kernel with guards, for capability 9.0 and later. The tile's size is stated once, in
//! C++, and Rust gets it as two constants.

fn main() {
    warpsmith_build::Build::new()
        .dir("kernels")
        .min_arch(90)
        .guarded(true)
        .constant("TILE_COLUMNS")
        .constant("TILE_ROWS")
        .compile("kernels");
}
