//! What cudarc's build script knows of CUDA's versions. It panics on any other.

use warpsmith_arch::CudaVersion;

pub const CUDARC: &str = "cudarc 0.19.10";
/// The variable that tells cudarc a version, in place of the nvcc on `PATH`.
pub const VARIABLE: &str = "CUDARC_CUDA_VERSION";
/// The CUDA versions that this release of cudarc knows: each major version with its minor ones.
const KNOWN: [(u32, &[u32]); 3] =
    [(11, &[4, 5, 6, 7, 8]), (12, &[0, 1, 2, 3, 4, 5, 6, 8, 9]), (13, &[0, 1, 2, 3, 4])];

pub fn known() -> impl Iterator<Item = CudaVersion> {
    KNOWN
        .iter()
        .flat_map(|(major, minors)| minors.iter().map(|minor| CudaVersion::new(*major, *minor)))
}
