//! A usable CUDA toolkit: its version, its targets and its parts.

mod dry_run;
#[doc(hidden)]
mod search;

pub(crate) use dry_run::DryRun;
pub use search::{Candidate, candidates, find, managed_folder, nvcc_under};
pub(crate) use search::{others_with, standard_places};

use crate::environment::Environment;
use crate::process::Command;
use std::path::{Path, PathBuf};
use std::{fmt, fs, time::Duration};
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
    include_dir: PathBuf,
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
        let ask = |args: &[&str]| {
            let asked = shielded(&nvcc).args(args).ask(env, QUERY_LIMIT);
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

        // Only nvcc knows where its parts are, since it may be a wrapper script. It says so
        // before it needs a host compiler, so a failure here still gives the layout.
        let dry_run =
            shielded(&nvcc).args(["--dryrun", "-cubin", "layout.ptx"]).ask(env, QUERY_LIMIT);
        let layout = DryRun::parse(&dry_run.map(|finished| finished.output).unwrap_or_default());
        let here = layout.folder("_HERE_").unwrap_or_else(|| nvcc.with_file_name(""));
        let mut tool_dirs: Vec<PathBuf> = layout.folder("CICC_PATH").into_iter().collect();
        tool_dirs.extend([here.clone(), here.join("../nvvm/bin")]);
        tool_dirs.extend(
            layout.search_path().into_iter().filter(|folder| !env.folders("PATH").contains(folder)),
        );
        // A distribution's nvcc keeps some of its helpers in /usr/bin.
        tool_dirs.push(env.system_path("/usr/bin"));

        let lacks = |part: &str| format!("it is a partial install, without {part}");
        let mut parts = vec![nvcc.clone()];
        for tool in ["cicc", "ptxas", "fatbinary"] {
            parts.push(find_tool(&tool_dirs, tool).ok_or_else(|| lacks(tool))?);
        }
        let libdevice =
            layout.folder("NVVMIR_LIBRARY_DIR").unwrap_or_else(|| here.join("../nvvm/libdevice"));
        parts.push(
            Some(libdevice.join("libdevice.10.bc"))
                .filter(|file| file.is_file())
                .ok_or_else(|| lacks("libdevice"))?,
        );
        parts.extend(
            ["nvcc", "cudafe++", "nvlink"].iter().filter_map(|tool| find_tool(&tool_dirs, tool)),
        );
        parts.extend(Some(here.join("nvcc.profile")).filter(|file| file.is_file()));

        let mut include_dirs = layout.include_dirs();
        include_dirs.extend([here.join("../include"), env.system_path("/usr/include")]);
        let holder_of = |header: &str| {
            let holder = include_dirs.iter().find(|folder| folder.join(header).is_file());
            holder.ok_or_else(|| lacks(&format!("the header {header}")))
        };
        holder_of("crt/host_config.h")?;
        let include_dir = holder_of("cuda_runtime.h")?;
        let include_dir = fs::canonicalize(include_dir)
            .ok()
            .filter(|_| cfg!(unix))
            .unwrap_or(include_dir.clone());
        Ok(Self { nvcc, version, capabilities, include_dir, tool_dirs, parts })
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

/// Called through a link, nvcc does not find its headers. A link to ccache must stay a link.
fn past_links(nvcc: &Path) -> PathBuf {
    let real = fs::canonicalize(nvcc).ok().filter(|real| cfg!(unix) && real.ends_with("nvcc"));
    real.unwrap_or_else(|| nvcc.to_owned())
}

fn find_tool(folders: &[PathBuf], name: &str) -> Option<PathBuf> {
    let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    folders.iter().map(|folder| folder.join(&file)).find(|path| path.is_file())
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
