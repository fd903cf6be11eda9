//! Finds the header libraries that a script asked for, such as CUTLASS, through environment
//! variables. Nothing is ever downloaded.

use crate::settings::{FileOptions, HeaderLibrary};
use crate::util::error::{Error, Result};
use crate::world::environment::Environment;
use crate::world::roots::Roots;
use std::path::{Path, PathBuf};

const GET_CUTLASS: &str = "set CUTLASS_DIR to a checkout of CUTLASS, or to the DIR of \
    `pip install --no-deps --target DIR nvidia-cutlass`";

/// Returns the include folders and flags that these libraries need.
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

/// Finds CUTLASS's include folder. `default` is the folder that the script gave to `cutlass_at`.
fn cutlass(default: Option<&Path>, roots: &Roots, env: &Environment) -> Result<PathBuf> {
    let named_by = |origin: &str, root: &Path| {
        let missing = format!("{origin} names {}, which has no cutlass/cutlass.h", root.display());
        cutlass_under(root, roots).ok_or(Error::input(missing).help(GET_CUTLASS))
    };
    for variable in ["CUTLASS_DIR", "CUTLASS_PATH"] {
        if let Some(root) = env.setting(variable) {
            return named_by(variable, Path::new(root));
        }
    }
    if let Some(root) = default {
        return named_by("`cutlass_at`", root);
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

/// Finds CUTLASS's include folder in `root`, which may be a checkout, pip's package or that folder
/// itself.
fn cutlass_under(root: &Path, roots: &Roots) -> Option<PathBuf> {
    for below in ["include", ".", "source/include", "cutlass_library/source/include"] {
        let folder = roots.resolve(&root.join(below));
        if folder.join("cutlass/cutlass.h").is_file() {
            return Some(folder);
        }
    }
    None
}
