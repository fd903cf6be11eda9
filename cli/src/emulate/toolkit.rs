//! What an emulated run needs of the CUDA toolkit: PTX for its GPU, and the libraries that work
//! without a GPU.

use super::gpu::Gpu;
use crate::cudarc;
use cargo_warpsmith::error::{Error, Result};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};
use warpsmith_build::Toolkit;
use warpsmith_build::internal::{Context, EMULATED_GPU_VARIABLE, Environment};

/// Sets the variables by which build scripts compile for the emulated GPU. warpsmith-build reads
/// the first. The others are for scripts that run nvcc in another way, as cudaforge's do.
pub fn ask_for_ptx(
    cargo: &mut Command,
    gpu: &Gpu,
    toolkit: Option<&Toolkit>,
    context: &Context,
) -> Result<()> {
    let env = context.env();
    let number = gpu.capability.number().to_string();
    cargo.env(EMULATED_GPU_VARIABLE, &number);
    // cudaforge and bindgen_cuda would ask nvidia-smi for the capability.
    if env.unwatched("CUDA_COMPUTE_CAP").is_none() {
        cargo.env("CUDA_COMPUTE_CAP", &number);
    }

    let Some(toolkit) = toolkit else { return Ok(()) };
    if !can_target(toolkit, gpu) {
        let error = Error::new(format!("{toolkit} cannot target {gpu}"));
        return Err(error.help(remedy(gpu, context)));
    }
    make_findable(cargo, toolkit, env);
    Ok(())
}

fn can_target(toolkit: &Toolkit, gpu: &Gpu) -> bool {
    let numbers = [Some(gpu.capability), gpu.capability.alias()];
    toolkit.capabilities().iter().any(|known| numbers.contains(&Some(*known)))
}

fn remedy(gpu: &Gpu, context: &Context) -> String {
    for candidate in context.toolkit_candidates() {
        if let Ok(other) = candidate.examine(context.env())
            && can_target(&other, gpu)
        {
            return format!("CUDA {} can; set NVCC={}", other.version(), other.nvcc().display());
        }
    }
    let last = gpu.capability.limits().and_then(|limits| limits.last_toolkit);
    let version = last.map_or("latest".into(), |version| version.to_string());
    format!(
        "choose another GPU with --arch, or set NVCC to what \
         `cargo warpsmith toolkit install {version}` prints"
    )
}

/// Lets other build scripts find a toolkit that only warpsmith knows of, such as one that
/// `toolkit install` has installed. What the user has set stays as it is.
fn make_findable(cargo: &mut Command, toolkit: &Toolkit, env: &Environment) {
    if env.unwatched("NVCC").is_none() {
        cargo.env("NVCC", toolkit.nvcc());
    }
    let names_a_home =
        ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"].iter().any(|name| env.unwatched(name).is_some());
    // Both cudarc and bindgen_cuda read `CUDA_ROOT`, and only cudarc reads `CUDA_HOME`.
    if !names_a_home && let Some(home) = toolkit.include_dir().parent() {
        cargo.env("CUDA_ROOT", home);
    }
    // cudarc's build script panics if the nvcc on PATH is one that it does not know.
    let suits_cudarc = env.unwatched(cudarc::VARIABLE).is_some()
        || cudarc::known().any(|version| version == toolkit.version());
    if suits_cudarc && env.which("nvcc").is_none() {
        let mut folders: Vec<PathBuf> =
            env::split_paths(env.unwatched("PATH").unwrap_or_default()).collect();
        folders.extend(toolkit.nvcc().parent().map(PathBuf::from));
        if let Ok(path) = env::join_paths(folders) {
            cargo.env("PATH", path);
        }
    }
}

/// The toolkit's shared libraries that an emulated program may use, in a fixed order.
///
/// NVRTC needs no GPU. The CUDA runtime is refused by the emulator, but a crate such as candle links
/// it all the same.
pub fn libraries(toolkit: &Toolkit) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for folder in ["lib64", "lib"].map(|name| toolkit.include_dir().with_file_name(name)) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.contains(".so")
                && (name.starts_with("libcudart.") || name.starts_with("libnvrtc"))
            {
                found.push(entry.path());
            }
        }
    }
    found.sort();
    found
}
