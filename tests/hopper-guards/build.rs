//! Compiles the kernels to PTX, which the tests read, and which a GPU and the emulator both run.

use std::env;
use warpsmith_build::{Build, Output};

fn main() {
    // SAFETY: the script has no other thread yet.
    unsafe {
        env::remove_var("WARPSMITH_ARCHS");
        env::remove_var("WARPSMITH_GUARDS");
    }
    let mut build = Build::new();
    build.archs("90a").output(Output::Ptx).flag("-std=c++17").flag("--disable-warnings");
    build.constant("TILE_COLUMNS").constant("TILE_ROWS");
    // Without `strict`, only the guards keep `grid.sync()` out of a launch that is not cooperative.
    build.dir("kernels").strict(false).guarded(true).compile("kernels");
}
