//! Builds for three generations, and one file for Hopper alone.

fn main() {
    warpsmith_build::Build::new()
        .dir("kernels")
        .archs("75;80;90")
        .for_files("clustered.cu", |file| file.only_archs("90a"))
        .compile("kernels");
}
