//! `test-install`: gets warpsmith from a git URL and from its packages, as a user would. Each time
//! it installs the command line, and builds, emulates and checks a new crate outside the checkout.
//!
//! The packages are built with the oldest Rust that they support, and the repository with the Rust
//! that runs this program.

use crate::packages::{self, Package};
use crate::platforms::oldest_rust;
use crate::workspace::{Workspace, executable, path_with, run};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const COMMAND_LINE: &str = "cargo-warpsmith";
/// The example that the new crate is a copy of. Its guards need every one of the build crates.
const EXAMPLE: &str = "examples/guarded";
const EXAMPLE_PRINTS: [&str; 2] = ["stopped: pick read table[6]", "rows 2 and 1"];

pub fn test(workspace: &Workspace) -> Result<()> {
    // Outside the checkout, its configuration for Cargo does not apply.
    let outside = tempfile::tempdir()?;
    let registry = Registry::of_third_parties(workspace, &outside.path().join("cargo-home"))?;
    let user = |name: &str, rust: Option<PathBuf>| -> Result<User> {
        let folder = outside.path().join(name);
        fs::create_dir(&folder)?;
        Ok(User { workspace, cargo_home: &registry.cargo_home, folder, rust })
    };

    // The registry has none of our packages yet, so it cannot fill a gap in the repository.
    let url = packages::repository(workspace, &outside.path().join("repository"))?;
    let from_git = user("from-git", None)?;
    from_git.install(&["--git", &url])?;
    from_git.try_a_new_crate(&format!("{{ git = {url:?} }}"))?;
    println!("From a git URL, a new crate builds, runs on the emulator and passes `doctor`.");

    let packages = packages::pack(workspace, outside.path())?;
    for package in &packages {
        registry.add(package)?;
    }
    let from_packages = user("from-packages", Some(oldest_rust(workspace)?))?;
    for package in &packages {
        if package.name == COMMAND_LINE {
            from_packages.install(&[])?;
        } else {
            from_packages.build_alone(package)?;
        }
    }
    let version = &packages.first().context("no crate may be published")?.version;
    from_packages.try_a_new_crate(&format!("{version:?}"))?;
    println!(
        "All {} packages build alone with Rust {}. From them, a new crate builds, runs on the \
         emulator and passes `doctor`.",
        packages.len(),
        env!("CARGO_PKG_RUST_VERSION")
    );
    Ok(())
}

/// A home for Cargo in which a folder of unpacked crates takes the place of crates.io.
struct Registry {
    cargo_home: PathBuf,
    crates: PathBuf,
}

impl Registry {
    /// Starts with the third-party crates in the workspace's lock file.
    fn of_third_parties(workspace: &Workspace, cargo_home: &Path) -> Result<Self> {
        let crates = cargo_home.join("vendor");
        let mut vendor = workspace.cargo();
        run(vendor.args(["vendor", "--quiet", "--locked"]).arg(&crates).stdout(Stdio::null()))?;
        let config = format!(
            "source.crates-io.replace-with = \"vendored\"\nsource.vendored.directory = {crates:?}\n"
        );
        fs::write(cargo_home.join("config.toml"), config)?;
        Ok(Self { cargo_home: cargo_home.to_owned(), crates })
    }

    fn add(&self, package: &Package) -> Result<()> {
        // The packages' lock files name each other by these checksums.
        let sum = Command::new("sha256sum").arg(&package.archive).output()?.stdout;
        let sum = String::from_utf8(sum)?;
        let checksums = serde_json::json!({ "files": {}, "package": sum.split(' ').next() });
        let unpacked = package.unpack(&self.crates)?;
        Ok(fs::write(unpacked.join(".cargo-checksum.json"), checksums.to_string())?)
    }
}

/// Someone who has Rust, a CUDA toolkit and an empty folder.
struct User<'a> {
    workspace: &'a Workspace,
    cargo_home: &'a Path,
    folder: PathBuf,
    /// The folder of another Rust than the one that runs this program.
    rust: Option<PathBuf>,
}

