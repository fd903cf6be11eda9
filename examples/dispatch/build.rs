//! Instantiates one template for each element type.

fn main() {
    warpsmith_build::Build::new()
        .dir("kernels")
        .instantiate("scale<float>")
        .instantiate("scale<double>")
        .instantiate_as("scale<__half>", "scale_f16")
        .compile("kernels");
}
