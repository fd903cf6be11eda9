//! Examines the machine step by step. A step that fails adds a finding, and the steps that do not
//! depend on it still run.

use super::banner::version_banner;
use super::finding::{Finding, Severity};
use super::launch::{self, Launch};
use super::{compatibility, cudarc_version, trial};
use crate::{environment, toolkit, units};
use cargo_warpsmith::error::{Error, Result};
use serde::Serialize;
use std::path::Path;
use warpsmith_build::internal::{Cache, Context, Line};
use warpsmith_build::{Build, Origin, Toolkit};

/// All that `doctor` found out, which is also its JSON. A field is `None` if it could not be
/// examined.
#[derive(Default, Serialize)]
pub struct Checkup {
    pub healthy: bool,
    pub toolkits: Vec<toolkit::Found>,
    pub host_compiler: Option<HostCompiler>,
    pub driver: Option<Driver>,
    pub gpus: Vec<Gpu>,
    /// Why each way of looking for GPUs found none.
    pub gpu_probe_failures: Vec<String>,
    pub targets: Option<Targets>,
    /// Whether the trial kernel compiled.
    pub compiled: bool,
    pub launches: Vec<Launch>,
    pub findings: Vec<Finding>,
}

#[derive(Serialize)]
pub struct HostCompiler {
    pub path: Option<String>,
    pub version: Option<String>,
}

#[derive(Serialize)]
pub struct Driver {
    pub version: Option<String>,
    /// The newest CUDA version that the driver supports.
    pub cuda: Option<String>,
}

#[derive(Serialize)]
pub struct Gpu {
    pub name: String,
    pub capability: Option<String>,
    pub architecture: Option<&'static str>,
}

/// The targets that a build on this machine would choose.
#[derive(Serialize)]
pub struct Targets {
    pub codes: Vec<String>,
    pub reason: String,
    /// Whether `.archs(..)` in a build script would take precedence.
    pub yields_to_build_script: bool,
}

impl Checkup {
    pub fn perform(scratch: &Path) -> Self {
        let context = trial::context(scratch);
        let mut checkup = Self::default();
        let toolkit = checkup.or_problem(context.toolkit());
        checkup.toolkits = toolkit::inventory(&context, toolkit.as_ref());
        checkup.examine_gpus(&context);
        let cache = checkup.or_problem(Cache::configured(&environment::of_shell()));

        checkup.host_compiler =
            checkup.or_problem(host_compiler(toolkit.as_ref(), &context, scratch));
        if toolkit.is_some() {
            checkup.targets = checkup.or_problem(targets(&context));
        }
        if cache.is_some() && checkup.host_compiler.is_some() && checkup.targets.is_some() {
            checkup.try_kernel(&context, scratch);
        }
        for line in context.take_lines() {
            if let Line::Warning(warning) = line {
                checkup.findings.push(Finding::warning(warning));
            }
        }
        checkup
            .findings
            .extend(cudarc_version::check(context.env(), toolkit.as_ref().map(Toolkit::version)));
        checkup.findings.sort_by_key(|finding| finding.severity);
        checkup.healthy = checkup.findings.iter().all(|found| found.severity != Severity::Problem);
        checkup
    }

    /// Returns the value, or records the error as a problem.
    fn or_problem<T>(&mut self, result: Result<T, impl Into<Error>>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(error) => {
                self.findings.push(Finding::problem(error.into()));
                None
            }
        }
    }

    fn examine_gpus(&mut self, context: &Context) {
        let survey = context.gpus();
        let cuda = survey.driver_cuda.map(|version| version.to_string());
        if survey.driver.is_some() || cuda.is_some() {
            self.driver = Some(Driver { version: survey.driver.clone(), cuda });
        }
        self.gpus.extend(survey.gpus.iter().map(|gpu| Gpu {
            name: gpu.name.clone(),
            capability: Some(gpu.capability.to_string()),
            architecture: gpu.capability.architecture().map(|architecture| architecture.name()),
        }));
        for name in &survey.unidentified {
            self.gpus.push(Gpu { name: name.clone(), capability: None, architecture: None });
        }
        self.gpu_probe_failures = survey.failures.clone();

        // A machine without a driver may be meant only for building, so it needs no GPU. A driver
        // without a GPU is a problem.
        if self.gpus.is_empty() && context.env().which("nvidia-smi").is_some() {
            let cause = survey.failures.join("; ");
            let problem =
                Finding::problem(format!("a driver is installed, but shows no GPU: {cause}"));
            self.findings.push(problem.help(
                "after a driver update, reboot; in a container, pass `--gpus all`; \
                 otherwise reinstall the driver",
            ));
        }
    }

    fn try_kernel(&mut self, context: &Context, scratch: &Path) {
        let Some(trial) = self.or_problem(trial::compile(context, scratch)) else { return };
        self.compiled = true;
        if self.gpus.is_empty() {
            return;
        }
        self.launches = launch::on_every_gpu(&trial.fatbin);
        let mut failures: Vec<Finding> = self.launches.iter().filter_map(Launch::problem).collect();
        // If the kernel ran on every GPU, the versions need no check. NVIDIA's compatibility
        // package lets an old driver do more than its version says. See
        // https://docs.nvidia.com/deploy/cuda-compatibility/forward-compatibility.html.
        if failures.is_empty() && self.launches.len() >= self.gpus.len() {
            return;
        }
        let survey = context.gpus();
        let mut explanations: Vec<Finding> = (survey.gpus.iter())
            .filter_map(|gpu| compatibility::check(&trial, gpu, survey.driver_cuda))
            .collect();
        // If every GPU's failure is explained, the driver's own errors would add nothing.
        if explanations.len() == self.gpus.len() {
            failures.clear();
        }
        explanations.dedup();
        self.findings.extend(explanations.into_iter().chain(failures));
    }
}

fn host_compiler(
    toolkit: Option<&Toolkit>,
    context: &Context,
    scratch: &Path,
) -> Result<HostCompiler> {
    let path = context.host_compiler(toolkit, scratch)?;
    let banner = path.as_deref().and_then(version_banner);
    Ok(HostCompiler {
        path: path.map(|path| path.display().to_string()),
        version: banner.and_then(|banner| Some(banner.lines().next()?.to_owned())),
    })
}

fn targets(context: &Context) -> Result<Targets> {
    let targets = context.targets(&Build::new())?;
    Ok(Targets {
        codes: units::texts(targets.codes()),
        reason: targets.origin().to_string(),
        yields_to_build_script: targets.origin() != Origin::Variable("WARPSMITH_ARCHS"),
    })
}
