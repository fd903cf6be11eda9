//! Builds the kernels with guards.

fn main() {
    // SAFETY: the script has no other thread yet.
    unsafe { std::env::remove_var("WARPSMITH_ARCHS") };
    let mut build = warpsmith_build::Build::new();
    build.dir("kernels").archs("80;90").guarded(true);
    build.for_files("resources.cu", |file| file.min_arch(90)).compile("kernels");
}
