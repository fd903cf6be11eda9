//! Builds the kernels with guards, for an H100 and the emulator.

fn main() {
    // SAFETY: the script has no other thread yet.
    unsafe { std::env::remove_var("WARPSMITH_ARCHS") };
    warpsmith_build::Build::new().dir("kernels").archs("80").guarded(true).compile("kernels");
}
