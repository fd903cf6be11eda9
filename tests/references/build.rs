//! Builds the kernels with guards, among them those of random structs.

mod random_structs;

use std::path::PathBuf;
use std::{env, fs};
use warpsmith_build::Build;

fn setting(name: &str, default: u64) -> u64 {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).map_or(default, |text| text.parse().expect("the variable must be a number"))
}

fn main() {
    let (cuda, rust) =
        random_structs::generate(setting("STRUCTS_SEED", 1), setting("STRUCTS_COUNT", 8) as usize);
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets this"));
    for (name, text) in [("structs.cu", cuda), ("structs.rs", rust)] {
        // A file that is rewritten would make Cargo run this script again.
        if fs::read_to_string(out.join(name)).ok().as_ref() != Some(&text) {
            fs::write(out.join(name), text).expect("`OUT_DIR` is writable");
        }
    }
    Build::new()
        .dir("kernels")
        .file(out.join("structs.cu"))
        .archs("90")
        .guarded(true)
        .compile("kernels");
}
