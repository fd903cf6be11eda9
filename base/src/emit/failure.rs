//! Reports a failed build where the user looks first.
//!
//! Cargo prints a failed script's output in full, but [leaves it out] of `--message-format json`,
//! which editors read. So if the crate includes the bindings, a compile error is written into them,
//! and rustc reports it.
//!
//! For that, the script must exit successfully. The crate's build must still fail, even if a `cfg`
//! skips the bindings, so each thing that Cargo may run next is given a reason to fail:
//!
//! | Cargo runs | It fails because |
//! |---|---|
//! | rustc, on the library or in a package without one | It gets an invalid library to link |
//! | rustc, on another target beside a library | It needs that library, which has failed |
//! | rustdoc | It gets a variable with an invalid value |
//!
//! Cargo [passes a library to link] only to the package's library target, if it has one. With a
//! `crate-type`, the other targets may not need that library, so the script itself fails instead.
//!
//! [leaves it out]: https://github.com/rust-lang/cargo/issues/8283
//! [passes a library to link]:
//! https://doc.rust-lang.org/cargo/reference/build-scripts.html#rustc-link-lib

use super::out_dir::BuildFolder;
use crate::plan::files_below;
use crate::util::error::{Error, ErrorKind};
use crate::world::World;
use crate::world::console::Line;
use crate::world::roots::Roots;
use std::path::Path;
use warpsmith_util::bytes::words;

/// The variable that makes every compile error go into the bindings.
/// `cargo warpsmith compile-commands` sets it, since Cargo names a script's folder only if the
/// script succeeds: <https://github.com/rust-lang/cargo/issues/15424>.
pub const FOR_EDITOR_VARIABLE: &str = "WARPSMITH_FOR_EDITOR";
/// How many lines of an error are shown above Cargo's own report.
const MOST_LINES: usize = 20;

/// Reports the error of the build called `name`, and returns the script's exit code. `built` has
/// the names of the builds that succeeded before it.
pub fn report(error: &Error, name: &str, built: &[String], world: &World) -> i32 {
    let text = error.to_string();
    if let Ok(roots) = Roots::new(&world.env) {
        // The script ends here, so its later builds would otherwise keep the code of an earlier
        // run.
        for folder in BuildFolder::all_in(&roots.out_dir) {
            if !built.contains(&folder.name) {
                folder.clear();
            }
        }
    }
    let is_left_to_rustc =
        error.kind() == ErrorKind::Compile && leave_to_rustc(&text, name, built, world);
    if !is_left_to_rustc {
        // Cargo refuses `cargo::error` from a crate whose `rust-version` is below 1.77.
        let oldest = world.env.cargo("CARGO_PKG_RUST_VERSION").unwrap_or_default();
        let is_old = oldest.split('.').nth(1).is_some_and(|minor| minor.parse().unwrap_or(0) < 77);
        for line in opening(&text) {
            let line = line.to_owned();
            world.console.say(if is_old { Line::Warning(line) } else { Line::Error(line) });
        }
    }
    world.console.say(Line::ExitMessage(text));
    if is_left_to_rustc { 0 } else { 1 }
}

/// The first paragraph of an error's text. It has the compiler's errors, without the warnings and
/// the command that follow.
fn opening(text: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    for line in text.lines() {
        if line.is_empty() || lines.len() == MOST_LINES {
            break;
        }
        lines.push(line);
    }
    lines
}

/// Writes a compile error into the bindings, if rustc is certain to fail afterwards. Returns
/// whether it did.
fn leave_to_rustc(text: &str, name: &str, built: &[String], world: &World) -> bool {
    let Ok(roots) = Roots::new(&world.env) else { return false };
    let Inclusions { names, may_go_unread } = Inclusions::of(&roots.of_crate.join("src"));
    // With `links`, the scripts of dependent crates would run next, and fail for lack of the
    // metadata that this script had yet to print.
    let has_links = world.env.cargo("CARGO_MANIFEST_LINKS").is_some();
    let is_included = names.iter().any(|included| included == name);
    let rustc_will_fail = is_included && !has_links && !may_skip_its_library(&roots);
    if !rustc_will_fail && world.env.unwatched(FOR_EDITOR_VARIABLE).is_none() {
        return false;
    }
    if BuildFolder::new(&roots.out_dir, name).write_failure(text).is_err() {
        return false;
    }
    for later in &names {
        if later != name && !built.contains(later) {
            let why = format!("`{later}` was not built, since `{name}` did not compile");
            if BuildFolder::new(&roots.out_dir, later).write_failure(&why).is_err() {
                return false;
            }
        }
    }
    if may_go_unread {
        world.console.warn(text);
    }
    make_the_crate_fail(text, world);
    true
}

