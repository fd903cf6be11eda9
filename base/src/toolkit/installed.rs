//! [`Toolkit`], which describes an installed and usable CUDA toolkit.

use super::layout::{self, Layout, find_tool};
use super::platform::Platform;
use super::query::{self, parse_capabilities};
use super::supplied;
use crate::world::environment::Environment;
use crate::world::process::Command;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fmt, fs};
use warpsmith_arch::{ComputeCapability, CudaVersion, Suffix, Target};
use warpsmith_code::ptx::parse_version;

const OLDEST: CudaVersion = CudaVersion::new(12, 0);

/// A CUDA toolkit that has been found and checked.
///
/// [`Build::toolkit`](struct.Build.html#method.toolkit) returns the one that a build would use. It
/// prints as its version and the path of its nvcc.
#[derive(Clone, Debug)]
pub struct Toolkit {
    nvcc: PathBuf,
    version: CudaVersion,
    capabilities: Vec<ComputeCapability>,
    pub(crate) include_dir: PathBuf,
    /// The folder that has the compiler's own headers in `crt/`. It is usually `include_dir`.
    #[doc(hidden)]
    pub crt_dir: PathBuf,
    /// Those of these two folders that nvcc finds only through the environment, as with Nix.
    supplied_includes: Vec<PathBuf>,
    /// The folders that the environment names for the host's linker.
    supplied_libraries: Vec<PathBuf>,
    /// The folders in which nvcc finds its tools, such as cicc and ptxas.
    tool_dirs: Vec<PathBuf>,
    /// The toolkit's programs and data files whose content decides what the compiler makes.
    #[doc(hidden)]
    pub parts: Vec<PathBuf>,
}

impl Toolkit {
    /// Returns the path of the toolkit's nvcc.
    pub fn nvcc(&self) -> &Path {
        &self.nvcc
    }

    /// Returns the toolkit's CUDA version, such as 13.0.
    pub fn version(&self) -> CudaVersion {
        self.version
    }

    /// Returns the compute capabilities that the toolkit can compile for, lowest first.
    pub fn capabilities(&self) -> &[ComputeCapability] {
        &self.capabilities
    }

    /// Returns the folder of the toolkit's headers, which contains `cuda_runtime.h`.
    pub fn include_dir(&self) -> &Path {
        &self.include_dir
    }

    /// Whether the toolkit can compile for `target`. Targets such as 100f need CUDA 12.9.
    pub(crate) fn supports(&self, target: Target) -> bool {
        let knows_suffix =
            target.suffix != Suffix::Family || self.version >= CudaVersion::new(12, 9);
        knows_suffix && self.capabilities.contains(&target.capability)
    }

    /// Chooses a folder in the toolkit's `targets/`, which has one for each host platform.
    ///
    /// It is the first of `wanted` that is installed, or else this machine's own, which has the
    /// same headers. Returns `None` if the toolkit has no `targets/`.
    pub(crate) fn platform_folder(&self, wanted: &[&str]) -> Option<OsString> {
        let own = self.include_dir.parent()?;
        let all = own.parent().filter(|all| all.ends_with("targets"))?;
        for name in wanted {
            if all.join(name).join("include/crt/host_config.h").is_file() {
                return Some(name.into());
            }
        }
        own.file_name().map(OsString::from)
    }

    /// Whether a path lies among the toolkit's own headers.
    #[doc(hidden)]
    pub fn has_header(&self, path: &Path) -> bool {
        path.starts_with(&self.include_dir) || path.starts_with(&self.crt_dir)
    }

    /// Finds the folder that holds the toolkit's library `file` for a platform.
    #[doc(hidden)]
    pub fn library_folder(&self, platform: &Platform, file: &str) -> Option<PathBuf> {
        self.library_folders(platform).into_iter().find(|folder| folder.join(file).is_file())
    }

    /// The folders in which the toolkit may keep its libraries for a platform. They cover the
    /// layouts of NVIDIA's installer, distributions, conda, pip and Nix.
    pub(crate) fn library_folders(&self, platform: &Platform) -> Vec<PathBuf> {
        let Some(root) = self.include_dir.parent() else { return Vec::new() };
        let (multiarch, targets): (_, &[&str]) = if platform.is_aarch64 {
            ("lib/aarch64-linux-gnu", &["sbsa-linux", "aarch64-linux"])
        } else {
            ("lib/x86_64-linux-gnu", &["x86_64-linux"])
        };
        let mut folders = Vec::new();
        for target in targets {
            folders.push(root.with_file_name(target).join("lib"));
            folders.push(root.join("targets").join(target).join("lib"));
        }
        folders.push(root.join(multiarch));
        // These folders hold libraries for the machine that runs the build.
        if !platform.is_cross {
            for folder in ["lib64", "lib", "lib/x64"] {
                folders.push(root.join(folder));
            }
            folders.extend_from_slice(&self.supplied_libraries);
        }
        folders
    }

    /// Finds one of the toolkit's programs, such as `"ptxas"`.
    #[doc(hidden)]
    pub fn tool(&self, name: &str) -> Option<PathBuf> {
        find_tool(&self.tool_dirs, name)
    }

    /// Starts an nvcc command, without a choice of host compiler.
    #[doc(hidden)]
    pub fn command(&self) -> Command {
        let mut command = query::nvcc_command(&self.nvcc);
        // The build's own sources need these headers too, and get none of the user's folders.
        for folder in &self.supplied_includes {
            command = command.arg("-I").arg(folder);
        }
        command
    }

    /// Asks an nvcc about itself, and checks that its toolkit is complete. The error is a clause
    /// that says why the toolkit cannot be used.
    pub(crate) fn examine(nvcc: &Path, env: &Environment) -> Result<Self, String> {
        let nvcc = follow_links(nvcc);
        layout::check_path(&nvcc)?;
        let ask = |args: &[&str]| {
            let asked = query::ask(&nvcc, args, env);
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
        // A whole toolkit has its own libraries. Reading the linker's variables for it would rerun
        // the script whenever one of them changes.
        let is_split = !layout.supplied_includes.is_empty();
        Ok(Self {
            version,
            capabilities,
            include_dir: layout.include_dir,
            crt_dir: layout.crt_dir,
            supplied_libraries: if is_split { supplied::library_folders(env) } else { Vec::new() },
            supplied_includes: layout.supplied_includes,
            tool_dirs: layout.tool_dirs,
            parts: layout.parts,
            nvcc,
        })
    }
}

#[cfg(test)]
impl Toolkit {
    /// Makes up a toolkit that has these capabilities and no files.
    pub(crate) fn pretend(version: CudaVersion, numbers: &[u32]) -> Self {
        let capabilities = numbers.iter().copied().map(ComputeCapability::from_number).collect();
        Self {
            nvcc: "nvcc".into(),
            version,
            capabilities,
            include_dir: "include".into(),
            crt_dir: "include".into(),
            supplied_includes: Vec::new(),
            supplied_libraries: Vec::new(),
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

/// Resolves links to nvcc, which does not find its headers when it is called through one. A link to
/// another program stays, since ccache needs the link's name to know what to run.
fn follow_links(nvcc: &Path) -> PathBuf {
    match fs::canonicalize(nvcc) {
        Ok(real) if cfg!(unix) && real.ends_with("nvcc") => real,
        _ => nvcc.to_owned(),
    }
}
