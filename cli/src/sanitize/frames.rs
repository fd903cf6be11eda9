//! Reads the lines of a report that name a place in device code or in host code.

use super::finding::{Line, Place};
use crate::symbols::Function;
use std::path::Path;

/// The crates that lie between the user's launch and the driver.
const LIBRARY_CRATES: [&str; 5] = ["warpsmith", "cudarc", "core", "alloc", "std"];

/// Reads `SYMBOL+0x90 in FILE:LINE`, whose last part is missing without line information.
pub fn device(role: &str, text: &str, root: Option<&Path>) -> Option<Place> {
    let (symbol, rest) = text.split_once("+0x")?;
    // A function that ptxas has copied into a kernel is named `$kernel$function`.
    let symbol = symbol.rsplit('$').next().unwrap_or(symbol);
    let source = rest.split_once(" in ").and_then(|(_, place)| line(place, root));
    Some(Place { role: role.to_owned(), function: Function::of(symbol).name, source })
}

/// Reads `FUNCTION in FILE:LINE [0x134e9e]`. It returns `None` for a frame that has no line, or
/// that is not in the user's code.
pub fn host(text: &str, root: Option<&Path>) -> Option<Line> {
    let (function, place) = text.split_once(" [0x")?.0.split_once(" in ")?;
    // The tool leaves symbols of Rust's newer scheme mangled. In those of the older one it leaves
    // the escapes, which write `<a::B as C>::f` as `_$LT$a..B$u20$as$u20$C$GT$::f`.
    let function = format!("{:#}", rustc_demangle::demangle(function));
    let path = function.trim_start_matches("_$LT$").trim_start_matches('<');
    let is_library = LIBRARY_CRATES.contains(&path.split([':', '.']).next()?);
    if is_library || place.starts_with("/rustc/") { None } else { line(place, root) }
}

fn line(place: &str, root: Option<&Path>) -> Option<Line> {
    let (file, line) = place.rsplit_once(':')?;
    let within_root = root.and_then(|root| Path::new(file).strip_prefix(root).ok());
    let file = within_root.map_or(file.to_owned(), |path| path.display().to_string());
    Some(Line { file, line: line.parse().ok()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_users_frames_count_in_either_scheme_of_mangling() {
        for (function, is_users) in [
            ("warpsmith::launch::run::h1c59e8f1206ec61d", false),
            ("_$LT$cudarc..driver..Launch$u20$as$u20$a..B$GT$::go::h1c59e8f1206ec61d", false),
            ("_RNvNtCsjrHSEGnQ3l9_9warpsmith6launch3run", false),
            ("_RNvCsjrHSEGnQ3l9_6solver4main", true),
            ("warpsmith_demo::main::he0b93f7bf5e0539a", true),
        ] {
            let line = host(&format!("{function} in src/a in b.rs:7 [0xa845c]"), None);
            let line = line.map(|line| line.to_string());
            assert_eq!(line.as_deref(), is_users.then_some("src/a in b.rs:7"));
        }
    }
}
