//! Compiles the kernels, each with a twin that checks its accesses.

fn main() {
    warpsmith_build::Build::new().dir("kernels").guarded(true).line_info(true).compile("kernels");
}
