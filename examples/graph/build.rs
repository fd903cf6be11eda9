//! Compiles the kernels with guards, since a `Graph` takes only launches without `unsafe`.

fn main() {
    warpsmith_build::Build::new().dir("kernels").guarded(true).compile("kernels");
}
