//! Chooses the libraries that a static library is linked with, before anything is compiled.

use super::unit::Unit;
use crate::settings::{CudaRuntime, Settings};
use crate::toolkit::{Platform, Toolkit, ToolkitLibrary, install_advice};
use crate::util::error::{Error, ErrorKind, Result};
use crate::world::World;
use std::path::PathBuf;

/// What the host code of a static library is linked with.
pub struct Linking {
    pub(crate) runtime: CudaRuntime,
    /// The toolkit's libraries in the order given, since an archive must come before those that it
    /// needs.
    pub(crate) libraries: Vec<ToolkitLibrary>,
    /// Where the toolkit's libraries are looked for. As in nvcc, the folders of `-L` come first.
    pub(crate) folders: Vec<PathBuf>,
}

/// Finds the libraries that `link_library` and `-l` flags name. A missing one is an error for the
/// former, and a warning for the latter.
pub(super) fn of(
    settings: &Settings,
    units: &[Unit],
    toolkit: &Toolkit,
    world: &World,
) -> Result<Linking> {
    let platform = Platform::of(&world.env);
    let mut folders = Vec::new();
    for unit in units {
        for folder in &unit.flags.library_dirs {
            let folder = world.env.working_folder().join(folder);
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
    }
    folders.extend(toolkit.library_folders(&platform));
    let mut libraries: Vec<ToolkitLibrary> = Vec::new();
    // Adds a library unless it is there already, and returns whether the toolkit has it.
    let mut add = |name: &str| {
        if !libraries.iter().any(|known| known.name == name) {
            let Some(library) = ToolkitLibrary::find(name, &folders, &platform) else {
                return false;
            };
            libraries.push(library);
        }
        true
    };
    for name in &settings.libraries {
        if !add(name) {
            return Err(missing_library(name, toolkit, &platform));
        }
    }
    // A `-l` may come from NVCC_APPEND_FLAGS, which serves every nvcc on the machine. Leaving it
    // out is safe, since the linker names any symbol that is then missing.
    for unit in units {
        for name in &unit.flags.libraries {
            let why = if !unit.has_host_code() {
                "only a static library is linked"
            } else if name.starts_with("cudart") {
                "the runtime is linked already"
            } else if !add(name) {
                "the toolkit has no such library"
            } else {
                continue;
            };
            world.console.warn(format!("`-l{name}` is left out: {why}"));
        }
    }
    Ok(Linking { runtime: settings.cuda_runtime.unwrap_or_default(), libraries, folders })
}

fn missing_library(name: &str, toolkit: &Toolkit, platform: &Platform) -> Error {
    let remedy = match install_advice(name, toolkit) {
        Some(_) if name.contains("_static") => {
            "only NVIDIA's full toolkit has the archives; set CUDA_HOME to one, or link the shared library".into()
        }
        Some(remedy) => remedy,
        None => format!(
            "give a name such as \"cublas\". Link any other library with `println!(\"cargo:rustc-link-lib={name}\")`"
        ),
    };
    let message = format!("{toolkit} has no library {name:?} for {}", platform.triple);
    Error::new(ErrorKind::Toolkit, message).help(remedy)
}
