//! The tile's size is stated once, in C++.

fn main() {
    (warpsmith_build::Build::new().dir("kernels").min_arch(90))
        .constant("TILE_COLUMNS")
        .constant("TILE_ROWS")
        .compile("kernels");
}
