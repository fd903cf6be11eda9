//! Running Cargo on this checkout, and on crates made for the occasion.

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};
use warpsmith_build::ErrorKind;
use warpsmith_build::internal::{Context, Environment, Gpu};

pub struct Workspace {
    pub root: PathBuf,
    pub nvcc: PathBuf,
}

impl Workspace {
    pub fn with_toolkit() -> Result<Self> {
        Ok(Self::with_nvcc(match Context::captured(Environment::of_process()).toolkit() {
            Ok(toolkit) => toolkit.nvcc().to_owned(),
            Err(error) if error.kind() == ErrorKind::NoToolkit => {
                eprintln!("No CUDA toolkit was found, so one will be installed for this user.");
                cargo_warpsmith::install::ensure(None)?
            }
            Err(error) => return Err(error.into()),
        }))
    }

    pub fn with_nvcc(nvcc: PathBuf) -> Self {
        Self { root: Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(""), nvcc }
    }

    pub fn cargo(&self) -> Command {
        self.cargo_in(&self.root)
    }

    pub fn cargo_in(&self, folder: &Path) -> Command {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        // What `cargo run` set for this program would make dependencies' build scripts run again.
        let inherited = env::vars_os().map(|(name, _)| name);
        for name in inherited.filter(|name| {
            name.to_str().is_some_and(|name| {
                name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")
            })
        }) {
            cargo.env_remove(name);
        }
        cargo.current_dir(folder).env("NVCC", &self.nvcc);
        cargo
    }

    pub fn scratch(&self, name: &str) -> PathBuf {
        self.root.join("target/xtask").join(name)
    }

    /// Writes a crate outside the workspace, with an empty library unless it has one.
    pub fn scratch_crate(&self, name: &str, dependencies: &str) -> Result<PathBuf> {
        let folder = self.scratch(name);
        fs::create_dir_all(folder.join("src"))?;
        fs::write(
            folder.join("Cargo.toml"),
            format!(
                "[package]\nname = {name:?}\nedition = \"2024\"\n[workspace]\n{dependencies}\n"
            ),
        )?;
        fs::File::options().create(true).append(true).open(folder.join("src/lib.rs"))?;
        Ok(folder)
    }

    /// The manifest's tables for a crate that uses this checkout.
    pub fn as_dependencies(&self) -> String {
        let (runtime, build) = (&self.root, self.root.join("build-support"));
        format!(
            "[dependencies]\nwarpsmith = {{ path = {runtime:?}, features = [\"cuda-12\", \"f16\"] }}\n\
             [build-dependencies]\nwarpsmith-build.path = {build:?}"
        )
    }

    /// The `src` folder of candle-kernels, which Cargo downloads.
    pub fn candle_sources(&self) -> Result<PathBuf> {
        let folder =
            self.scratch_crate("fetch-candle", "[dependencies]\ncandle-kernels = \"=0.11.1\"")?;
        let metadata = json_lines(self.cargo_in(&folder).args(["metadata", "--format-version=1"]))?;
        let mut packages =
            metadata.iter().filter_map(|metadata| metadata["packages"].as_array()).flatten();
        let manifest = packages
            .find(|package| package["name"] == "candle-kernels")
            .and_then(|package| package["manifest_path"].as_str());
        Ok(Path::new(manifest.context("Cargo did not fetch candle-kernels")?).with_file_name("src"))
    }
}

/// The first GPU, which is the one that tests and examples use.
pub fn gpu() -> Option<Gpu> {
    Context::captured(Environment::of_process()).gpus().gpus.first().cloned()
}

pub fn run(command: &mut Command) -> Result<()> {
    let status =
        command.status().with_context(|| format!("cannot run {:?}", command.get_program()))?;
    ensure!(
        status.success(),
        "{:?} {:?} failed",
        command.get_program(),
        command.get_args().collect::<Vec<_>>()
    );
    Ok(())
}

pub fn json_lines(command: &mut Command) -> Result<Vec<Value>> {
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "cargo {:?} failed", command.get_args().collect::<Vec<_>>());
    Ok(serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter()
        .collect::<Result<_, _>>()?)
}

/// Runs a Cargo command, and returns the program that it built for the target `name`.
pub fn executable(cargo: &mut Command, name: &str) -> Result<PathBuf> {
    let messages = json_lines(cargo.arg("--message-format=json-render-diagnostics"))?;
    let built = messages
        .iter()
        .filter(|message| message["target"]["name"] == name)
        .find_map(|message| message["executable"].as_str());
    Ok(built.with_context(|| format!("Cargo built no program {name}"))?.into())
}
