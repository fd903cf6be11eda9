//! Choosing what a static library is linked with, before anything is compiled.

use super::unit::Unit;
use crate::settings::{CudaRuntime, Settings};
use crate::toolkit::{Platform, Toolkit, ToolkitLibrary, adding};
use crate::util::error::{Error, ErrorKind, Result};
use crate::world::World;

pub(crate) struct Linking {
    pub runtime: CudaRuntime,
    /// In the order given, since an archive must come before those that it needs.
    pub libraries: Vec<ToolkitLibrary>,
}

pub(super) fn of(
    settings: &Settings,
    units: &[Unit],
    toolkit: &Toolkit,
    world: &World,
) -> Result<Linking> {
    let platform = Platform::of(&world.env);
    let mut libraries: Vec<ToolkitLibrary> = Vec::new();
    let mut add = |name: &str| {
        if !libraries.iter().any(|known| known.name == name) {
            libraries.push(ToolkitLibrary::find(name, toolkit, &platform)?);
        }
        Some(())
    };
    for name in &settings.libraries {
        if add(name).is_none() {
            let remedy = match adding(name, toolkit) {
                Some(_) if name.contains("_static") => {
                    "only NVIDIA's full toolkit has the archives; set CUDA_HOME to one, or link the shared library".into()
                }
                Some(remedy) => remedy,
                None => format!(
                    "give a name such as \"cublas\". Link any other library with `println!(\"cargo:rustc-link-lib={name}\")`"
                ),
            };
            let message = format!("{toolkit} has no library {name:?} for {}", platform.triple);
            return Err(Error::new(ErrorKind::Toolkit, message).help(remedy));
        }
    }
    // These flags may come from NVCC_APPEND_FLAGS, which serves every nvcc on the machine. Leaving
    // one out is safe, since the linker names any symbol that is then missing.
    for name in units.iter().flat_map(|unit| &unit.flags.libraries) {
        let why = match name.as_str() {
            _ if !units[0].has_host_code() => "only a static library is linked",
            _ if name.starts_with("cudart") => "the runtime is linked already",
            _ if add(name).is_none() => "the toolkit has no such library",
            _ => continue,
        };
        world.console.warn(format!("`-l{name}` is left out: {why}"));
    }
    Ok(Linking { runtime: settings.cuda_runtime.unwrap_or_default(), libraries })
}
