//! Builds one file of kernels into each kind of image that the tests load.

use warpsmith_build::{Build, Output};

fn main() {
    for variable in ["WARPSMITH_ARCHS", "WARPSMITH_EMULATED_GPU"] {
        // SAFETY: the script has no other thread yet.
        unsafe { std::env::remove_var(variable) };
    }
    let build = |targets: &str| {
        let mut build = Build::new();
        build.file("kernels/api.cu").archs(targets).line_info(true);
        build
    };
    let toolkit = Build::new().toolkit();
    let is_cuda_13 = toolkit.as_ref().is_ok_and(|toolkit| toolkit.version().major >= 13);
    let headers = toolkit.map(|toolkit| toolkit.include_dir().to_owned()).unwrap_or_default();
    println!("cargo::rustc-env=CUDA_HEADERS={}", headers.display());

    // CUDA 13 compresses with Zstandard unless it is asked for speed, and CUDA 12 with LZ4.
    build("75+PTX;90").compile("kernels");
    let lz4 = if is_cuda_13 { "--compress-mode=speed" } else { "-Xfatbin=-compress-all" };
    build("compute_75").flag(lz4).compile("lz4");
    build("75").output(Output::Ptx).compile("text");
    build("90-real").compile("machine_code");
    build("75-real").compile("turing_only");
}
