//! Predicts which CUDA version cudarc's build script will pick, and warns if cudarc does not know
//! that version or warpsmith cannot use it.

use super::banner::version_banner;
use super::finding::Finding;
use crate::cudarc::{CUDARC, VARIABLE, known};
use std::ffi::OsStr;
use std::path::Path;
use warpsmith_arch::CudaVersion;
use warpsmith_build::internal::Environment;
use warpsmith_code::ptx::parse_version;

/// The oldest version of cudarc's API with which warpsmith compiles.
const OLDEST: CudaVersion = CudaVersion::new(12, 0);

/// A version as the variable spells it, such as `12080` for 12.8.
fn spelled(version: CudaVersion) -> String {
    format!("{}0{}0", version.major, version.minor)
}

/// Advises the newest version that cudarc knows and that is no newer than the toolkit. That keeps
/// the toolkit's major version, which cudarc uses to find libraries such as cuBLAS.
fn remedy(toolkit: CudaVersion) -> String {
    let nearest = known().filter(|version| (OLDEST..=toolkit).contains(version)).max();
    format!("set {VARIABLE}={}", spelled(nearest.unwrap_or(OLDEST)))
}

/// Checks cudarc's choice of version. `toolkit` is the release that compiles the kernels.
///
/// A finding is only a warning, because the user's crate may avoid it with a feature or a newer
/// cudarc.
pub fn check(env: &Environment, toolkit: Option<CudaVersion>) -> Option<Finding> {
    // `env` treats an empty variable as unset, but cudarc does not, so the variable is read
    // directly.
    match std::env::var_os(VARIABLE) {
        Some(value) => check_variable(&value, toolkit),
        // cudarc asks the nvcc on PATH, however old it is and whichever one compiles the kernels.
        None => check_nvcc(&env.which("nvcc")?, toolkit),
    }
}

fn check_variable(value: &OsStr, toolkit: Option<CudaVersion>) -> Option<Finding> {
    let Some(version) = known().find(|version| *value == *spelled(*version)) else {
        return Some(
            Finding::warning(format!("{VARIABLE} is {value:?}, on which {CUDARC} panics"))
                .help("unset it, or set it to a version that cudarc knows, such as 12080 for 12.8"),
        );
    };
    check_age(&format!("{VARIABLE} is {value:?}"), version, toolkit)
}

fn check_nvcc(nvcc: &Path, toolkit: Option<CudaVersion>) -> Option<Finding> {
    let release = parse_version(&version_banner(nvcc)?)?;
    if known().any(|version| version == release) {
        return check_age(&format!("{} is first on PATH", nvcc.display()), release, toolkit);
    }
    let finding = Finding::warning(format!(
        "{CUDARC} does not know CUDA {release}, and its build script panics with \"Unsupported \
         cuda toolkit version\" while {} is on PATH",
        nvcc.display()
    ));
    let wanted = if release < OLDEST { toolkit.unwrap_or(release) } else { release };
    Some(finding.help(remedy(wanted)))
}

/// Warns if cudarc would take a `version` that is too old. `origin` says why it would.
fn check_age(origin: &str, version: CudaVersion, toolkit: Option<CudaVersion>) -> Option<Finding> {
    if version >= OLDEST {
        return None;
    }
    let finding = Finding::warning(format!(
        "{origin}, so cudarc takes the API of CUDA {version}, with which warpsmith does not compile"
    ));
    Some(finding.help(remedy(toolkit.unwrap_or(OLDEST))))
}
