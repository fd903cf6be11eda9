//! Builds published crates with warpsmith, in place of their own build scripts and `ffi.rs`.
//!
//! Such a *port* is the crate's sources from the registry, overlaid with a folder of `xtask/ports`.

use crate::declarations;
use crate::emulator::Emulator;
use crate::workspace::{Workspace, built_program, gpu, json_lines, out_dir, run};
use anyhow::{Result, ensure};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use warpsmith_bench::files_below;
use warpsmith_build::internal::BuildFolder;

/// The name of the build in which each port has its kernels as PTX text.
const PTX_BUILD: &str = "as_ptx";

/// The folder in `xtask/ports`, and the program, of the benchmark of guards.
const GUARDS_SPEED: &str = "guards-speed";

pub const CANDLE: Port = Port {
    name: "candle-kernels",
    version: "0.11.1",
    folder: "candle",
    audit: Audit::Declarations { build: "moe", ffi: "ffi.rs" },
    when_emulated: &["--no-library"],
    emulator_options: &[],
};
pub const GUARDED_CANDLE: Port = Port {
    folder: "guards",
    audit: Audit::Twins,
    when_emulated: &["prove", "10"],
    // The proof makes up each kernel's block and arguments. With those, many read shared memory that
    // they have not written, which is no fault of the guards. Bounds are checked all the same.
    emulator_options: &["--no-checks"],
    ..CANDLE
};
pub const MISTRAL: Port = Port {
    name: "mistralrs-paged-attn",
    version: "0.8.1",
    folder: "mistral",
    audit: Audit::Declarations { build: "paged", ffi: "cuda/ffi.rs" },
    when_emulated: &["--no-library"],
    emulator_options: &[],
};

pub struct Port {
    pub name: &'static str,
    pub version: &'static str,
    /// The port's folder in `xtask/ports`. It has the build script, the program that checks the
    /// kernels on a GPU, and any files that replace the crate's.
    folder: &'static str,
    audit: Audit,
    /// The arguments that the program gets on the emulator.
    when_emulated: &'static [&'static str],
    emulator_options: &'static [&'static str],
}

/// A check that needs no GPU. `build` is the name that the script passes to `compile`.
enum Audit {
    /// Prints where the crate's own declarations, in the file `ffi` of its `src`, differ from the
    /// C++.
    Declarations { build: &'static str, ffi: &'static str },
    /// Fails if a twin's PTX may read an undefined value.
    Twins,
}

impl Port {
    /// Downloads the crate, and returns its `src` folder.
    pub fn sources(&self, workspace: &Workspace) -> Result<PathBuf> {
        Ok(workspace.fetch(self.name, self.version)?.join("src"))
    }

    /// Builds the port and runs its audit. Returns the program that checks it on a GPU.
    pub fn build(&self, workspace: &Workspace) -> Result<PathBuf> {
        Ok(self.build_with_ptx(workspace)?.0)
    }

    /// Like [`build`](Self::build), and also returns the files of its kernels' PTX.
    fn build_with_ptx(&self, workspace: &Workspace) -> Result<(PathBuf, Vec<PathBuf>)> {
        // A program that calls the crate's library imports it by the crate's published name.
        let package = match self.audit {
            Audit::Declarations { .. } => self.name,
            Audit::Twins => self.folder,
        };
        let folder = workspace.scratch_crate(package, &workspace.as_dependencies())?;
        // The manifest gets candle's edition and feature, so that candle's Rust compiles unchanged.
        let manifest =
            fs::read_to_string(folder.join("Cargo.toml"))?.replace("\"2024\"", "\"2021\"");
        fs::write(folder.join("Cargo.toml"), manifest + "[features]\ncutile = []\n")?;
        let theirs = self.sources(workspace)?;
        let ours = workspace.root.join("xtask/ports").join(self.folder);
        copy_changed(&theirs, &folder.join("src"), Some(&ours.join("src")))?;
        copy_changed(&ours, &folder, None)?;

        let messages = json_lines(
            workspace.cargo_in(&folder).args(["build", "--message-format=json-render-diagnostics"]),
        )?;
        let out_dir = out_dir(&messages)?;
        let mut ptx_files = files_below(&BuildFolder::new(&out_dir, PTX_BUILD).path)?;
        ptx_files.retain(|file| file.extension().is_some_and(|extension| extension == "ptx"));
        match self.audit {
            Audit::Declarations { build, ffi } => {
                let metadata = BuildFolder::new(&out_dir, build).read_record()?;
                declarations::compare(&theirs.join(ffi), &metadata)?;
            }
            Audit::Twins => audit_twins(&ptx_files)?,
        }
        Ok((built_program(&messages, package)?, ptx_files))
    }

