//! Header libraries that the environment points to. Nothing is ever downloaded.

use crate::settings::FileOptions;
use crate::settings::HeaderLibrary;
use crate::util::error::{Error, Result};
use crate::world::environment::Environment;
use crate::world::roots::Roots;
use std::path::{Path, PathBuf};

const GET_CUTLASS: &str = "set CUTLASS_DIR to a checkout of CUTLASS, or to the DIR of \
    `pip install --no-deps --target DIR nvidia-cutlass`";

pub(super) fn options(
    libraries: &[HeaderLibrary],
    roots: &Roots,
    env: &Environment,
) -> Result<FileOptions> {
    let mut options = FileOptions::default();
    for library in libraries {
        match library {
            HeaderLibrary::Variable(name) => {
                let Some(list) = env.setting(name) else {
                    let error = Error::input(format!("{name} is not set"));
                    return Err(error.help("set it to the folder of the headers"));
                };
                for folder in std::env::split_paths(list) {
                    if !roots.resolve(&folder).is_dir() {
                        return Err(Error::input(format!(
                            "{name} names {}, which is no folder",
                            folder.display()
                        )));
                    }
                    options.include(folder);
                }
            }
            HeaderLibrary::Cutlass { default } => {
                let include = cutlass(default.as_deref(), roots, env)?;
                let utilities = include.with_file_name("tools/util/include");
                options.include(include).flag("--expt-relaxed-constexpr");
                if utilities.is_dir() {
                    options.include(utilities);
                }
            }
        }
    }
    Ok(options)
}

fn cutlass(default: Option<&Path>, roots: &Roots, env: &Environment) -> Result<PathBuf> {
    let named = ["CUTLASS_DIR", "CUTLASS_PATH"]
        .into_iter()
        .find_map(|name| Some((name, Path::new(env.setting(name)?))));
    if let Some((origin, root)) = named.or(default.map(|root| ("`cutlass_at`", root))) {
        let missing = format!("{origin} names {}, which has no cutlass/cutlass.h", root.display());
        return cutlass_under(root, roots).ok_or(Error::input(missing).help(GET_CUTLASS));
    }
    for (name, list) in env.all() {
        let name = name.to_str().unwrap_or_default();
        if name.starts_with("DEP_")
            && name.ends_with("_INCLUDE")
            && let Some(found) =
                std::env::split_paths(list).find_map(|root| cutlass_under(&root, roots))
        {
            return Ok(found);
        }
    }
    let missing = "CUTLASS was not found: CUTLASS_DIR and CUTLASS_PATH are unset, and no \
                   DEP_*_INCLUDE has it";
    Err(Error::input(missing).help(GET_CUTLASS))
}

/// The include folder of a checkout or of pip's package, or `root` if it is that folder.
fn cutlass_under(root: &Path, roots: &Roots) -> Option<PathBuf> {
    ["include", ".", "source/include", "cutlass_library/source/include"]
        .into_iter()
        .map(|folder| roots.resolve(&root.join(folder)))
        .find(|folder| folder.join("cutlass/cutlass.h").is_file())
}
