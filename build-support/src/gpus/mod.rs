//! Which GPUs are installed.

mod driver;
pub(crate) mod smi;
mod survey;
mod unmasked;

pub use survey::{Gpu, Survey};

use crate::world::environment::Environment;
use driver::Driver;
use std::sync::OnceLock;

/// A machine's GPUs. They are asked for once, and only if needed, since a probe can be slow.
pub(crate) struct Gpus(OnceLock<Survey>);

impl Gpus {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn survey(&self, env: &Environment) -> &Survey {
        self.0.get_or_init(|| probe(env))
    }
}

fn probe(env: &Environment) -> Survey {
    let mut survey = smi::ask(env)
        .unwrap_or_else(|failure| Survey { failures: vec![failure], ..Survey::default() });
    let driver = Driver::open(env);
    // The library knows better than a table of driver branches, which compatibility packages outdo.
    survey.driver_cuda =
        driver.as_ref().ok().and_then(|driver| driver.version).or(survey.driver_cuda);
    if !survey.gpus.is_empty() && survey.unidentified.is_empty() {
        return survey;
    }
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
