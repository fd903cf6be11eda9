//! What the probes find.

use std::time::Duration;
use warpsmith_arch::{ComputeCapability, CudaVersion};

/// A healthy probe takes a fraction of a second, or a few seconds to wake many GPUs.
pub(super) const PROBE_LIMIT: Duration = Duration::from_secs(10);

/// One installed GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gpu {
    /// As the driver prints it.
    pub name: String,
    /// Its compute capability.
    pub capability: ComputeCapability,
}

/// What is known of a machine's GPUs and driver.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Survey {
    /// Every GPU, whatever `CUDA_VISIBLE_DEVICES` says.
    pub gpus: Vec<Gpu>,
    /// The driver's own version, such as `580.65.06`.
    pub driver: Option<String>,
    /// The newest CUDA that the driver supports.
    pub driver_cuda: Option<CudaVersion>,
    /// GPUs that were seen, but whose capability no probe could tell.
    pub unidentified: Vec<String>,
    /// What each probe that failed had to say.
    pub failures: Vec<String>,
}
