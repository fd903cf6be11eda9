//! Compiles the kernels for the GPU that is emulated by default, with lines as `emulate` asks for.

fn main() {
    warpsmith_build::Build::new().dir("kernels").archs("90").line_info(true).compile("kernels");
}
