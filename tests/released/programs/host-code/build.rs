use warpsmith_build::{Build, CudaRuntime, Output};

fn main() {
    let mut build = Build::new();
    build.archs("80").output(Output::StaticLib).cuda_runtime(CudaRuntime::Static);
    build.clone().file("cuda/plain.cu").snapshot("plain.snapshot").compile("plain-ops");
    build.files(["cuda/callee.cu", "cuda/caller.cu"]).device_link(true);
    build.snapshot("linked.snapshot").compile("linked_ops");
}
