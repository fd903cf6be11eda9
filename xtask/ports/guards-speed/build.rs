//! Builds the files that the cases name, with guards and with each project's own flags. With
//! `WHOLE_PROJECTS`, it builds all files of candle, mistral.rs and dfdx instead, only to find out
//! which kernels are safe.
//!
//! `cargo xtask` has copied each project's CUDA into a folder of that project's name.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};
use warpsmith_build::{Build, Output};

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
    let mut llama = plain.clone();
    llama.flag("-std=c++17").flag("-O3").flag("--expt-extended-lambda").fast_math(true);
    llama.define("NDEBUG", None);
    llama.include("kernels/ggml").include("llama").include("llama/ggml-cuda");
    let mut tract = plain.clone();
    tract.flag("-std=c++17").include("tract");

    if env::var_os("WHOLE_PROJECTS").is_some() {
        // candle's other files make a static library, and Rust launches none of their kernels.
        let mut of_candle = cuda_files(Path::new("candle"));
        of_candle.retain(|file| file.iter().count() == 2 && !file.ends_with("mmvq_gguf.cu"));
        candle.files(of_candle);
        mistral.files(cuda_files(Path::new("mistral/paged")));
        dfdx.files(cuda_files(Path::new("dfdx")));
        for (project, mut build) in [("candle", candle), ("mistral", mistral), ("dfdx", dfdx)] {
            build.output(Output::Ptx).compile(project);
        }
        return;
    }

    let mut list = String::from("&[\n");
    for (project, mut build) in [
        ("candle", candle),
        ("mistral", mistral),
        ("dfdx", dfdx),
        ("llama", llama),
        ("tract", tract),
        ("products", plain.clone()),
        ("loops", plain),
    ] {
        let cases = fs::read_to_string(format!("cases/{project}.txt")).unwrap();
        for file in [cuda_files(Path::new(project)), cuda_files(Path::new("kernels"))].concat() {
            let stem = file.file_stem().unwrap().to_str().unwrap();
            if cases.lines().any(|line| line.split(' ').next() == Some(stem)) {
                let _ = writeln!(list, "({project:?}, {stem:?}, {project}::{stem}::KERNELS),");
                build.file(&file);
            }
        }
        build.compile(project);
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
