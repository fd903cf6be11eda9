//! Builds the emulator as a shared library, which the command line then embeds.
//!
//! `cargo install` delivers only programs, and stable Cargo cannot depend on a shared library. So
//! this script writes a package that wraps `warpsmith-emulator`, and runs Cargo on it. That also
//! gives the library a profile of its own, which is optimised whatever the command line's is.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Names a folder for the nested build, in place of one in `OUT_DIR`. Cargo gives clippy, rustdoc
/// and each profile an `OUT_DIR` of their own, and this lets them share one build.
const FOLDER_VARIABLE: &str = "WARPSMITH_EMULATOR_BUILD_DIR";
const PACKAGE: &str = "emulated_driver";
const PROFILE: &str = "emulator";

fn main() -> Result<()> {
    println!("cargo::rerun-if-env-changed=DOCS_RS");
    println!("cargo::rerun-if-env-changed={FOLDER_VARIABLE}");
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").ok_or("Cargo sets OUT_DIR")?);
    let embedded = out_dir.join("emulator");
    if !cfg!(feature = "emulator") || env::var_os("DOCS_RS").is_some() {
        return Ok(fs::write(embedded, "")?);
    }

    let folder = env::var_os(FOLDER_VARIABLE).map_or(out_dir.join("nested"), PathBuf::from);
    let target = env::var("TARGET")?;
    write_package(&folder)?;
    build(&folder, &target)?;

    let built = folder.join("target").join(&target).join(PROFILE);
    let library = built.join(match env::var("CARGO_CFG_TARGET_OS")?.as_str() {
        "windows" => format!("{PACKAGE}.dll"),
        "macos" => format!("lib{PACKAGE}.dylib"),
        _ => format!("lib{PACKAGE}.so"),
    });
    fs::copy(&library, embedded)?;
    watch_sources(&library.with_extension("d"), &folder)
}

/// The root of warpsmith's repository, or `None` if this crate came as a package.
fn checkout() -> Option<PathBuf> {
    // Cargo does not compile this script again when the checkout moves, so `env!` would be stale.
    let root = Path::new(&env::var_os("CARGO_MANIFEST_DIR")?).parent()?.to_owned();
    root.join("emulator/Cargo.toml").is_file().then_some(root)
}

fn write_package(folder: &Path) -> Result<()> {
    let (source, lock) = match checkout() {
        Some(root) => {
            let emulator = root.join("emulator");
            println!("cargo::rerun-if-changed={}", emulator.join("Cargo.toml").display());
            (format!("path = {}", quoted(&emulator)?), root.join("Cargo.lock"))
        }
        None => (format!("version = \"={}\"", env!("CARGO_PKG_VERSION")), "Cargo.lock".into()),
    };
    let rust = env!("CARGO_PKG_RUST_VERSION");
    // The profile is not `release`, so that a user's settings for that one do not apply. Panics
    // must unwind, because the library's entry points catch them.
    let manifest = format!(
        r#"[package]
name = "{PACKAGE}"
edition = "2024"
rust-version = "{rust}"

[lib]
path = "lib.rs"
crate-type = ["cdylib"]

[dependencies]
warpsmith-emulator = {{ {source} }}

[profile.{PROFILE}]
inherits = "release"
opt-level = 3
panic = "unwind"
debug = false
debug-assertions = false
overflow-checks = false
strip = "debuginfo"

[workspace]
"#
    );
    fs::create_dir_all(folder)?;
    write_if_changed(&folder.join("Cargo.toml"), &manifest)?;
    write_if_changed(&folder.join("lib.rs"), "extern crate warpsmith_emulator;\n")?;
    // Cargo keeps the versions that this lock file pins, and drops what the emulator does not use.
    if let Ok(pinned) = fs::read(&lock) {
        fs::write(folder.join("Cargo.lock"), pinned)?;
        println!("cargo::rerun-if-changed={}", lock.display());
    }
    Ok(())
}

/// Writes a path as a string of TOML.
fn quoted(path: &Path) -> Result<String> {
    let text = path.to_str().ok_or_else(|| format!("the path {path:?} is not valid Unicode"))?;
    Ok(format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")))
}

/// Leaves a file alone if it has this text already, since Cargo rebuilds after any write.
fn write_if_changed(path: &Path, text: &str) -> Result<()> {
    if !fs::read_to_string(path).is_ok_and(|written| written == text) {
        fs::write(path, text)?;
    }
    Ok(())
}

fn build(folder: &Path, target: &str) -> Result<()> {
    let rustflags = rustflags();
    // Cargo starts in this crate's folder, where it finds the same configuration as the outer run,
    // such as a vendored source. It shares that run's jobs through `CARGO_MAKEFLAGS`.
    let cargo = |arguments: &[&str]| {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.args(arguments).args(["--target", target]);
        cargo.arg("--manifest-path").arg(folder.join("Cargo.toml"));
        // The outer run holds the lock of its own folders, and would never release it.
        cargo.env("CARGO_TARGET_DIR", folder.join("target"));
        cargo.env("CARGO_BUILD_BUILD_DIR", folder.join("target"));
        // `cargo clippy` sets this wrapper. An empty value also overrides a configured one.
        cargo.env("RUSTC_WORKSPACE_WRAPPER", "").env("CARGO_ENCODED_RUSTFLAGS", &rustflags);
        // Cargo would read a line on stdout as an instruction from this script.
        cargo.stdout(Stdio::null());
        cargo
    };
    // A script cannot see `--offline`, so the network is used only if a package is missing.
    if !cargo(&["fetch", "--offline"]).stderr(Stdio::null()).status()?.success()
        && !cargo(&["fetch"]).status()?.success()
    {
        return Err("cannot download the emulator's dependencies; to install offline, first run \
            `cargo fetch` or `cargo vendor`, or leave the emulator out with --no-default-features"
            .into());
    }
    if !cargo(&["build", "--offline", "--profile", PROFILE]).status()?.success() {
        return Err("cannot build the emulator; --no-default-features leaves it out".into());
    }
    Ok(())
}

/// The flags for rustc, in the form of `CARGO_ENCODED_RUSTFLAGS`. The user's flags are kept, since
/// the platform may need them, and later ones undo those that would spoil the library.
fn rustflags() -> String {
    let mut flags = Vec::new();
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        flags.push(format!("-Clinker={linker}"));
    }
    let given = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    if !given.is_empty() {
        flags.push(given);
        let repairs = [
            "-Copt-level=3",
            "-Cpanic=unwind",
            "-Cprefer-dynamic=no",
            "-Cinstrument-coverage=no",
            "--cap-lints=allow",
        ];
        flags.extend(repairs.map(String::from));
    }
    // On Linux, rustc makes no shared library while the C library is linked statically.
    let features = env::var("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
    if features.contains("crt-static") && env::var_os("CARGO_CFG_UNIX").is_some() {
        flags.push("-Ctarget-feature=-crt-static".into());
    }
    flags.join("\x1f")
}

/// Has Cargo run this script again when a source of the library changes. The library's [dep-info
/// file] lists them, with a backslash before each space in a path.
///
/// [dep-info file]: https://doc.rust-lang.org/cargo/reference/build-cache.html#dep-info-files
fn watch_sources(dep_info: &Path, folder: &Path) -> Result<()> {
    let text = fs::read_to_string(dep_info)?.replace("\\ ", "\0");
    for word in text.split_whitespace().skip(1) {
        let path = word.replace('\0', " ");
        // The wrapping package is newer than the start of this run, and would cause another.
        if !Path::new(&path).starts_with(folder) {
            println!("cargo::rerun-if-changed={path}");
        }
    }
    Ok(())
}
