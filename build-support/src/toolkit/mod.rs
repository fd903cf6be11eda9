//! A usable CUDA toolkit: its version, its targets and its parts.

mod dry_run;
mod layout;
#[doc(hidden)]
mod search;

pub(crate) use dry_run::DryRun;
pub use search::{Candidate, candidates, find, managed_folder, nvcc_under};
pub(crate) use search::{others_with, standard_places};

use crate::environment::Environment;
use crate::process::{Command, Finished};
use layout::{Layout, find_tool};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io, time::Duration};
use warpsmith_arch::{ComputeCapability, CudaVersion, Suffix, Target};

const OLDEST: CudaVersion = CudaVersion::new(12, 0);
/// Generous, for a first start from a slow network drive.
pub(crate) const QUERY_LIMIT: Duration = Duration::from_secs(120);

/// A CUDA toolkit that was found and checked.
#[derive(Clone, Debug)]
pub struct Toolkit {
    nvcc: PathBuf,
    version: CudaVersion,
    capabilities: Vec<ComputeCapability>,
    pub(crate) include_dir: PathBuf,
    /// Where nvcc looks for its helpers.
    tool_dirs: Vec<PathBuf>,
    /// Every file whose content decides what the compiler makes.
    pub(crate) parts: Vec<PathBuf>,
}

impl Toolkit {
    /// The compiler.
    pub fn nvcc(&self) -> &Path {
        &self.nvcc
    }

    /// Its release.
    pub fn version(&self) -> CudaVersion {
        self.version
    }

    /// What it can target, lowest first.
    pub fn capabilities(&self) -> &[ComputeCapability] {
        &self.capabilities
    }

    /// The folder of `cuda_runtime.h`.
    pub fn include_dir(&self) -> &Path {
        &self.include_dir
    }

    pub(crate) fn supports(&self, target: Target) -> bool {
        let has_suffix = target.suffix != Suffix::Family || self.version >= CudaVersion::new(12, 9);
        has_suffix && self.capabilities.contains(&target.capability)
    }

    /// For a toolkit with a folder per platform in `targets/`: the first of `wanted` that it has,
    /// or else that of this machine, whose headers are the same.
    pub(crate) fn platform_folder(&self, wanted: &[&str]) -> Option<OsString> {
        let own = self.include_dir.parent()?;
        let all = own.parent().filter(|all| all.ends_with("targets"))?;
        let is_whole = |name: &&&str| all.join(name).join("include/crt/host_config.h").is_file();
        wanted.iter().find(is_whole).map(OsString::from).or(own.file_name().map(OsString::from))
    }

    pub(crate) fn tool(&self, name: &str) -> Option<PathBuf> {
        find_tool(&self.tool_dirs, name)
    }

    /// nvcc, shielded from the variables that the build reads and passes on in checked form.
    pub(crate) fn command(&self) -> Command {
        shielded(&self.nvcc)
    }

    /// Asks an nvcc about itself. The error completes "it cannot be used: ...".
    pub(crate) fn probe(nvcc: &Path, env: &Environment) -> Result<Self, String> {
        let nvcc = past_links(nvcc);
        layout::check_place(&nvcc)?;
        let ask = |args: &[&str]| {
            let asked = query(&nvcc, args, env);
            match asked.map_err(|cause| format!("it does not run ({cause})"))? {
                finished if finished.status.success() => Ok(finished.output),
                failed => Err(format!("`nvcc {}` failed: {}", args[0], failed.output.trim())),
            }
        };
        let version =
            parse_version(&ask(&["--version"])?).ok_or("`--version` does not look like nvcc's")?;
        if version < OLDEST {
            return Err(format!("it is CUDA {version}, and {OLDEST} or later is needed"));
        }
        let capabilities = parse_capabilities(&ask(&["--list-gpu-code"])?);
        if capabilities.is_empty() {
            return Err("`--list-gpu-code` lists no target".into());
        }

        let layout = Layout::of(&nvcc, env)?;
        Ok(Self {
            version,
            capabilities,
            include_dir: layout.include_dir,
            tool_dirs: layout.tool_dirs,
            parts: layout.parts,
            nvcc,
        })
    }
}

#[cfg(test)]
impl Toolkit {
    pub(crate) fn pretend(version: CudaVersion, numbers: &[u32]) -> Self {
        let capabilities = numbers.iter().copied().map(ComputeCapability::from_number).collect();
        Self {
            nvcc: "nvcc".into(),
            version,
            capabilities,
            include_dir: "include".into(),
            tool_dirs: Vec::new(),
            parts: Vec::new(),
        }
    }
}

impl fmt::Display for Toolkit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CUDA {} ({})", self.version, self.nvcc.display())
    }
}

fn shielded(nvcc: &Path) -> Command {
    let command = Command::new(nvcc)
        .unset("NVCC_PREPEND_FLAGS")
        .unset("NVCC_APPEND_FLAGS")
        .unset("NVCC_CCBIN");
    // The host compiler's search list and version check are read in English.
    command.set("LC_ALL", "C")
}

/// Even for a question nvcc needs a temporary folder, whose name it hands to a shell.
fn query(nvcc: &Path, args: &[&str], env: &Environment) -> io::Result<Finished> {
    let command = shielded(nvcc).args(args).set("TMPDIR", ".");
    for folder in env.temporary_folders() {
        let finished = command.clone().inside(&folder).ask(env, QUERY_LIMIT)?;
        if !finished.output.contains("Could not open output file") {
            return Ok(finished);
        }
    }
    command.ask(env, QUERY_LIMIT)
}

/// Called through a link, nvcc does not find its headers. A link to ccache must stay a link.
fn past_links(nvcc: &Path) -> PathBuf {
    let real = fs::canonicalize(nvcc).ok().filter(|real| cfg!(unix) && real.ends_with("nvcc"));
    real.unwrap_or_else(|| nvcc.to_owned())
}

/// Reads the `release 12.9,` that nvcc prints, and that heads every PTX file.
pub(crate) fn parse_version(banner: &str) -> Option<CudaVersion> {
    let (_, rest) = banner.split_once(", release ")?;
    let mut numbers = rest.split(|c: char| !c.is_ascii_digit()).map(str::parse);
    Some(CudaVersion::new(numbers.next()?.ok()?, numbers.next()?.ok()?))
}

pub(crate) fn parse_capabilities(listing: &str) -> Vec<ComputeCapability> {
    let codes = listing.split_whitespace().filter(|code| code.starts_with("sm_"));
    let mut capabilities: Vec<_> = codes.filter_map(|code| code.parse().ok()).collect();
    capabilities.sort();
    capabilities.dedup();
    capabilities
}
