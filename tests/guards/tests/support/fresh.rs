//! Compiles random kernels while a test runs, so that there can be any number of them.

use crate::random_kernels;
use std::{env, fs};
use warpsmith_build::internal::{BuildFolder, Context, Environment};
use warpsmith_build::{Build, Output};

/// The number in an environment variable, or else the default.
pub fn setting(variable: &str, default: usize) -> usize {
    env::var(variable).map_or(default, |number| number.parse().unwrap())
}

/// Returns two images for each of `outputs`: one with `count` kernels and their witnesses, and one
/// with their twins. The two may be the same.
pub fn compile(seed: u64, count: usize, target: &str, outputs: &[Output]) -> Vec<[Vec<u8>; 2]> {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("generated.cu");
    fs::write(&source, random_kernels::generate(seed, count)).unwrap();
    let mut variables = Environment::from_pairs(env::vars_os().filter(|(name, _)| {
        !["WARPSMITH_ARCHS", "WARPSMITH_GUARDS"].iter().any(|ignored| name == ignored)
    }));
    variables.set("OUT_DIR", folder.path());
    variables.set("WARPSMITH_CACHE", folder.path().join("cache"));
    let (context, mut build) = (Context::captured(variables), Build::new());
    build.file(&source).archs(target).flag("-std=c++17").flag("--disable-warnings").guarded(true);
    let mut images = Vec::new();
    for output in outputs {
        let metadata = context.compile(build.output(*output), "fresh").unwrap();
        let module = &metadata.modules[0];
        assert!(module.guards.refusals.is_empty(), "seed {seed}: {:?}", module.guards.refusals);
        let originals = module.image.as_ref().unwrap();
        let twins = module.twin_image.as_ref().unwrap_or(originals);
        let built = BuildFolder::new(folder.path(), "fresh").path;
        images.push([originals, twins].map(|image| fs::read(built.join(&image.name)).unwrap()));
    }
    images
}
