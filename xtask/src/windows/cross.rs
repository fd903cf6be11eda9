//! Links Windows programs on Linux, with none of Microsoft's files.
//!
//! Rust's target for MSVC needs import libraries and a little start-up code. The libraries are made
//! from the exports of Wine's DLLs, and the code is in `xtask/windows/stand-ins`.

use super::wine::Wine;
use crate::platforms::oldest_rust;
use crate::workspace::{Workspace, run};
use anyhow::{Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const TARGET: &str = "x86_64-pc-windows-msvc";
/// The DLLs that Rust's standard library and the crates' dependencies name to the linker.
const SYSTEM_DLLS: [&str; 11] = [
    "advapi32", "bcrypt", "dbghelp", "kernel32", "ntdll", "ole32", "oleaut32", "shell32", "user32",
    "userenv", "ws2_32",
];

pub struct Cross<'a> {
    workspace: &'a Workspace,
    rust: PathBuf,
    /// The folder with the import libraries and `msvcrt.lib`.
    pub libraries: PathBuf,
}

impl<'a> Cross<'a> {
    pub fn set_up(workspace: &'a Workspace, wine: &Wine) -> Result<Self> {
        let libraries = wine.drive().join("libraries");
        let cross = Self { workspace, rust: oldest_rust(workspace)?, libraries };
        fs::create_dir_all(&cross.libraries)?;
        let system = wine.drive().join("windows/system32");
        for name in SYSTEM_DLLS.iter().chain(&["ucrtbase", "vcruntime140"]) {
            cross.make_import_library(&system, name)?;
        }

        let mut archiver = cross.linker();
        archiver.args(["/lib", "/out:msvcrt.lib", "ucrtbase.lib", "vcruntime140.lib"]);
        for name in ["runtime", "start"] {
            let object = cross.libraries.join(format!("{name}.obj"));
            run(cross.stand_in(name, &object).args(["--crate-type=lib", "--emit=obj"]))?;
            archiver.arg(format!("{name}.obj"));
        }
        run(&mut archiver)?;
        // The real library has `snprintf`, which is in `runtime.rs` here.
        run(cross.linker().args(["/lib", "/out:legacy_stdio_definitions.lib", "/llvmlibempty"]))?;

        let random = system.join("bcryptprimitives.dll");
        if !random.exists() {
            let mut rustc = cross.stand_in("bcryptprimitives", &random);
            run(rustc.args(["--crate-type=cdylib", "-Cpanic=abort", "-Clink-arg=/noentry"]))?;
        }
        Ok(cross)
    }

    /// The command that compiles the source `name` of `xtask/windows/stand-ins` to `output`.
    pub fn stand_in(&self, name: &str, output: &Path) -> Command {
        let mut rustc = Command::new(self.rust.join("bin/rustc"));
        rustc.arg(self.workspace.root.join(format!("xtask/windows/stand-ins/{name}.rs")));
        rustc.args(["--edition=2024", "-O", "--target", TARGET, "-o"]).arg(output);
        rustc.arg(format!("-Clinker={}", self.tool("rust-lld").display()));
        // With `/Brepro`, the same source gives the same bytes, on which the build's cache relies.
        rustc.args(["-Clink-arg=/Brepro", "-Clink-arg=/debug:none"]).env("LIB", &self.libraries);
        rustc
    }

    /// A Cargo command such as `build`, for Windows. Its programs go to [`Self::built`].
    pub fn cargo(&self, folder: &Path, command: &str) -> Command {
        let mut cargo = self.workspace.cargo_in(folder);
        cargo.args([command, "--target", TARGET]).env("RUSTC", self.rust.join("bin/rustc"));
        let target_dir = self.workspace.scratch("for-windows");
        cargo.env("WARPSMITH_EMULATOR_BUILD_DIR", target_dir.join("emulator"));
        cargo.env("CARGO_TARGET_DIR", target_dir).env("LIB", &self.libraries);
        cargo.env("CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_LINKER", self.tool("rust-lld"));
        // Without this, BLAKE3's build script needs MSVC's assembler.
        cargo.env("CARGO_FEATURE_PURE", "1");
        cargo
    }

    /// The path of a program or library that [`Self::cargo`] has built.
    pub fn built(&self, file: &str) -> PathBuf {
        self.workspace.scratch("for-windows").join(TARGET).join("debug").join(file)
    }

    fn make_import_library(&self, system: &Path, name: &str) -> Result<()> {
        let library = format!("{name}.lib");
        if self.libraries.join(&library).exists() {
            return Ok(());
        }
        let mut reader = Command::new(self.tool("llvm-readobj"));
        let listing =
            reader.arg("--coff-exports").arg(system.join(format!("{name}.dll"))).output()?;
        ensure!(listing.status.success(), "cannot read the exports of Wine's {name}.dll");
        let mut definition = format!("LIBRARY {name}.dll\nEXPORTS\n");
        for line in String::from_utf8(listing.stdout)?.lines() {
            // ntdll also exports much of the C library, which programs must take from the runtime.
            if let Some(export) = line.strip_prefix("  Name: ")
                && (name != "ntdll" || export.starts_with(char::is_uppercase))
            {
                definition += &format!("{export}\n");
            }
        }
        fs::write(self.libraries.join("exports.def"), definition)?;
        let output = format!("/out:{library}");
        run(self.linker().args(["/lib", "/machine:x64", "/def:exports.def", &output]))
    }

    fn linker(&self) -> Command {
        let mut linker = Command::new(self.tool("rust-lld"));
        linker.args(["-flavor", "link"]).current_dir(&self.libraries);
        linker
    }

    fn tool(&self, name: &str) -> PathBuf {
        self.rust.join("lib/rustlib/x86_64-unknown-linux-gnu/bin").join(name)
    }
}
