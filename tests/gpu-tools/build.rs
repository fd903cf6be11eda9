//! Builds the kernels with guards, so that the tools also meet twins.

fn main() {
    let mut build = warpsmith_build::Build::new();
    build.instantiate("math::fma_loop<float>").instantiate("math::fma_loop<double>");
    build.instantiate("ops::fill<float, 4>");
    build.dir("kernels").archs("80,90").guarded(true).line_info(true).compile("kernels");
}
