//! Searches the machine for CUDA toolkits, and chooses the first usable one.

use super::installed::Toolkit;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::paths::tidy;
use crate::world::World;
use crate::world::environment::{Environment, find_programs};
use crate::world::files::entries;
use crate::world::process::Command;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;
use warpsmith_util::lists::sort;

const NVCC: &str = if cfg!(windows) { "nvcc.exe" } else { "nvcc" };
/// The variables that name the folder of the active conda or Python environment.
const ENVIRONMENT_VARIABLES: [&str; 2] = ["CONDA_PREFIX", "VIRTUAL_ENV"];
const INSTALL_HELP: &str = "install one without root by `cargo warpsmith toolkit install`, or by \
    `pip install 'cuda-toolkit[nvcc,cudart,cccl,crt,nvvm]'`; or set CUDA_HOME to one that you have";

/// A place where a toolkit may be.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// The variable or folder that was searched, in words for a message.
    pub place: String,
    /// The nvcc that was found there, if any.
    pub nvcc: Option<PathBuf>,
    /// Whether a variable such as `NVCC` names this place. If its toolkit is unusable, the search
    /// then fails instead of going on.
    pub explicit: bool,
}

impl Candidate {
    /// Looks for nvcc in a folder, which may have the layout of NVIDIA's installer, conda or pip.
    pub fn in_folder(root: &Path) -> Self {
        Self { place: root.display().to_string(), nvcc: nvcc_under(root), explicit: false }
    }

    /// Runs the candidate's nvcc, and returns its toolkit.
    ///
    /// # Errors
    ///
    /// Returns a clause that says why the toolkit cannot be used.
    pub fn examine(&self, env: &Environment) -> std::result::Result<Toolkit, String> {
        Toolkit::examine(self.nvcc.as_deref().ok_or("there is no nvcc")?, env)
    }
}

/// Yields every place where a toolkit may be, in order of precedence. Later places are searched
/// only when the iterator gets to them, since one of them takes a run of Python.
pub fn candidates(env: &Environment) -> impl Iterator<Item = Candidate> {
    let stages: [fn(&Environment) -> Vec<Candidate>; 6] =
        [named, on_path, in_environments, of_python, in_system, managed];
    stages.into_iter().flat_map(move |stage| stage(env))
}

/// Returns the first usable toolkit, and warns about any broken ones before it.
pub fn find(world: &World) -> Result<Toolkit> {
    let mut tried = String::new();
    let mut passed_over = Vec::new();
    for candidate in candidates(&world.env) {
        let why = match candidate.examine(&world.env) {
            Ok(toolkit) => {
                for unusable in passed_over {
                    world.console.warn(format!("using {toolkit}, since {unusable}"));
                }
                return Ok(toolkit);
            }
            Err(why) => why,
        };
        let Candidate { place, nvcc, explicit } = candidate;
        if explicit {
            let remedy = suggest_another(&world.env, &|_| true).unwrap_or(INSTALL_HELP.into());
            let message = format!("{place} names no usable CUDA toolkit: {why}");
            return Err(Error::new(ErrorKind::Toolkit, message)
                .help("correct or unset that variable")
                .help(remedy));
        }
        let _ = write!(tried, "\n  {place}");
        if let Some(nvcc) = nvcc {
            let unusable = format!("{} cannot be used: {why}", nvcc.display());
            let _ = write!(tried, " ({unusable})");
            passed_over.push(unusable);
        }
    }
    let message = format!(
        "no CUDA toolkit was found. NVCC, CUDA_HOME, CUDA_PATH and CUDA_ROOT are unset; also tried:{tried}"
    );
    Err(Error::new(ErrorKind::NoToolkit, message).help(INSTALL_HELP))
}

/// Returns advice to use the first installed toolkit that `suits`, if there is one.
pub(crate) fn suggest_another(
    env: &Environment,
    suits: &dyn Fn(&Toolkit) -> bool,
) -> Option<String> {
    for candidate in candidates(env) {
        if let Ok(other) = candidate.examine(env)
            && suits(&other)
        {
            let (version, nvcc) = (other.version(), other.nvcc().display());
            return Some(format!(
                "CUDA {version} is installed too, and would work: set NVCC={nvcc}"
            ));
        }
    }
    None
}

/// Finds nvcc below `root`, in the layout of NVIDIA's installer, conda or pip.
fn nvcc_under(root: &Path) -> Option<PathBuf> {
    let mut folders = vec![root.join("bin"), root.join("Library/bin")];
    for wheel in newest_first(&root.join("nvidia"), "cu") {
        folders.push(wheel.join("bin"));
    }
    for folder in folders {
        let nvcc = folder.join(NVCC);
        if nvcc.is_file() {
            return Some(nvcc);
        }
    }
    None
}

/// The folder into which `cargo warpsmith toolkit install` puts toolkits, each as `cuda-VERSION`.
pub fn managed_folder(env: &Environment) -> Option<PathBuf> {
    Some(env.data_home()?.join("toolkits"))
}

/// The paths that would appear if a toolkit were installed in one of the usual ways.
pub(crate) fn standard_places(env: &Environment) -> Vec<PathBuf> {
    let mut places = Vec::new();
    for folder in env.folders("PATH") {
        places.push(folder.join(NVCC));
    }
    for root in system_roots(env) {
        places.push(root.join("bin").join(NVCC));
    }
    for variable in ENVIRONMENT_VARIABLES {
        let Some(prefix) = env.setting(variable).map(Path::new) else { continue };
        places.push(prefix.join("bin").join(NVCC));
        for site in site_packages(prefix) {
            places.push(site.join("nvidia/cu13/bin").join(NVCC));
        }
    }
    places.extend(managed_folder(env));
    places
}

