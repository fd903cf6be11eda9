//! Running Cargo on this checkout, and on crates made for the occasion.

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;
use std::ffi::OsString;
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
    /// With the toolkit that a build would find, or else with one that this installs.
    pub fn with_toolkit() -> Result<Self> {
        Ok(Self::with_nvcc(match Context::captured(Environment::of_process()).toolkit() {
            Ok(toolkit) => toolkit.nvcc().to_owned(),
            Err(error) if error.kind() == ErrorKind::NoToolkit => {
                eprintln!("No CUDA toolkit was found, so one will be installed for this user.");
                cargo_warpsmith::install::ensure(None, &[])?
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
        self.command_in(Path::new(&env::var_os("CARGO").unwrap_or("cargo".into())), folder)
    }

    /// A command for Cargo, or for a program that runs Cargo.
    pub fn command_in(&self, program: &Path, folder: &Path) -> Command {
        let mut cargo = Command::new(program);
        // The variables that `cargo run` set for this program would make dependencies' build scripts run again.
        for (name, _) in env::vars_os() {
            let text = name.to_string_lossy();
            if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
                cargo.env_remove(&name);
            }
        }
        cargo.current_dir(folder).env("NVCC", &self.nvcc);
        cargo
    }

    /// The workspace's crates, as `cargo metadata` describes them.
    pub fn members(&self) -> Result<Vec<Value>> {
        let mut metadata = self.metadata()?;
        Ok(serde_json::from_value(metadata["packages"].take())?)
    }

    /// The folder in which Cargo builds the workspace.
    pub fn target_folder(&self) -> Result<PathBuf> {
        Ok(serde_json::from_value(self.metadata()?["target_directory"].take())?)
    }

    fn metadata(&self) -> Result<Value> {
        let arguments = ["metadata", "--no-deps", "--format-version=1"];
        json_lines(self.cargo().args(arguments))?.pop().context("Cargo printed no metadata")
    }

    /// A folder below `target/` for tools and crates that the commands make.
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
            "[dependencies]\nwarpsmith = {{ path = {runtime:?}, features = [\"cuda-12\", \"f16\", \"f8\"] }}\n\
             [build-dependencies]\nwarpsmith-build.path = {build:?}"
        )
    }

    /// The folder of a published crate, which Cargo downloads without its dependencies.
    pub fn fetch(&self, name: &str, version: &str) -> Result<PathBuf> {
        let mut cargo = self.cargo_in(&self.scratch_crate("fetch", "")?);
        run(cargo.args(["info", "--quiet", &format!("{name}@{version}")]).stdout(Stdio::null()))?;
        let home = env::var_os("CARGO_HOME")
            .map(PathBuf::from)
            .or(env::home_dir().map(|home| home.join(".cargo")));
        let registries =
            fs::read_dir(home.context("Cargo has no home")?.join("registry/src"))?.flatten();
        let mut folders =
            registries.map(|registry| registry.path().join(format!("{name}-{version}")));
        folders
            .find(|folder| folder.is_dir())
            .with_context(|| format!("Cargo did not fetch {name}"))
    }
}

/// The first GPU, which is the one that tests and examples use.
pub fn gpu() -> Option<Gpu> {
    Context::captured(Environment::of_process()).gpus().gpus.first().cloned()
}

/// A value for `PATH` that has these folders before the inherited ones.
pub fn path_with(mut folders: Vec<PathBuf>) -> Result<OsString> {
    folders.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    Ok(env::join_paths(folders)?)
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

/// Runs a Cargo command that prints JSON, and returns its messages.
pub fn json_lines(command: &mut Command) -> Result<Vec<Value>> {
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "cargo {:?} failed", command.get_args().collect::<Vec<_>>());
    Ok(serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter()
        .collect::<Result<_, _>>()?)
}

/// Runs a Cargo command, and returns the program that it built for the target `name`.
pub fn executable(cargo: &mut Command, name: &str) -> Result<PathBuf> {
    built_program(&json_lines(cargo.arg("--message-format=json-render-diagnostics"))?, name)
}

/// The `OUT_DIR` of a scratch crate's own build script, from Cargo's messages.
pub fn out_dir(messages: &[Value]) -> Result<PathBuf> {
    let is_own = |message: &&Value| {
        message["package_id"].as_str().is_some_and(|id| id.contains("/target/xtask/"))
    };
    let own = messages.iter().filter(is_own).find_map(|message| message["out_dir"].as_str());
    Ok(own.context("the build script did not run")?.into())
}

pub fn built_program(messages: &[Value], name: &str) -> Result<PathBuf> {
    let built = messages
        .iter()
        .filter(|message| message["target"]["name"] == name)
        .find_map(|message| message["executable"].as_str());
    Ok(built.with_context(|| format!("Cargo built no program {name}"))?.into())
}
