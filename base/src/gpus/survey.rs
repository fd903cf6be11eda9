//! The types that describe a machine's GPUs and driver.

use std::time::Duration;
use warpsmith_arch::{ComputeCapability, CudaVersion};

/// How long nvidia-smi or the driver library may take to answer. A healthy one takes a fraction of
/// a second, or a few seconds if it must wake many GPUs.
pub(super) const SURVEY_LIMIT: Duration = Duration::from_secs(10);

/// One installed GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gpu {
    /// The GPU's name, as the driver reports it.
    pub name: String,
    /// The GPU's compute capability.
    pub capability: ComputeCapability,
}

/// What is known of a machine's GPUs and driver.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Survey {
    /// Every GPU, including those that `CUDA_VISIBLE_DEVICES` hides.
    pub gpus: Vec<Gpu>,
    /// The driver's own version, such as `580.65.06`.
    pub driver: Option<String>,
    /// The newest CUDA version that the driver supports.
    pub driver_cuda: Option<CudaVersion>,
    /// The names of the GPUs that were seen, but whose capability could not be read.
    pub unidentified: Vec<String>,
    /// For each way of asking that failed, a clause that says why.
    pub failures: Vec<String>,
}