impl User<'_> {
    /// Cargo, which finds the user's `cargo warpsmith` once that is installed.
    fn cargo(&self, folder: &Path) -> Result<Command> {
        let mut programs = vec![self.folder.join("bin")];
        let mut cargo = self.workspace.cargo_in(folder);
        if let Some(rust) = &self.rust {
            programs.push(rust.join("bin"));
            cargo = self.workspace.command_in(&rust.join("bin/cargo"), folder);
        }
        cargo.env("PATH", path_with(programs)?).env("CARGO_HOME", self.cargo_home);
        cargo.env("CARGO_TARGET_DIR", self.folder.join("target"));
        for variable in ["CARGO", "RUSTC", "WARPSMITH_EMULATOR_BUILD_DIR"] {
            cargo.env_remove(variable);
        }
        Ok(cargo)
    }

    fn install(&self, source: &[&str]) -> Result<()> {
        let mut cargo = self.cargo(&self.folder)?;
        // The emulator must be optimised even with `--debug`, and the rest builds sooner.
        cargo.args(["install", COMMAND_LINE, "--locked", "--debug", "--root"]).arg(&self.folder);
        run(cargo.args(source))
    }

    /// Builds a package with only the features that it asks for itself.
    fn build_alone(&self, package: &Package) -> Result<()> {
        run(self.cargo(&package.unpack(&self.folder)?)?.args(["build", "--locked"]))
    }

    /// `source` says where both of the crate's dependencies come from, as a value of TOML.
    fn try_a_new_crate(&self, source: &str) -> Result<()> {
        let app = self.write_crate(source)?;
        run(self.cargo(&app)?.arg("build").env("WARPSMITH_ARCHS", "80"))?;
        let warpsmith = |arguments: &[&str]| -> Result<Command> {
            let mut cargo = self.cargo(&app)?;
            cargo.arg("warpsmith").args(arguments);
            Ok(cargo)
        };
        expect_output(&mut warpsmith(&["emulate", "run"])?, &EXAMPLE_PRINTS)?;
        run(&mut warpsmith(&["doctor"])?)?;

        // The installed program must hold the emulator, and need neither Cargo nor its builds.
        let program = executable(&mut warpsmith(&["emulate", "build"])?, "app")?;
        let kept = self.folder.join("bin/app");
        fs::copy(program, &kept)?;
        fs::remove_dir_all(self.folder.join("target"))?;
        let mut alone = Command::new(self.folder.join("bin").join(COMMAND_LINE));
        alone.args(["emulate", "--exec"]).arg(kept).env_clear();
        expect_output(alone.env("HOME", &self.folder).env("PATH", &self.folder), &EXAMPLE_PRINTS)
    }

    fn write_crate(&self, source: &str) -> Result<PathBuf> {
        run(self.cargo(&self.folder)?.args(["new", "--quiet", "--vcs=none", "app"]))?;
        let (app, example) = (self.folder.join("app"), self.workspace.root.join(EXAMPLE));
        // The manifest that `cargo new` writes ends with an empty table of dependencies.
        let manifest = fs::read_to_string(app.join("Cargo.toml"))?
            + &format!("warpsmith = {source}\n[build-dependencies]\nwarpsmith-build = {source}\n");
        fs::write(app.join("Cargo.toml"), manifest)?;
        warpsmith_bench::copy_tree(&example, &app, &|_| true)?;
        for file in ["build.rs", "src/main.rs"] {
            fs::copy(example.join(file), app.join(file))?;
        }
        Ok(app)
    }
}

/// Runs a command that must succeed and print each of the `expected` texts.
fn expect_output(command: &mut Command, expected: &[&str]) -> Result<()> {
    let output = command.stderr(Stdio::inherit()).output()?;
    let said = String::from_utf8_lossy(&output.stdout);
    let is_complete = expected.iter().all(|text| said.contains(text));
    ensure!(output.status.success() && is_complete, "{command:?} failed, and printed:\n{said}");
    Ok(())
}
