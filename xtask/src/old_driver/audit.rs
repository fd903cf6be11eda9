//! Shows from the sources that the runtime can reach no function which driver 525 lacks, whichever
//! CUDA version cudarc is compiled for. Unlike a run, this also covers the paths that no test takes.
//!
//! Functions are matched by name alone, and every `cfg` counts as on. So the audit may suspect a call
//! that is harmless, but it misses none.

use super::SYMBOLS;
use crate::workspace::{Workspace, json_lines};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// The code of each Rust file below a folder, without comment lines and unit tests. A folder called
/// `sys` is left out, since it only declares the driver's functions.
fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() && !path.ends_with("sys") {
            found.extend(sources(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let mut code = String::new();
            for line in fs::read_to_string(&path).unwrap().lines() {
                if line.starts_with("mod tests {") {
                    break;
                }
                if !line.trim_start().starts_with("//") {
                    code.extend([line, "\n"]);
                }
            }
            found.push((path, code));
        }
    }
    found
}

/// Each word of the code. One that follows a dot, as a method's name does, keeps that dot.
fn names(code: &str) -> Vec<&str> {
    let mut names = Vec::new();
    let mut start = 0;
    for (at, separator) in code.match_indices(|c: char| !c.is_alphanumeric() && c != '_') {
        if code[start..at].trim_start_matches('.').starts_with(char::is_alphabetic) {
            names.push(&code[start..at]);
        }
        start = if separator == "." { at } else { at + separator.len() };
    }
    names
}

/// The names by which code can reach a function that driver 525 lacks.
struct Forbidden(BTreeSet<String>);

impl Forbidden {
    /// Follows the calls within cudarc's `driver` module, from the newer functions upwards.
    fn in_cudarc(folder: &Path) -> Self {
        let files = sources(&folder.join("src/driver"));
        let mut forbidden = Self(BTreeSet::new());
        loop {
            let known = forbidden.0.len();
            for (_, code) in &files {
                for function in code.split("fn ").skip(1) {
                    let (head, body) = function.split_once('{').unwrap_or((function, ""));
                    if !forbidden.used_in(body).is_empty() {
                        let name = names(head)[0];
                        forbidden.0.insert(name.to_owned());
                        if names(head).contains(&"self") {
                            forbidden.0.insert(format!(".{name}"));
                        }
                    }
                }
            }
            if forbidden.0.len() == known {
                return forbidden;
            }
        }
    }

    fn used_in<'a>(&self, code: &'a str) -> Vec<&'a str> {
        let mut used = names(code);
        used.retain(|name| {
            let is_of_the_driver =
                name.strip_prefix("cu").is_some_and(|rest| rest.starts_with(char::is_uppercase));
            self.0.contains(*name)
                || (is_of_the_driver && !SYMBOLS.split_whitespace().any(|known| known == *name))
        });
        used
    }
}

#[test]
fn the_runtime_reaches_only_the_functions_of_driver_525() {
    let workspace = Workspace::with_nvcc(PathBuf::new());
    let mut cargo = workspace.cargo();
    cargo.args(["metadata", "--format-version=1", "--filter-platform=x86_64-unknown-linux-gnu"]);
    let metadata = json_lines(&mut cargo).unwrap();
    let packages = metadata[0]["packages"].as_array().unwrap();
    let cudarc = packages.iter().find(|package| package["name"] == "cudarc").unwrap();
    let manifest = Path::new(cudarc["manifest_path"].as_str().unwrap());
    let forbidden = Forbidden::in_cudarc(manifest.parent().unwrap());

    let mistakes = "start.elapsed_ms(&end); sys::cuFuncGetParamInfo(f); instant.elapsed();";
    assert_eq!(forbidden.used_in(mistakes), [".elapsed_ms", "cuFuncGetParamInfo"]);
    for (path, code) in sources(&workspace.root.join("src")) {
        assert_eq!(forbidden.used_in(&code), [""; 0], "in {}", path.display());
    }
}
