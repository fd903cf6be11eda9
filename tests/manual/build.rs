//! The kernels that the manual's snippets launch.

fn main() {
    warpsmith_build::Build::new()
        .dir("kernels")
        .dir("../../examples/getting-started/kernels")
        .dir("../../examples/dispatch/kernels")
        .archs("75;90")
        .instantiate("scale<float>")
        .compile("kernels");
}
