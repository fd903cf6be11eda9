//! Whether cudarc's build script will panic, as it does on a CUDA version that it does not list.

use super::finding::Finding;
use super::version_banner;
use warpsmith_arch::CudaVersion;
use warpsmith_build::internal::Environment;

const CUDARC: &str = "cudarc 0.19.10";
const VARIABLE: &str = "CUDARC_CUDA_VERSION";
/// Each major version with the minor ones that this cudarc lists.
const KNOWN: [(u32, &[u32]); 3] =
    [(11, &[4, 5, 6, 7, 8]), (12, &[0, 1, 2, 3, 4, 5, 6, 8, 9]), (13, &[0, 1, 2, 3, 4])];

fn known() -> impl Iterator<Item = CudaVersion> {
    KNOWN
        .iter()
        .flat_map(|(major, minors)| minors.iter().map(|minor| CudaVersion::new(*major, *minor)))
}

/// Only warnings, since a feature or a newer cudarc in the user's crate may make them moot.
pub fn check(env: &Environment) -> Option<Finding> {
    // To cudarc, an empty variable is set.
    if let Some(value) = std::env::var_os(VARIABLE) {
        let spells =
            |version: CudaVersion| value == *format!("{}0{}0", version.major, version.minor);
        return (!known().any(spells)).then(|| {
            Finding::warning(format!("{VARIABLE} is {value:?}, on which {CUDARC} panics"))
                .help("unset it, or set it to a version that cudarc knows, such as 12080 for 12.8")
        });
    }
    // cudarc asks the nvcc on PATH, whichever toolkit compiles the kernels, and however old it is.
    let nvcc = env.which("nvcc")?;
    let banner = version_banner(&nvcc)?;
    let release = banner.split_once(", release ")?.1.split(',').next()?;
    (!known().any(|version| version.to_string() == release)).then(|| {
        Finding::warning(format!(
            "{CUDARC} does not know CUDA {release}, and its build script panics with \"Unsupported \
             cuda toolkit version\" while {} is on PATH",
            nvcc.display()
        ))
        .help("turn on warpsmith's `cuda-12` feature, which suits every driver from 12.0 on")
        .help(format!("or, if no crate picks a `cuda-*` feature, set {VARIABLE}=12000"))
    })
}
