//! The one place that prints: `cargo:` lines on stdout, and progress on stderr.

use crate::util::memo::lock;
use std::collections::BTreeSet;
use std::io::Write;
use std::sync::Mutex;

/// Something that a build says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Line {
    /// Shown to whoever builds the crate from its folder.
    Warning(String),
    /// One line that fails the build, and is shown above Cargo's own report.
    Error(String),
    /// The whole error with which the script ends.
    Farewell(String),
    /// Shown by `cargo build -vv`.
    Progress(String),
    /// A file or folder whose change reruns the script.
    WatchPath(String),
    /// A variable whose change reruns the script.
    WatchVariable(String),
    /// A variable for the crate's compilation, and its value.
    SetVariable(String, String),
    /// A folder for the linker to search.
    LinkSearch(String),
    /// A library to link, as rustc's `-l` takes it.
    LinkLibrary(String),
}

pub(crate) enum Console {
    Cargo,
    Captured(Mutex<Vec<Line>>),
}

/// Shared by all builds of a script, so that each warning appears once.
static WARNED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

impl Console {
    pub fn warn(&self, text: impl Into<String>) {
        self.say(Line::Warning(text.into()));
    }

    /// What a captured console was told since the last call.
    pub fn take_lines(&self) -> Vec<Line> {
        match self {
            Self::Cargo => Vec::new(),
            Self::Captured(lines) => std::mem::take(&mut lock(lines)),
        }
    }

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
            // Only the form with two colons has this instruction.
            Line::Error(text) => tell_cargo(":error", &text),
            Line::Farewell(text) => drop(writeln!(std::io::stderr(), "\nerror: {text}\n")),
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
    // A line break would let the value start an instruction of its own.
    // One colon, since Cargo refuses two from a crate whose `rust-version` is below 1.77.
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