/// The toolkits that the user names in variables.
fn named(env: &Environment) -> Vec<Candidate> {
    let mut found = Vec::new();
    for variable in ["NVCC", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"] {
        let Some(value) = env.setting(variable) else { continue };
        let path = match value.to_str() {
            // cmd.exe keeps the quotes of `set CUDA_PATH="..."`.
            Some(text) => Path::new(text.trim().trim_matches('"')),
            None => Path::new(value),
        };
        let nvcc = match env.which(path) {
            Some(program) if variable == "NVCC" => Some(tidy(&program)),
            _ => nvcc_of_prefix(&tidy(&env.working_folder().join(path))),
        };
        found.push(Candidate {
            place: format!("{variable}={}", path.display()),
            nvcc,
            explicit: true,
        });
    }
    found
}

fn on_path(env: &Environment) -> Vec<Candidate> {
    let candidate = |nvcc| Candidate { place: "PATH".into(), nvcc, explicit: false };
    let mut found = Vec::new();
    for nvcc in find_programs("nvcc".as_ref(), env.unwatched("PATH"), &env.working_folder()) {
        found.push(candidate(Some(nvcc)));
    }
    if found.is_empty() { vec![candidate(None)] } else { found }
}

/// The folders into which pip may install packages in the environment at `prefix`.
fn site_packages(prefix: &Path) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for python in newest_first(&prefix.join("lib"), "python") {
        folders.push(python.join("site-packages"));
    }
    folders.push(prefix.join("Lib").join("site-packages"));
    folders
}

/// Finds nvcc in a toolkit's own folder, or in a conda or Python environment.
fn nvcc_of_prefix(prefix: &Path) -> Option<PathBuf> {
    nvcc_under(prefix).or_else(|| site_packages(prefix).iter().find_map(|site| nvcc_under(site)))
}

/// The toolkits in the active conda and Python environments.
fn in_environments(env: &Environment) -> Vec<Candidate> {
    let mut found = Vec::new();
    for variable in ENVIRONMENT_VARIABLES {
        let Some(prefix) = env.setting(variable).map(Path::new) else { continue };
        let place = format!("{variable}={}", prefix.display());
        found.push(Candidate { place, nvcc: nvcc_of_prefix(prefix), explicit: false });
    }
    found
}

/// The toolkit among the packages of the Python on `PATH`.
fn of_python(env: &Environment) -> Vec<Candidate> {
    let Some(python) = env.which("python3").or_else(|| env.which("python")) else {
        return Vec::new();
    };
    let query = Command::new(&python).args(["-c", "import sys; print(*sys.path, sep='\\n')"]);
    let folders =
        query.ask(env, Duration::from_secs(10)).map(|finished| finished.output).unwrap_or_default();
    let nvcc =
        folders.lines().map(Path::new).filter(|folder| folder.is_absolute()).find_map(nvcc_under);
    vec![Candidate {
        place: format!("the packages of {}", python.display()),
        nvcc,
        explicit: false,
    }]
}

/// The folders into which NVIDIA's installers and distributions put toolkits.
fn system_roots(env: &Environment) -> Vec<PathBuf> {
    if cfg!(windows) {
        let programs =
            Path::new(env.unwatched("PROGRAMFILES").unwrap_or(r"C:\Program Files".as_ref()));
        return newest_first(&programs.join(r"NVIDIA GPU Computing Toolkit\CUDA"), "v");
    }
    let mut roots = Vec::new();
    for parent in ["/usr/local", "/opt"] {
        let parent = env.system_path(parent);
        roots.push(parent.join("cuda"));
        roots.extend(newest_first(&parent, "cuda-"));
    }
    roots.push(env.system_path("/usr/lib/cuda"));
    roots.push(env.system_path("/usr/lib/nvidia-cuda-toolkit"));
    roots
}

fn in_system(env: &Environment) -> Vec<Candidate> {
    in_folders(&system_roots(env))
}

/// The toolkits that `cargo warpsmith toolkit install` has installed.
fn managed(env: &Environment) -> Vec<Candidate> {
    let Some(folder) = managed_folder(env) else { return Vec::new() };
    let mut roots = newest_first(&folder, "cuda-");
    // The error about a missing toolkit should list this place too.
    if roots.is_empty() {
        roots.push(folder);
    }
    in_folders(&roots)
}

fn in_folders(roots: &[PathBuf]) -> Vec<Candidate> {
    roots.iter().map(|root| Candidate::in_folder(root)).collect()
}

/// The entries of `parent` whose names are `prefix` and a version, highest version first.
fn newest_first(parent: &Path, prefix: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in entries(parent) {
        let name = entry.file_name();
        let Some(version) = name.to_str().and_then(|name| name.strip_prefix(prefix)) else {
            continue;
        };
        let version: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
        if !version.is_empty() {
            found.push((version, entry.path()));
        }
    }
    sort(&mut found, &|a, b| b.cmp(a));
    let mut paths = Vec::new();
    for (_, path) in found {
        paths.push(path);
    }
    paths
}
