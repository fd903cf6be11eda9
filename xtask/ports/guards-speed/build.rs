//! Builds the files that the cases name, with guards and with each project's own flags.
//!
//! `cargo xtask` has copied each project's CUDA into a folder of that project's name.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};
use warpsmith_build::Build;

fn main() {
    println!("cargo::rerun-if-changed=cases");
    println!("cargo::rerun-if-env-changed=WHOLE_PROJECTS");
    let mut plain = Build::new();
    plain.guarded(true).flag("--disable-warnings");
    let mut candle = plain.clone();
    candle.flag("-std=c++17").flag("-O3").flag("--expt-relaxed-constexpr");
    let mut mistral = candle.clone();
    mistral.flag("--expt-extended-lambda").fast_math(true);
    mistral.define("ENABLE_FP8", None).include("mistral/paged");
    let mut dfdx = plain.clone();
    dfdx.include("dfdx/utilities");

    let mut list = String::from("&[\n");
    for (project, mut build, whole) in [
        ("candle", candle, "candle"),
        ("mistral", mistral, "mistral/paged"),
        ("dfdx", dfdx, "dfdx"),
        ("products", plain, "kernels/products.cu"),
    ] {
        let mut everything = cuda_files(Path::new(project));
        everything.extend(cuda_files(Path::new("kernels")));
        let cases = fs::read_to_string(format!("cases/{project}.txt")).unwrap();
        let mut needed = Vec::new();
        for file in everything {
            let stem = file.file_stem().unwrap().to_str().unwrap();
            if cases.lines().any(|line| line.split(' ').next() == Some(stem)) {
                let _ = writeln!(list, "({project:?}, {stem:?}, {project}::{stem}::KERNELS),");
                needed.push(file);
            }
        }
        if env::var_os("WHOLE_PROJECTS").is_some() {
            let mut files = cuda_files(Path::new(whole));
            // candle's `moe` folder is a static library, and none of its kernels is launched from Rust.
            files.retain(|file| {
                !file.starts_with("candle/moe") && !file.starts_with("candle/mmq_gguf")
            });
            if !files.is_empty() {
                build.clone().files(files).compile(&format!("all_of_{project}"));
            }
        }
        build.files(needed).compile(project);
    }
    fs::write(Path::new(&env::var("OUT_DIR").unwrap()).join("files.rs"), list + "]").unwrap();
}

/// The `.cu` files at any depth below a folder, in the order of their paths.
fn cuda_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten() {
        let path = entry.unwrap().path();
        files.extend(cuda_files(&path));
        if path.extension().is_some_and(|extension| extension == "cu") {
            files.push(path);
        }
    }
    files.sort();
    files
}
