//! Header libraries that the environment points to. Nothing is ever downloaded.

use crate::builder::HeaderLibrary;
use crate::environment::Environment;
use crate::error::{Error, Result};
use crate::file_options::FileOptions;
use crate::roots::Roots;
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
                let unset = || {
                    Error::input(format!("{name} is not set"))
                        .help("set it to the folder of the headers")
                };
                for folder in std::env::split_paths(env.setting(name).ok_or_else(unset)?) {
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
                options.includes.extend(Some(utilities).filter(|folder| folder.is_dir()));
            }
        }
    }
    Ok(options)
}

fn cutlass(default: Option<&Path>, roots: &Roots, env: &Environment) -> Result<PathBuf> {
    let include_under = |root: &Path| {
        let folders =
            ["include", ".", "source/include", "cutlass_library/source/include"].into_iter();
        folders
            .map(|folder| roots.resolve(&root.join(folder)))
            .find(|folder| folder.join("cutlass/cutlass.h").is_file())
    };
    let named = ["CUTLASS_DIR", "CUTLASS_PATH"]
        .into_iter()
        .find_map(|name| Some((name, Path::new(env.setting(name)?))));
    if let Some((origin, root)) = named.or(default.map(|root| ("`cutlass_at`", root))) {
        let missing = || {
            Error::input(format!(
                "{origin} names {}, which has no cutlass/cutlass.h",
                root.display()
            ))
        };
        return include_under(root).ok_or_else(|| missing().help(GET_CUTLASS));
    }
    let of_dependencies = env.all().filter(|(name, _)| {
        name.to_str().is_some_and(|name| name.starts_with("DEP_") && name.ends_with("_INCLUDE"))
    });
    let found = of_dependencies
        .flat_map(|(_, list)| std::env::split_paths(list))
        .find_map(|root| include_under(&root));
    let missing = "CUTLASS was not found: CUTLASS_DIR and CUTLASS_PATH are unset, and no \
                   DEP_*_INCLUDE has it";
    found.ok_or_else(|| Error::input(missing).help(GET_CUTLASS))
}
