//! The error of a build.

use std::{fmt, io, path::Path};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a build failed. Its text gives the cause and the remedy.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No CUDA toolkit was found, and no variable names one.
    NoToolkit,
    /// The toolkit or the host compiler cannot be used.
    Toolkit,
    /// A setting or an input file is wrong.
    Input,
    /// The compiler refused the code.
    Compile,
    /// A file could not be read or written.
    Io,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub(crate) fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    /// For `map_err`: "cannot `action` `path`: cause".
    pub(crate) fn io(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| {
            let remedy = match cause.kind() {
                io::ErrorKind::StorageFull => "; free some space and build again",
                io::ErrorKind::PermissionDenied => "; check its owner and permissions",
                _ => "",
            };
            Self::new(ErrorKind::Io, format!("cannot {action} {}: {cause}{remedy}", path.display()))
        }
    }

    pub(crate) fn help(mut self, help: impl fmt::Display) -> Self {
        self.message = format!("{}\nhelp: {help}", self.message);
        self
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// The same text as `Display`, since that is what `?` in `main` prints.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
