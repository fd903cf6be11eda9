//! Builds the kernels with guards. The folder is passed with the prefix `\\?\` on Windows.

fn main() {
    let kernels = std::fs::canonicalize("kernels").unwrap();
    warpsmith_build::Build::new().dir(kernels).guarded(true).constant("EDITION").compile("kernels");
}
