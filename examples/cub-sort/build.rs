//! Compiles host and device code into a static library, and links it.

use warpsmith_build::{Build, Output};

fn main() {
    Build::new().dir("kernels").archs("75;90").output(Output::StaticLib).compile("sort");
}
