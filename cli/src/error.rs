//! Why a command could not do its work.

use std::{fmt, io, path::Path};

pub type Result<T> = std::result::Result<T, Error>;

/// A cause, and after it any remedies, each on a line that starts with `help: `.
pub struct Error(String);

impl Error {
    pub fn new(cause: impl Into<String>) -> Self {
        Self(cause.into())
    }

    /// For `map_err`: "cannot `action` `path`: cause".
    pub fn io(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| {
            let error = Self(format!("cannot {action} {}: {cause}", path.display()));
            match cause.kind() {
                io::ErrorKind::StorageFull => error.help("free some space and try again"),
                io::ErrorKind::PermissionDenied => error.help("check its owner and permissions"),
                _ => error,
            }
        }
    }

    pub fn help(self, remedy: impl fmt::Display) -> Self {
        Self(format!("{}\nhelp: {remedy}", self.0))
    }
}

impl From<warpsmith_build::Error> for Error {
    fn from(error: warpsmith_build::Error) -> Self {
        Self(error.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The same text as `Display`, since that is what `?` in `main` prints.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
