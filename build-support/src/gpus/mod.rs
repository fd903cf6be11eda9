//! Which GPUs are installed.

mod driver;
pub(crate) mod smi;

use crate::environment::Environment;
use driver::Driver;
use std::time::Duration;
use warpsmith_arch::{ComputeCapability, CudaVersion};

/// A healthy probe takes a fraction of a second, or a few seconds to wake many GPUs.
const PROBE_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gpu {
    pub name: String,
    pub capability: ComputeCapability,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Survey {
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

pub(crate) fn survey(env: &Environment) -> Survey {
    let mut survey = smi::ask(env)
        .unwrap_or_else(|failure| Survey { failures: vec![failure], ..Survey::default() });
    let driver = Driver::open(env);
    // The library knows better than a table of driver branches, which compatibility packages outdo.
    survey.driver_cuda = driver.as_ref().and_then(|driver| driver.version).or(survey.driver_cuda);
    if !survey.gpus.is_empty() && survey.unidentified.is_empty() {
        return survey;
    }
    match driver.map_or(Err("the driver library is not installed".into()), |driver| driver.gpus()) {
        Ok(gpus) if gpus.len() > survey.gpus.len() => {
            if gpus.len() >= survey.gpus.len() + survey.unidentified.len() {
                survey.unidentified.clear();
            }
            survey.unidentified.retain(|name| gpus.iter().all(|gpu| gpu.name != *name));
            survey.gpus = gpus;
        }
        Ok(_) => survey.failures.push("the driver library lists no further GPU".into()),
        Err(failure) => survey.failures.push(failure),
    }
    survey
}
