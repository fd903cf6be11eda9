//! Finds out which GPUs are installed, from `nvidia-smi` or else from the driver library.

mod driver;
mod emulated;
pub mod smi;
mod survey;
mod unmasked;

pub use emulated::EMULATED_GPU_VARIABLE;
pub(crate) use emulated::emulated;
pub use survey::{Gpu, Survey};

use crate::world::environment::Environment;
use driver::Driver;
use std::sync::OnceLock;

/// A machine's GPUs. They are surveyed once, and only if needed, since that can be slow.
#[derive(Default)]
pub struct Gpus(OnceLock<Survey>);

impl Gpus {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn survey(&self, env: &Environment) -> &Survey {
        self.0.get_or_init(|| take_survey(env))
    }
}

fn take_survey(env: &Environment) -> Survey {
    match emulated(env) {
        Ok(None) => {}
        Ok(Some(capability)) => {
            let gpus = vec![Gpu { name: "the emulated GPU".into(), capability }];
            return Survey { gpus, ..Survey::default() };
        }
        Err(error) => return Survey { failures: vec![error.to_string()], ..Survey::default() },
    }
    let mut survey = smi::ask(env)
        .unwrap_or_else(|failure| Survey { failures: vec![failure], ..Survey::default() });
    let driver = Driver::open(env);
    // `smi` derives the CUDA version from the driver's branch. The library's own answer is better,
    // since a compatibility package can support a newer CUDA than its branch does.
    if let Ok(Driver { version: Some(version), .. }) = driver {
        survey.driver_cuda = Some(version);
    }
    if !survey.gpus.is_empty() && survey.unidentified.is_empty() {
        return survey;
    }
    // nvidia-smi missed some or all GPUs, so ask the library, and take its list if that is longer.
    match driver.and_then(|driver| driver.gpus(env)) {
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
