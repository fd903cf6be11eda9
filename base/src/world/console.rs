//! The only module that prints. Instructions for Cargo go to stdout, and progress goes to stderr.

use crate::util::memo::lock;
use std::collections::BTreeSet;
use std::io::Write;
use std::sync::Mutex;

/// One item of a build's output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Line {
    /// A warning, which Cargo shows for local crates and hides for those that it fetched.
    Warning(String),
    /// One line of an error. It fails the build, and Cargo shows it above its own report.
    Error(String),
    /// The full text of the error with which the script exits.
    ExitMessage(String),
    /// A progress message, which `cargo build -vv` shows.
    Progress(String),
    /// A file or folder whose change reruns the script.
    WatchPath(String),
    /// A variable whose change reruns the script.
    WatchVariable(String),
    /// The name and value of an environment variable that rustc gets when it compiles the crate.
    SetVariable(String, String),
    /// A folder for the linker to search.
    LinkSearch(String),
    /// A library to link, as rustc's `-l` takes it.
    LinkLibrary(String),
}

/// Where a build's output goes.
pub enum Console {
    /// The output is printed for Cargo.
    Cargo,
    /// The output is kept in memory, for the command line and the tests.
    Captured(Mutex<Vec<Line>>),
}

/// The warnings that were printed. All builds of a script share this, so each appears once.
static WARNED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

impl Console {
    pub fn warn(&self, text: impl Into<String>) {
        self.say(Line::Warning(text.into()));
    }

    /// Returns the lines that were captured since the last call.
    pub fn take_lines(&self) -> Vec<Line> {
        match self {
            Self::Cargo => Vec::new(),
            Self::Captured(lines) => std::mem::take(&mut lock(lines)),
        }
    }

    /// Prints or captures a line. A warning that repeats an earlier one is dropped.
    pub fn say(&self, line: Line) {
        if let Self::Captured(lines) = self {
            let mut lines = lock(lines);
            if !(matches!(line, Line::Warning(_)) && lines.contains(&line)) {
                lines.push(line);
            }
            return;
        }
        match line {
            Line::Warning(text) if lock(&WARNED).insert(text.clone()) => {
                for line in text.split(['\n', '\r']).filter(|line| !line.is_empty()) {
                    tell_cargo("warning", line);
                }
            }
            Line::Warning(_) => {}
            // `error` exists only as `cargo::error`, so it gets a second colon.
            Line::Error(text) => tell_cargo(":error", &text),
            Line::ExitMessage(text) => drop(writeln!(std::io::stderr(), "\nerror: {text}\n")),
            Line::Progress(text) => drop(writeln!(std::io::stderr(), "warpsmith: {text}")),
            Line::WatchPath(path) => tell_cargo("rerun-if-changed", &path),
            Line::WatchVariable(name) => tell_cargo("rerun-if-env-changed", &name),
            Line::SetVariable(name, value) => tell_cargo("rustc-env", &format!("{name}={value}")),
            Line::LinkSearch(folder) => {
                tell_cargo("rustc-link-search", &format!("native={folder}"))
            }
            Line::LinkLibrary(library) => tell_cargo("rustc-link-lib", &library),
        }
    }
}

fn tell_cargo(instruction: &str, value: &str) {
    // The prefix has one colon, since Cargo refuses `cargo::` from a crate whose `rust-version` is
    // below 1.77. See
    // https://doc.rust-lang.org/cargo/reference/build-scripts.html#outputs-of-the-build-script.
    // Line breaks are removed, since they would start another instruction.
    let _ = writeln!(std::io::stdout(), "cargo:{instruction}={}", value.replace('\n', " "));
}

/// Declares `cfg(name)` for the crate being built, and turns it on if `enabled`.
///
/// ```no_run
/// # fn main() -> Result<(), warpsmith_build::Error> {
/// let targets = warpsmith_build::Build::new().targets()?;
/// warpsmith_build::cfg("bf16_everywhere", targets.all_at_least(80));
/// # Ok(()) }
/// ```
pub fn cfg(name: &str, enabled: bool) {
    tell_cargo("rustc-check-cfg", &format!("cfg({name})"));
    if enabled {
        tell_cargo("rustc-cfg", name);
    }
}
