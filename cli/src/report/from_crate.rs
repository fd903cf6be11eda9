//! Reading what a crate's build scripts compiled.

use super::model::Compiled;
use super::options::Options;
use crate::output;
use cargo_warpsmith::error::{Error, Result};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use warpsmith_build::internal::Recorded;

pub struct Checked {
    pub builds: Vec<Compiled>,
    /// A launch that does not compile is when the figures are needed most, so a failed check
    /// still gives those that it has.
    pub succeeded: bool,
}

/// The one message of Cargo's that has all these fields.
#[derive(Deserialize)]
struct ScriptExecuted {
    package_id: String,
    out_dir: PathBuf,
    env: Vec<(String, String)>,
}

pub fn check(options: &Options) -> Result<Checked> {
    let mut cargo = cargo_check(options);
    let finished = cargo.output().map_err(Error::io("run", cargo.get_program().as_ref()))?;
    let messages = String::from_utf8_lossy(&finished.stdout);

    // A package that is also a build dependency runs its script twice.
    let mut builds = BTreeMap::new();
    for script in messages.lines().filter_map(|line| serde_json::from_str(line).ok()) {
        for build in builds_of(&script)? {
            builds.insert((build.name.clone(), script.package_id.clone()), build);
        }
    }
    let succeeded = finished.status.success();
    match (builds.is_empty(), succeeded) {
        (true, false) => Err(Error::new("`cargo check` failed before any kernel was compiled")
            .help("its message is above; to report on .cu files outside a crate, name them")),
        (true, true) => {
            Err(Error::new("no build script here compiles kernels with warpsmith-build")
                .help("choose a package with -p, turn its features on with -F, or name .cu files"))
        }
        (false, _) => Ok(Checked { builds: builds.into_values().collect(), succeeded }),
    }
}

fn cargo_check(options: &Options) -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(["check", "--message-format=json-render-diagnostics"]).stderr(Stdio::inherit());
    for package in &options.for_crate.package {
        cargo.args(["--package", package]);
    }
    for features in &options.for_crate.features {
        cargo.args(["--features", features]);
    }
    if let Some(manifest) = &options.for_crate.manifest_path {
        cargo.arg("--manifest-path").arg(manifest);
    }
    if let Some(list) = &options.archs {
        cargo.env("WARPSMITH_ARCHS", list);
    }
    cargo.args(&options.forwarded);
    cargo
}

fn builds_of(script: &ScriptExecuted) -> Result<Vec<Compiled>> {
    let package = package_name(&script.package_id);
    let recorded = Recorded::of_script(&script.out_dir, &script.env).map_err(|unreadable| {
        Error::from(unreadable)
            .help("install the cargo-warpsmith of the same version as the crate's warpsmith-build")
            .help(format!("or build afresh, after `cargo clean -p {package}`"))
    })?;
    if recorded.iter().any(|build| build.is_guess) {
        output::warn(format!(
            "{package} was built by an older warpsmith-build, so its sizes and times are missing, and \
             a build that it no longer makes may be listed; `cargo clean -p {package}` removes those"
        ));
    }
    let named =
        |Recorded { name, metadata, .. }| Compiled { name: format!("{package}/{name}"), metadata };
    Ok(recorded.into_iter().map(named).collect())
}

/// An ID ends in `#name@version`, or in `/name#version` if the folder has the package's name.
fn package_name(id: &str) -> &str {
    let (place, fragment) = id.rsplit_once('#').unwrap_or((id, ""));
    match fragment.split_once('@') {
        Some((name, _)) => name,
        None => place.split('?').next().and_then(|path| path.rsplit('/').next()).unwrap_or(id),
    }
}

#[cfg(test)]
mod tests {
    use super::package_name;

    #[test]
    fn every_form_of_package_id_gives_the_name() {
        assert_eq!(package_name("path+file:///home/me/solver#0.1.0"), "solver");
        assert_eq!(package_name("path+file:///home/me/gpu#solver@0.1.0"), "solver");
        assert_eq!(package_name("git+ssh://git@example.com/solver?branch=a/b#0.1.0"), "solver");
    }
}