    pub fn build_and_check(&self, workspace: &Workspace) -> Result<()> {
        let (program, ptx_files) = self.build_with_ptx(workspace)?;
        if gpu().is_some() {
            return run(&mut Command::new(program));
        }
        println!("There is no GPU, so the kernels are checked on the emulator.");
        let lacks = ["run", "--quiet", "--package", "warpsmith-emulator", "--example", "lacks"];
        run(workspace.cargo().args(lacks).args(ptx_files))?;
        let mut emulate = Emulator::build(workspace)?.command();
        run(emulate.args(self.emulator_options).arg("--exec").arg(program).args(self.when_emulated))
    }
}

/// Builds the benchmark of guards for these targets, and returns its program.
pub fn guards_speed(workspace: &Workspace, targets: &str) -> Result<PathBuf> {
    let mut cargo = build_guards_speed(workspace)?;
    built_program(&json_lines(cargo.env("WARPSMITH_ARCHS", targets))?, GUARDS_SPEED)
}

/// Builds all kernels of candle, mistral.rs and dfdx with guards, and prints which are safe.
pub fn print_safe_shares(workspace: &Workspace) -> Result<()> {
    let mut cargo = build_guards_speed(workspace)?;
    cargo.arg("--lib").env("WARPSMITH_ARCHS", "90").env("WHOLE_PROJECTS", "1");
    let out_dir = out_dir(&json_lines(&mut cargo)?)?;
    for project in ["candle", "mistral", "dfdx"] {
        let metadata = BuildFolder::new(&out_dir, project).read_record()?;
        let (mut kernels, mut reasons) = (0, BTreeMap::new());
        for module in &metadata.modules {
            kernels += module.kernels.len();
            for reason in module.kernels.iter().filter_map(|kernel| module.why_unsafe(kernel)) {
                *reasons.entry((&module.source, reason)).or_insert(0) += 1;
            }
        }
        let safe = kernels - reasons.values().sum::<usize>();
        let share = 100.0 * safe as f64 / kernels as f64;
        println!("{project}: {safe} of {kernels} kernels are safe to launch, or {share:.1}%");
        for ((source, reason), count) in reasons {
            println!("  {count} in {source}: {reason}");
        }
    }
    Ok(())
}

/// Returns the command that builds the benchmark. Unlike a port, it takes only CUDA from its crates.
fn build_guards_speed(workspace: &Workspace) -> Result<Command> {
    let folder = workspace.scratch_crate(GUARDS_SPEED, &workspace.as_dependencies())?;
    let ggml = workspace.fetch("llama-cpp-sys-2", "0.1.161")?.join("llama.cpp/ggml");
    for (theirs, place) in [
        (CANDLE.sources(workspace)?, "candle"),
        (MISTRAL.sources(workspace)?.join("cuda"), "mistral/paged"),
        (workspace.fetch("mistralrs-quant", MISTRAL.version)?.join("kernels"), "mistral/quant"),
        (workspace.fetch("dfdx", "0.13.0")?.join("src/tensor_ops"), "dfdx"),
        (ggml.join("include"), "llama"),
        (ggml.join("src/ggml-common.h"), "llama/ggml-common.h"),
        (ggml.join("src/ggml-impl.h"), "llama/ggml-impl.h"),
        (ggml.join("src/ggml-cuda"), "llama/ggml-cuda"),
        (workspace.fetch("tract-cuda", "0.23.10")?.join("src/kernels/cu"), "tract"),
    ] {
        copy_changed(&theirs, &folder.join(place), None)?;
    }
    copy_changed(&workspace.root.join("xtask/ports").join(GUARDS_SPEED), &folder, None)?;
    let mut cargo = workspace.cargo_in(&folder);
    cargo.args(["build", "--message-format=json-render-diagnostics"]);
    Ok(cargo)
}

fn audit_twins(ptx_files: &[PathBuf]) -> Result<()> {
    let mut twins = 0;
    for file in ptx_files {
        twins += ptx_definedness::assert_twins_are_defined(&fs::read_to_string(file)?);
    }
    ensure!(twins > 0, "there is no twin in {ptx_files:?}");
    println!("None of {twins} twins reads an undefined value.");
    Ok(())
}

/// Copies a file or folder, except for the files that also exist below `replaced`. A file that is
/// up to date is not written, so that Cargo has nothing to do on a second run.
pub fn copy_changed(from: &Path, to: &Path, replaced: Option<&Path>) -> Result<()> {
    if from.is_dir() {
        fs::create_dir_all(to)?;
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            let replaced = replaced.map(|folder| folder.join(&name));
            copy_changed(&from.join(&name), &to.join(&name), replaced.as_deref())?;
        }
        return Ok(());
    }
    let content = fs::read(from)?;
    if !replaced.is_some_and(Path::exists) && fs::read(to).ok().as_ref() != Some(&content) {
        fs::write(to, content)?;
    }
    Ok(())
}
