//! Why a launch stopped before its end.

use std::env;
use std::path::Path;

/// The command sets this to the root of the user's workspace.
const ROOT_VARIABLE: &str = "WARPSMITH_EMULATOR_ROOT";

/// A source file's path as rustc's messages would show it, which is from the workspace's root.
pub fn shown_path(path: &Path) -> String {
    let root = env::var_os(ROOT_VARIABLE).unwrap_or_default();
    path.strip_prefix(root).unwrap_or(path).display().to_string()
}

/// What went wrong, with the words that the user reads.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub kind: Kind,
    /// Such as `data race on shared memory`. The driver adds the kernel and the Rust launch.
    pub title: String,
    /// One line for each thread or place that is involved.
    pub details: Vec<String>,
    pub help: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An access outside every allocation or variable, or to freed memory.
    OutOfBounds,
    Misaligned,
    /// A value that nothing wrote had an effect.
    Unwritten,
    Race,
    /// Threads disagree on a barrier or on a warp's mask.
    Disagreement,
    Deadlock,
    /// The kernel used up its steps.
    Endless,
    /// An operand has a value for which PTX gives the instruction no meaning.
    Undefined,
    /// The emulator lacks an instruction, or the launch is past one of its limits.
    Unsupported,
    /// The kernel ran `trap`.
    Trap,
    /// A device's `assert` failed.
    Assertion,
}

impl Kind {
    /// Whether the kernel asked to stop. A program may expect that and handle the driver's error,
    /// so it does not fail the command.
    pub fn is_deliberate(self) -> bool {
        matches!(self, Self::Trap | Self::Assertion)
    }
}

impl Finding {
    pub fn new(kind: Kind, title: impl Into<String>) -> Self {
        Self { kind, title: title.into(), details: Vec::new(), help: None }
    }

    pub fn detail(mut self, line: impl Into<String>) -> Self {
        self.details.push(line.into());
        self
    }

    pub fn help(mut self, remedy: impl Into<String>) -> Self {
        self.help = Some(remedy.into());
        self
    }
}
