//! Runs nvcc to ask about its version, targets and folders.

use crate::world::environment::Environment;
use crate::world::process::{Command, Finished};
use std::io;
use std::path::Path;
use std::time::Duration;
use warpsmith_arch::ComputeCapability;
use warpsmith_util::lists::sorted;

/// How long nvcc may take to answer. The limit allows for a first start from a slow network drive.
pub(crate) const QUERY_LIMIT: Duration = Duration::from_secs(120);

/// Starts an nvcc command that does not see the variables with extra flags. The build reads those
/// itself, and passes them on after checking them.
pub(super) fn nvcc_command(nvcc: &Path) -> Command {
    let command = Command::new(nvcc)
        .unset("NVCC_PREPEND_FLAGS")
        .unset("NVCC_APPEND_FLAGS")
        .unset("NVCC_CCBIN");
    // The build parses the host compiler's search list and version check, so those must be in
    // English.
    command.set("LC_ALL", "C")
}

/// Runs nvcc with `args`.
///
/// Even for a query, nvcc needs a temporary folder, whose path it hands to a shell. So it runs
/// inside such a folder with `TMPDIR=.`, and inside the next one if it cannot write there.
pub(super) fn ask(nvcc: &Path, args: &[&str], env: &Environment) -> io::Result<Finished> {
    let command = nvcc_command(nvcc).args(args).set("TMPDIR", ".");
    for folder in env.temporary_folders() {
        let finished = command.clone().inside(&folder).ask(env, QUERY_LIMIT)?;
        if !finished.output.contains("Could not open output file") {
            return Ok(finished);
        }
    }
    command.ask(env, QUERY_LIMIT)
}

/// Parses the output of `nvcc --list-gpu-code`, and returns the capabilities lowest first.
pub fn parse_capabilities(listing: &str) -> Vec<ComputeCapability> {
    let codes = listing.split_whitespace().filter(|code| code.starts_with("sm_"));
    sorted(codes.filter_map(|code| code.parse().ok()))
}
