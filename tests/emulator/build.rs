//! Compiles the test kernels to PTX with line information, both optimised and for debugging.

use std::env;
use warpsmith_build::{Build, Output};

fn main() {
    // SAFETY: the script has no other thread yet.
    unsafe {
        env::remove_var("WARPSMITH_ARCHS");
        env::remove_var("WARPSMITH_GUARDS");
    }
    let mut build = Build::new();
    // Many kernels are wrong on purpose, and nvcc notices some of that.
    build.archs("90a").output(Output::Ptx).flag("-std=c++17").flag("--disable-warnings");
    build.clone().dir("kernels").line_info(true).compile("optimised");
    build.dir("kernels/correct").device_debug(true).compile("debugged");
}
