//! The error type of the whole crate.

use std::path::Path;
use std::{fmt, io};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The reason why a build failed.
///
/// Its text gives the cause and a remedy, for the person who builds the crate. A script that
/// handles some failures itself can tell them apart by [`kind`](Self::kind).
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No CUDA toolkit was found, and no environment variable names one.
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
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    #[doc(hidden)]
    pub fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    /// Returns a function for `map_err` that makes the error "cannot `action` `path`: cause".
    #[doc(hidden)]
    pub fn io(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| {
            let remedy = match cause.kind() {
                io::ErrorKind::StorageFull => "; free some space and build again",
                io::ErrorKind::PermissionDenied => "; check its owner and permissions",
                _ => "",
            };
            Self::new(ErrorKind::Io, format!("cannot {action} {}: {cause}{remedy}", path.display()))
        }
    }

    /// Appends a line that starts with `help:`.
    #[doc(hidden)]
    pub fn help(mut self, help: impl fmt::Display) -> Self {
        self.message = format!("{}\nhelp: {help}", self.message);
        self
    }

    /// Returns the broad cause of the error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Writes the same text as `Display`, since `Debug` is what a `main` that returns an error prints.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
