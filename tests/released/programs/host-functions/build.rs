use warpsmith_build::{Build, Output};

fn main() {
    // SAFETY: the script has no other thread yet.
    unsafe { std::env::remove_var("WARPSMITH_ARCHS") };
    Build::new()
        .file("cuda/ops.cu")
        .archs("90")
        .strict(true)
        .constant("BLOCK")
        .output(Output::StaticLib)
        .link_library("cudadevrt")
        .snapshot("ops.snapshot")
        .compile("typed_ops");
}
