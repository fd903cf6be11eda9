use warpsmith_build::Build;

fn main() {
    // SAFETY: the script has no other thread yet.
    unsafe { std::env::remove_var("WARPSMITH_ARCHS") };
    Build::new()
        .dir("kernels")
        .archs("90")
        .strict(true)
        .guarded(true)
        .constant("TILE")
        .constant_as("sizeof(geo::Params)", "PARAMS_BYTES")
        .for_files("shapes.cu", |file| {
            file.guarded(false).constant("geo::HALF").constant_as("-TILE", "BELOW")
        })
        .for_files("lenient.cu", |file| file.strict(false).guarded(false))
        .snapshot("kernels.snapshot")
        .compile("kernels");
    Build::new()
        .file("kernels/safe.cu")
        .archs("90")
        .incremental(true)
        .snapshot("in_parts.snapshot")
        .compile("in_parts");
}