/// Makes rustc and rustdoc fail with a summary of the error, even if they never read the bindings.
fn make_the_crate_fail(text: &str, world: &World) {
    let mut errors = opening(text);
    errors.retain(|line| !line.starts_with(' '));
    let summary = format!("CUDA error, {}", errors.join(" "));
    let mut name = "CUDA error,".to_owned();
    for error in errors {
        name += " ";
        name += &without_colons(error);
    }
    // rustc reads `name:none` as a request to rename the library `name`. It refuses that for a
    // library that no code mentions, and its error prints the name.
    world.console.say(Line::LinkLibrary(format!("dylib={name}:none")));
    // rustdoc links nothing, so it needs another reason to fail. It reads this variable before any
    // code, and its error for an invalid value prints that value.
    world.console.say(Line::SetVariable("RUSTDOC_LOG_COLOR".into(), summary));
}

/// Respells an error such as `k.cu:5: what` for the name of a library, which cannot have a colon. A
/// message that has one within a word, as in `std::min`, is left out and not garbled.
fn without_colons(error: &str) -> String {
    let (place, message) = error.split_once(": ").unwrap_or(("", error));
    // Besides those before the line and the column, a place may have a colon after a drive's letter.
    let file = place.trim_end_matches(|c| matches!(c, ':' | '0'..='9'));
    let numbers = place[file.len()..].replacen(':', " line ", 1).replace(':', " column ");
    let place = file.replace(':', "") + &numbers;
    let message = message.replace(": ", ", ");
    if message.contains(':') {
        return format!("{place}, whose message `cargo build -vv` shows");
    }
    format!("{place}, {message}")
}

/// Whether Cargo might build a program, test or example without the package's library, as it does
/// beside a `cdylib`.
///
/// This only searches the manifest's text. A false match is harmless: the script then reports the
/// error itself.
fn may_skip_its_library(roots: &Roots) -> bool {
    let manifest = std::fs::read_to_string(roots.of_crate.join("Cargo.toml")).unwrap_or_default();
    manifest.contains("crate-type") || manifest.contains("crate_type")
}

/// What a search of the crate's sources for `include_kernels!` found.
struct Inclusions {
    /// The names of the builds that the crate includes.
    names: Vec<String>,
    /// Whether rustc may fail before it reads the bindings, and so never show the error in them.
    may_go_unread: bool,
}

impl Inclusions {
    fn of(sources: &Path) -> Self {
        let library = sources.join("lib.rs");
        // A package's library is compiled, and fails, before the programs beside it.
        let has_both =
            library.exists() && ["main.rs", "bin"].iter().any(|name| sources.join(name).exists());
        let mut found = Self { names: Vec::new(), may_go_unread: false };
        for file in files_below(sources, &["rs"]).unwrap_or_default() {
            let code = std::fs::read_to_string(&file.path).unwrap_or_default();
            found.add_file(&code, has_both && file.path != library);
        }
        found
    }

    fn add_file(&mut self, code: &str, may_be_compiled_later: bool) {
        // The crate may include another generated file, which the script has not written yet.
        self.may_go_unread |= code.contains("OUT_DIR");
        let mut previous = "";
        for line in code.lines() {
            if line.trim_start().starts_with("//") {
                continue;
            }
            if let Some((before, rest)) = line.split_once("include_kernels!") {
                let inside = rest.split([';', '/']).next().unwrap_or(rest);
                if let Some(name) = words(inside).next_back() {
                    self.names.push(name.to_owned());
                }
                let is_conditional =
                    [previous, before, inside].iter().any(|near| near.contains("cfg("));
                self.may_go_unread |= is_conditional || may_be_compiled_later;
            }
            previous = line;
        }
    }
}

#[test]
fn a_summary_never_garbles_a_scope() {
    assert_eq!(without_colons(r"C:\k.cu:5:2: error: no x"), r"C\k.cu line 5 column 2, error, no x");
    assert!(without_colons("k.cu:5: no a::b").starts_with("k.cu line 5, whose message"));
}
