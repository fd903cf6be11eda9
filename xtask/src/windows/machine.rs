//! Makes Wine's Windows a developer's machine: Rust, NVIDIA's toolkit, and a stand-in for Visual
//! Studio, which cannot be downloaded.

use super::cross::{Cross, TARGET};
use super::wine::Wine;
use crate::tools::{conda_environment, pip_packages};
use crate::workspace::{Workspace, run};
use anyhow::Result;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use warpsmith_build::internal::write_if_changed;

const RUST: &str = "1.93.1";
const CUDA: &str = "13.0";
/// The version of Zig whose clang compiles for the stand-in `cl.exe`. It is the clang for
/// Windows that pip can fetch.
const ZIG: &str = "0.14.1";
const FOR_WINDOWS: [&str; 3] = ["--platform=win_amd64", "--only-binary=:all:", "--no-compile"];

/// The Visual Studio that `vswhere.exe` reports, and an older one that only a setting can choose.
const EDITIONS: [&str; 2] = ["2022", "2019"];
const TOOLSET: &str = "VC/Tools/MSVC/14.44.35207";
/// The headers that CUDA and the launch hooks include. Each of them includes the stand-in's `corecrt.h`.
const HEADERS: [&str; 19] = [
    "assert.h",
    "cassert",
    "cmath",
    "crtdefs.h",
    "cstdarg",
    "cstdlib",
    "cstring",
    "ctype.h",
    "exception",
    "limits.h",
    "math.h",
    "new",
    "stddef.h",
    "stdint.h",
    "stdio.h",
    "stdlib.h",
    "string.h",
    "time.h",
    "utility",
];

pub struct Machine<'a> {
    pub wine: &'a Wine,
    /// The folders of `PATH`, as Windows spells them.
    search_path: Vec<String>,
    /// The toolkit's folder, as Windows spells it.
    toolkit: String,
}

impl<'a> Machine<'a> {
    pub fn set_up(workspace: &Workspace, wine: &'a Wine, cross: &Cross) -> Result<Self> {
        let packages = ["--platform=win-64", &format!("rust={RUST}")];
        let rust = conda_environment(workspace, &format!("windows-rust-{RUST}"), &packages)?;
        let wheel = |name: &str, requirement: &str| {
            pip_packages(workspace, name, &[&FOR_WINDOWS[..], &[requirement]].concat())
        };
        let zig = wheel(&format!("windows-zig-{ZIG}"), &format!("ziglang=={ZIG}"))?;
        let requirement = format!("cuda-toolkit[nvcc,cudart,cccl,crt,nvvm]=={CUDA}.*");
        let cuda = wheel(&format!("windows-cuda-{CUDA}"), &requirement)?;

        // The toolkit gets the place that NVIDIA's installer gives it, whose path has spaces.
        let toolkit = format!("Program Files/NVIDIA GPU Computing Toolkit/CUDA/v{CUDA}");
        let toolkit = wine.drive().join(toolkit);
        link(&cuda.join("nvidia/cu13"), &toolkit)?;

        let tools = wine.drive().join("tools");
        fs::create_dir_all(&tools)?;
        let mut cl = cross.stand_in("cl", &tools.join("cl.exe"));
        run(cl.env("ZIG", wine.path(&zig.join("ziglang/zig.exe"))))?;
        let mut vswhere = cross.stand_in("vswhere", &tools.join("vswhere.exe"));
        run(vswhere.env("VISUAL_STUDIO", wine.path(&visual_studio(wine, EDITIONS[0]))))?;
        run(&mut cross.stand_in("launcher", &tools.join("launcher.exe")))?;
        let installer = wine.drive().join("Program Files (x86)/Microsoft Visual Studio/Installer");
        link(&tools.join("vswhere.exe"), &installer.join("vswhere.exe"))?;

        let llvm = rust.join(format!("Library/lib/rustlib/{TARGET}/bin"));
        for edition in EDITIONS {
            install_visual_studio(workspace, wine, edition)?;
            let toolset = visual_studio(wine, edition).join(TOOLSET);
            write_if_changed(&compiler(wine, edition), fs::read(tools.join("cl.exe"))?)?;
            // Under these names, LLVM's linker and archiver take the arguments of Microsoft's.
            for (tool, name) in [("rust-lld.exe", "link.exe"), ("llvm-ar.exe", "lib.exe")] {
                link(&llvm.join(tool), &compiler(wine, edition).with_file_name(name))?;
            }
            link(&cross.libraries, &toolset.join("lib/x64"))?;
        }
        register_an_empty_sdk(wine)?;

        let search_path = vec![wine.path(&rust.join("Library/bin"))];
        Ok(Self { wine, search_path, toolkit: wine.path(&toolkit) })
    }

