//! `check-packages`: checks each package's contents, and builds its documentation as [docs.rs] does.
//!
//! [docs.rs]: https://docs.rs/about/builds

use crate::failures::Failures;
use crate::packages::{self, Package};
use crate::workspace::{Workspace, run};
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use warpsmith_bench::files_below;

/// The crates that users name, each with the types at which its use starts. These types, the
/// crate's first page, and its functions and macros are the *entry points*, which need an example.
const STARTING_TYPES: [(&str, &[&str]); 4] = [
    ("cargo-warpsmith", &[]),
    ("warpsmith-arch", &[]),
    ("warpsmith-build", &["Build", "FileOptions"]),
    (
        "warpsmith",
        &[
            "Arguments",
            "DynArg",
            "Graph",
            "Kernel",
            "SameAs",
            "Surface",
            "TensorMap",
            "TensorMapRef",
            "Texture",
            "Variable",
        ],
    ),
];

pub fn check(workspace: &Workspace) -> Result<()> {
    // Outside the checkout, a package finds neither the workspace nor its configuration for Cargo.
    let outside = tempfile::tempdir()?;
    let mut unpacked = Vec::new();
    let mut config = "[patch.crates-io]\n".to_owned();
    for package in packages::pack(workspace, outside.path())? {
        let folder = package.unpack(outside.path())?;
        config += &format!("{}.path = {folder:?}\n", package.name);
        unpacked.push((package, folder));
    }
    fs::create_dir(outside.path().join(".cargo"))?;
    fs::write(outside.path().join(".cargo/config.toml"), config)?;

    let mut failures = Failures::default();
    for (package, folder) in &unpacked {
        failures.note(&package.name, package.check_contents(workspace, folder));
        failures.note(&package.name, document(workspace, package, folder));
    }
    failures.finish()?;
    println!("All {} packages are complete, and their documentation builds.", unpacked.len());
    Ok(())
}

fn document(workspace: &Workspace, package: &Package, folder: &Path) -> Result<()> {
    // docs.rs, too, settles the dependencies before it cuts off the network.
    run(workspace.cargo_in(folder).args(["fetch", "--quiet"]))?;

    // The workspace's target folder has most dependencies checked already.
    let target = workspace.target_folder()?;
    let mut cargo = workspace.cargo_in(folder);
    cargo.args(["rustdoc", "--quiet", "--lib", "--locked", "--target-dir"]).arg(&target);
    apply_settings(package, &mut cargo)?;
    cargo.env("DOCS_RS", "1").env("RUSTDOCFLAGS", "--cfg docsrs -D warnings");
    cargo.env("CARGO_NET_OFFLINE", "true").env_remove("WARPSMITH_EMULATOR_BUILD_DIR");
    hide_nvcc(&mut cargo)?;

    // The sources are read-only on docs.rs. Permissions would not stop root, so they are compared.
    let before = contents(folder)?;
    run(&mut cargo)?;
    ensure!(contents(folder)? == before, "its build writes to its own sources");
    check_examples(&package.name, &target.join("doc").join(package.name.replace('-', "_")))
}

/// Passes on the manifest's `[package.metadata.docs.rs]`.
fn apply_settings(package: &Package, cargo: &mut Command) -> Result<()> {
    let Some(settings) = package.manifest["metadata"]["docs"]["rs"].as_object() else {
        return Ok(());
    };
    for (name, value) in settings {
        if name != "features" {
            bail!("this check does not apply the docs.rs setting `{name}` yet");
        }
        let features: Vec<String> = serde_json::from_value(value.clone())?;
        cargo.arg("--features").arg(features.join(","));
    }
    Ok(())
}

fn hide_nvcc(cargo: &mut Command) -> Result<()> {
    let mut path: Vec<PathBuf> =
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    // A distribution may put nvcc in /usr/bin, which must stay because the linker is there too.
    path.retain(|folder| !folder.join("nvcc").exists() || folder.join("cc").exists());
    cargo.env("PATH", env::join_paths(path)?).env("NVCC", "/no/such/nvcc");
    Ok(())
}

fn contents(folder: &Path) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
    let mut files = BTreeMap::new();
    for path in files_below(folder)? {
        let bytes = fs::read(&path)?;
        files.insert(path, bytes);
    }
    Ok(files)
}

/// Checks that each entry point has an example. `pages` is the folder that rustdoc wrote.
fn check_examples(package: &str, pages: &Path) -> Result<()> {
    let Some((_, types)) = STARTING_TYPES.iter().find(|(name, _)| *name == package) else {
        return Ok(());
    };
    let mut names = vec!["index.html".to_owned()];
    for name in *types {
        names.push(format!("struct.{name}.html"));
    }
    for entry in fs::read_dir(pages)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        // `macro.launch!.html` only redirects to `macro.launch.html`.
        if name.starts_with("fn.") || (name.starts_with("macro.") && !name.contains('!')) {
            names.push(name);
        }
    }
    let mut lacking = Vec::new();
    for name in names {
        let page = fs::read_to_string(pages.join(&name));
        if !has_example(&page.with_context(|| format!("rustdoc wrote no {name}"))?) {
            lacking.push(name);
        }
    }
    ensure!(lacking.is_empty(), "these entry points have no example: {}", lacking.join(", "));
    Ok(())
}

/// Whether the item's own description, above those of its methods, has a block of code.
fn has_example(page: &str) -> bool {
    let Some((_, rest)) = page.split_once("toggle top-doc") else {
        return false;
    };
    rest.split_once("</details>").is_some_and(|(own, _)| own.contains("example-wrap"))
}
