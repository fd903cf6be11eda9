//! `compile-commands`: telling clangd how each file is compiled.

mod arguments;
mod database;

use crate::builds::{CrateOptions, cargo};
use crate::output::{self, Answer, Format, Verdict};
use crate::units;
use arguments::Translator;
use cargo_warpsmith::error::{Error, Result};
use database::Entry;
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::{Component, PathBuf};
use warpsmith_arch::{Code, Target};
use warpsmith_build::internal::{BuildFolder, FOR_EDITOR_VARIABLE, Recipe};

#[derive(clap::Args)]
pub struct Options {
    /// The target whose `#if __CUDA_ARCH__` branches are live [default: each file's newest]
    #[arg(long, value_name = "TARGET")]
    target: Option<Code>,
    /// Arguments for `cargo check`
    #[arg(last = true, value_name = "ARGUMENT")]
    forwarded: Vec<String>,
    #[command(flatten)]
    for_crate: CrateOptions,
}

#[derive(Serialize)]
struct Written {
    path: PathBuf,
    files: Vec<PathBuf>,
}

pub fn run(options: &Options, format: Format) -> Result<Answer> {
    let mut translator = Translator::new()?;
    let mut written = Vec::new();
    for (folder, recipes) in recipes_by_crate(options)? {
        let mut entries = Vec::new();
        for (file, recipe) in recipes {
            if !file.starts_with(&folder)
                || file.components().any(|part| part == Component::ParentDir)
            {
                output::note(format!(
                    "{} is outside the crate, so start clangd with --compile-commands-dir={}",
                    file.display(),
                    folder.display()
                ));
            }
            let arguments = translator.for_clang(&recipe, target_for(&recipe, options.target))?;
            entries.push(Entry { directory: folder.clone(), file, arguments });
        }
        let path = database::update(&folder, &entries)?;
        written
            .push(Written { path, files: entries.into_iter().map(|entry| entry.file).collect() });
    }
    format.answer(Verdict::Yes, &serde_json::json!({ "written": written }), |page| {
        for Written { path, files } in &written {
            page.line(format!(
                "wrote {} to {}",
                units::counted(files.len(), "command"),
                path.display()
            ));
        }
    })
}

/// A file that several builds compile has its first recipe.
fn recipes_by_crate(options: &Options) -> Result<BTreeMap<PathBuf, BTreeMap<PathBuf, Recipe>>> {
    // A dependency's folder is not the user's to write in.
    let members = cargo::members(&options.for_crate)?;
    let (scripts, succeeded) =
        cargo::check(&options.for_crate, &options.forwarded, &[(FOR_EDITOR_VARIABLE, "1")])?;
    let mut crates: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    for script in scripts.iter().filter(|script| members.contains(&script.package_id)) {
        for build in BuildFolder::of_script(&script.out_dir, &script.env) {
            let Some(recipes) = build.read_recipes() else {
                output::warn(format!(
                    "{}/{} is left out: it did not get as far as choosing a toolkit and flags",
                    script.package(),
                    build.name
                ));
                continue;
            };
            for recipe in recipes {
                let files = crates.entry(recipe.crate_folder.clone()).or_default();
                files.entry(recipe.path.clone()).or_insert(recipe);
            }
        }
    }
    match (crates.is_empty(), succeeded) {
        (true, false) => {
            Err(Error::new("`cargo check` failed before any kernel's flags were known")
                .help("its message is above"))
        }
        (true, true) => Err(Error::new("no build script here compiles kernels with a toolkit")
            .help("choose a package with -p, or turn its features on with -F")),
        (false, false) => {
            output::warn("`cargo check` failed, so files of later builds may be missing");
            Ok(crates)
        }
        (false, true) => Ok(crates),
    }
}

/// A file that is only for other targets keeps its own.
fn target_for(recipe: &Recipe, wanted: Option<Code>) -> Option<Target> {
    let built = || recipe.codes.iter().map(|code| code.target());
    let Some(wanted) = wanted.map(Code::target) else { return built().max() };
    let own =
        built().filter(|target| *target == wanted || Target::from(target.capability) == wanted);
    let is_bound = built().all(|target| Target::from(target.capability) != target);
    own.min().or(if is_bound { built().max() } else { Some(wanted) })
}
