use std::path::PathBuf;
use warpsmith_build::{Build, FileOptions, Output};

fn for_hopper(file: &mut FileOptions) -> &mut FileOptions {
    file.min_arch(90).only_archs("90").define("CLUSTER", "2")
}

fn main() {
    // SAFETY: the script has no other thread yet.
    unsafe { std::env::remove_var("WARPSMITH_ARCHS") };
    let mut build: Build = Build::new();
    build
        .dir("kernels")
        .file(PathBuf::from("extra/3d.cu"))
        .files(["extra/type.cu"])
        .exclude("old")
        .include("include")
        .define("BLOCK", "256")
        .define("CHECKED", None)
        .define("ANSWER", Some("42"))
        .flag("-std=c++17")
        .flag(String::from("-diag-suppress=177"))
        .archs("75;90")
        .min_arch(70)
        .instantiate("math::fill<float, 3>")
        .instantiate_as("math::fill<__half, 3>", "fill_half")
        .for_files("blas.cu", |file| file.strict(false))
        .for_files("hopper.cu", for_hopper)
        .for_files("nn/*.cu", |file| {
            file.include("extra")
                .flag("--maxrregcount=32")
                .instantiate("shift<-1>")
                .instantiate_as("shift<2>", "shift_twice")
                .line_info(false)
                .device_debug(false)
                .fast_math(true)
        })
        .line_info(false)
        .device_debug(false)
        .fast_math(false)
        .fast_compile(false)
        .device_link(false)
        .max_jobs(2)
        .output(Output::Fatbin)
        .snapshot("kernels.snapshot")
        .compile("kernels");
}
