//! `test-old-driver`: runs the runtime's GPU tests on an emulator that offers only the functions of
//! driver 525, the oldest that warpsmith supports.
//!
//! cudarc looks each function up when it is first called, and panics if the driver lacks it. Which
//! functions it calls depends on the CUDA version that it is compiled for, so the tests run with its
//! oldest and its newest. The command also runs a static program, which can load no driver.

#[cfg(test)]
mod audit;

use crate::emulated_tests;
use crate::emulator::Emulator;
use crate::failures::Failures;
use crate::tools::conda_environment;
use crate::workspace::{Workspace, executable, json_lines, run};
use anyhow::{Context, Result, ensure};
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The functions that CUDA 12.0's stub of the driver exports. They are kept here so that the audit
/// needs no download, and [`test()`] compares them with that stub.
const SYMBOLS: &str = include_str!("symbols.txt");
/// The packages whose GPU tests use the runtime's own interface.
const PACKAGES: [&str; 5] =
    ["launch-tests", "stream-tests", "reference-tests", "guard-tests", "ffi-tests"];
/// This test itself inspects the driver with functions of CUDA 12.4.
const SKIPPED: [&str; 1] = ["loading::a_load_puts_the_code_into_each_context"];
/// The features of cudarc with which the tests are built.
const OLDEST_API: &str = "cudarc/cuda-12000";
const NEWEST_API: &str = "cudarc/cuda-13040";

/// Puts the folder `$0` before that of the emulator, which `emulate` has put first, and runs the
/// other arguments.
const BEHIND_THE_FILTER: &str = r#"export WHOLE_DRIVER="${LD_LIBRARY_PATH%%:*}/libcuda.so.1"
LD_LIBRARY_PATH="$0:$LD_LIBRARY_PATH" exec "$@""#;
/// The start of the filter's source. The loader resolves an `ifunc` by calling its resolver, so
/// each function is forwarded whatever its signature.
const FILTER: &str = r#"#include <dlfcn.h>
#include <stdlib.h>
static void* whole;
__attribute__((constructor)) static void load(void) {
    whole = dlopen(getenv("WHOLE_DRIVER"), RTLD_NOW | RTLD_LOCAL);
    if (!whole) abort();
}
#define OFFER(name) \
    static void* find_##name(void) { return dlsym(whole, #name); } \
    void name(void) __attribute__((ifunc("find_" #name)));
"#;

pub fn test(workspace: &Workspace) -> Result<()> {
    compare_with_the_stub(workspace)?;
    let filter = build_filter(workspace)?;
    let emulator = Emulator::build(workspace)?;
    let exec = |program: &Path| {
        let mut command = emulator.exec(Path::new("sh"));
        command.args(["-c", BEHIND_THE_FILTER]).arg(&filter).arg(program);
        command
    };
    let mut failures = Failures::default();
    for api in [NEWEST_API, OLDEST_API] {
        let copy = copy_with(workspace, api)?;
        let mut cargo = workspace.cargo_in(&copy);
        cargo.args(["test", "--no-run", "--test=gpu", "--message-format=json-render-diagnostics"]);
        cargo.args(PACKAGES.map(|package| format!("--package={package}")));
        cargo.env("CARGO_TARGET_DIR", copy.join("target")).env_remove("CUDARC_CUDA_VERSION");
        let built = json_lines(&mut cargo)?;
        let tests = emulated_tests::run_all(&copy, &built, &exec, &SKIPPED, &mut failures)?;
        eprintln!("{tests} GPU tests ran with the functions of driver 525, and with {api}");
    }
    failures.note("a static program", run_a_static_program(workspace, &emulator));
    failures.finish()
}

/// Checks that a program which is linked statically is told why it can use no driver at all.
fn run_a_static_program(workspace: &Workspace, emulator: &Emulator) -> Result<()> {
    let dependency =
        format!("warpsmith = {{ path = {:?}, features = ['cuda-12'] }}", workspace.root);
    let folder =
        workspace.scratch_crate("static-program", &format!("[dependencies]\n{dependency}"))?;
    let main = r#"fn main() { print!("{}", warpsmith::context(0).unwrap_err()) }"#;
    fs::write(folder.join("src/main.rs"), main)?;
    let mut cargo = workspace.cargo_in(&folder);
    // With `--target`, the flags do not reach procedural macros, which cannot be static.
    cargo.args(["build", &format!("--target={}-unknown-linux-gnu", std::env::consts::ARCH)]);
    cargo.env("RUSTFLAGS", "-C target-feature=+crt-static");
    let output = emulator.exec(&executable(&mut cargo, "static-program")?).output()?;
    let said = String::from_utf8(output.stdout)?;
    ensure!(said.starts_with("this program is linked statically"), "it said: {said}");
    Ok(())
}

fn compare_with_the_stub(workspace: &Workspace) -> Result<()> {
    let folder = conda_environment(workspace, "driver-stub", &["cuda-driver-dev_linux-64=12.0"])?;
    let stub = folder.join("targets/x86_64-linux/lib/stubs/libcuda.so");
    let listing = Command::new("nm").args(["-D", "--defined-only"]).arg(&stub).output()?.stdout;
    let listing = String::from_utf8(listing)?;
    let mut exported: Vec<&str> =
        listing.split_whitespace().filter(|word| word.starts_with("cu")).collect();
    let mut listed: Vec<&str> = SYMBOLS.split_whitespace().collect();
    exported.sort_unstable();
    listed.sort_unstable();
    ensure!(exported == listed, "symbols.txt differs from the exports of {}", stub.display());
    Ok(())
}

/// Builds a library that exports only [`SYMBOLS`], and forwards them to the emulator. Returns its
/// folder.
fn build_filter(workspace: &Workspace) -> Result<PathBuf> {
    let folder = workspace.scratch("old-driver/filter");
    fs::create_dir_all(&folder)?;
    let mut source = FILTER.to_owned();
    for name in SYMBOLS.split_whitespace() {
        writeln!(source, "OFFER({name})")?;
    }
    fs::write(folder.join("filter.c"), source)?;
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "filter.c", "-ldl", "-o", "libcuda.so.1"]);
    run(compiler.current_dir(&folder))?;
    fs::copy(folder.join("libcuda.so.1"), folder.join("libcuda.so"))?;
    Ok(folder)
}

/// Copies the checkout, with `api` in place of the oldest version of cudarc's API. The workspace
/// chooses that version, and cudarc allows only one. Unchanged files keep their times, so Cargo
/// builds them only once.
fn copy_with(workspace: &Workspace, api: &str) -> Result<PathBuf> {
    let copy = workspace.scratch("old-driver/checkout");
    let mut git = Command::new("git");
    git.args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
    let files = String::from_utf8(git.current_dir(&workspace.root).output()?.stdout)?;
    for file in files.split_terminator('\0') {
        let Ok(mut content) = fs::read(workspace.root.join(file)) else { continue };
        if file == "Cargo.toml" {
            let manifest = String::from_utf8(content)?;
            ensure!(manifest.contains(OLDEST_API), "Cargo.toml does not name {OLDEST_API}");
            content = manifest.replace(OLDEST_API, api).into_bytes();
        }
        let path = copy.join(file);
        if fs::read(&path).ok().as_ref() != Some(&content) {
            fs::create_dir_all(path.parent().context("a file has a folder")?)?;
            fs::write(path, content)?;
        }
    }
    Ok(copy)
}