    /// Puts the folder of a program on `PATH`.
    pub fn install(&mut self, program: &Path) {
        self.search_path.extend(program.parent().map(|folder| self.wine.path(folder)));
    }

    /// `cargo.exe` in a folder, as from a plain prompt that knows nothing of Visual Studio.
    pub fn cargo(&self, folder: &Path) -> Command {
        let mut cargo = self.wine.command(&format!("{}\\cargo.exe", self.search_path[0]));
        cargo.current_dir(folder).env("WINEPATH", self.search_path.join(";"));
        cargo.env("CUDA_PATH", &self.toolkit).env("CARGO_INCREMENTAL", "0");
        // Without this, BLAKE3's build script needs MSVC's assembler.
        cargo.env("CARGO_FEATURE_PURE", "1");
        cargo
    }

    /// The `cl.exe` of the Visual Studio that no search finds, as Windows spells it.
    pub fn older_compiler(&self) -> String {
        self.wine.path(&compiler(self.wine, EDITIONS[1]))
    }
}

fn visual_studio(wine: &Wine, edition: &str) -> PathBuf {
    wine.drive().join(format!("Program Files/Microsoft Visual Studio/{edition}/BuildTools"))
}

fn compiler(wine: &Wine, edition: &str) -> PathBuf {
    visual_studio(wine, edition).join(TOOLSET).join("bin/Hostx64/x64/cl.exe")
}

/// Writes an edition's headers, and the scripts that set its environment. The macro
/// `VISUAL_STUDIO` tells a kernel whose headers it got.
fn install_visual_studio(workspace: &Workspace, wine: &Wine, edition: &str) -> Result<()> {
    let root = visual_studio(wine, edition);
    let include = root.join(TOOLSET).join("include");
    let core = fs::read_to_string(workspace.root.join("xtask/windows/stand-ins/corecrt.h"))?;
    write_if_changed(
        &include.join("corecrt.h"),
        format!("{core}#define VISUAL_STUDIO {edition}\n"),
    )?;
    for header in HEADERS {
        write_if_changed(&include.join(header), "#include <corecrt.h>\n")?;
    }
    let programs = wine.path(&compiler(wine, edition).with_file_name(""));
    let include = wine.path(&include);
    let script = format!("@set INCLUDE={include};%INCLUDE%\r\n@set PATH={programs};%PATH%\r\n");
    for name in ["vcvarsall.bat", "vcvars64.bat"] {
        write_if_changed(&root.join("VC/Auxiliary/Build").join(name), &script)?;
    }
    Ok(())
}

/// rustc and the `cc` crate accept a Visual Studio only if the registry also names a Windows SDK.
fn register_an_empty_sdk(wine: &Wine) -> Result<()> {
    let sdk = wine.drive().join("Program Files (x86)/Windows Kits/10");
    fs::create_dir_all(sdk.join("lib/10.0.26100.0/ucrt"))?;
    let key = r"HKLM\SOFTWARE\Wow6432Node\Microsoft\Windows Kits\Installed Roots";
    let arguments = ["add", key, "/v", "KitsRoot10", "/d", &wine.path(&sdk), "/f"];
    wine.succeed(wine.command("reg").args(arguments))?;
    Ok(())
}

/// Makes a symbolic link, which Windows programs see as the file or folder itself.
fn link(target: &Path, path: &Path) -> Result<()> {
    if fs::read_link(path).is_ok_and(|existing| existing == target) {
        return Ok(());
    }
    let _ = fs::remove_file(path);
    fs::create_dir_all(path.with_file_name(""))?;
    Ok(symlink(target, path)?)
}
