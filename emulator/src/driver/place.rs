//! Finds the line of Rust that made a driver call, from a backtrace. The runtime and cudarc
//! therefore need not pass it on.

use crate::finding::shown_path;
use std::path::Path;
use std::{fmt, fs};

/// How much of the stack is kept. An unoptimised launch has about 15 frames below its caller's.
const MOST_FRAMES: usize = 32;
/// The packages that stand between a program and the driver.
const GO_BETWEENS: [&str; 3] = ["warpsmith-emulator", "warpsmith", "cudarc"];

/// The return addresses on the stack during a call. Looking them up takes far longer than taking
/// them, so that is left until a finding needs it.
pub struct Trace(Box<[usize]>);

impl Trace {
    pub fn here() -> Self {
        let mut addresses = Vec::with_capacity(MOST_FRAMES);
        backtrace::trace(|frame| {
            addresses.push(frame.ip().addr());
            addresses.len() < MOST_FRAMES
        });
        Self(addresses.into())
    }

    /// The program's own line, such as `src/main.rs:14`. `None` without debug information.
    pub fn line(&self) -> Option<String> {
        let mut found = None;
        for address in &self.0 {
            // An address has a symbol for each function that was inlined there, innermost first.
            backtrace::resolve(std::ptr::without_provenance_mut(*address), |symbol| {
                if let (None, Some(file), Some(line)) = (&found, symbol.filename(), symbol.lineno())
                    && is_programs_own(file)
                {
                    found = Some(format!("{}:{line}", shown_path(file)));
                }
            });
            if found.is_some() {
                break;
            }
        }
        found
    }

    /// Words such as `, launched at src/main.rs:14`, or none if the line is unknown.
    pub fn clause(&self, verb: &str) -> String {
        self.line().map_or(String::new(), |line| format!(", {verb} at {line}"))
    }
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.line().as_deref().unwrap_or("a line without debug information"))
    }
}

/// Judges by the file, since line tables alone do not give a function's crate.
fn is_programs_own(file: &Path) -> bool {
    // The standard library's files are recorded under /rustc, or lie in the rust-src component.
    let is_standard = file.starts_with("/rustc")
        || file.starts_with("/rust/deps")
        || file.iter().any(|folder| folder == "rustlib");
    if is_standard || file.extension().is_none_or(|extension| extension != "rs") {
        return false;
    }
    let Some(package) = package_of(file) else { return true };
    !GO_BETWEENS.contains(&package.as_str()) && package != "backtrace"
}

/// The name of the package that has this file in its `src` folder.
fn package_of(file: &Path) -> Option<String> {
    let root = file.ancestors().find(|folder| folder.ends_with("src"))?.parent()?;
    if let Ok(manifest) = fs::read_to_string(root.join("Cargo.toml")) {
        let name = manifest.lines().find_map(|line| line.strip_prefix("name = "))?;
        return Some(name.trim_matches('"').to_owned());
    }
    // The program was built on another machine. A registry's folders are named as `cudarc-0.19.10`.
    let (name, _version) = root.file_name()?.to_str()?.rsplit_once('-')?;
    Some(name.to_owned())
}
