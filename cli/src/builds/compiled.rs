//! What compiling left behind.

use tempfile::TempDir;
use warpsmith_build::internal::BuildFolder;
use warpsmith_build::internal::metadata::Metadata;

pub struct Checked {
    pub builds: Vec<Compiled>,
    /// A launch that does not compile is when the figures are needed most, so a failed check
    /// still gives those that it has.
    pub succeeded: bool,
    /// Holds the folder of a build that no crate owns.
    pub _scratch: Option<TempDir>,
}

/// The result of one `compile(name)`.
pub struct Compiled {
    /// `package/name` for a build script's, and `files` for those of the command line.
    pub name: String,
    pub metadata: Metadata,
    pub folder: BuildFolder,
}
