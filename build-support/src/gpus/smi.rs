//! Asking `nvidia-smi`.

use super::{Gpu, PROBE_LIMIT, Survey};
use crate::environment::Environment;
use crate::process::Command;
use warpsmith_arch::CudaVersion;

pub(super) fn ask(env: &Environment) -> Result<Survey, String> {
    // WSL's copy is off PATH under sudo and over ssh.
    let program = env
        .which("nvidia-smi")
        .or_else(|| env.which(env.system_path("/usr/lib/wsl/lib/nvidia-smi")));
    let query = Command::new(program.ok_or("nvidia-smi is not installed")?)
        .args(["--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader"]);
    let finished =
        query.ask(env, PROBE_LIMIT).map_err(|cause| format!("nvidia-smi failed: {cause}"))?;
    let survey = parse(&finished.output);
    if finished.status.success() && !(survey.gpus.is_empty() && survey.unidentified.is_empty()) {
        return Ok(survey);
    }
    let said =
        finished.output.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    let is_mismatch = said.contains("version mismatch");
    let remedy = if is_mismatch { ", a driver problem that a reboot usually mends" } else { "" };
    Err(format!("nvidia-smi said `{said}`{remedy}"))
}

/// Reads rows of `name, capability, driver`. Any field may be `[N/A]`, and a name may have commas.
pub(crate) fn parse(output: &str) -> Survey {
    let mut survey = Survey::default();
    for row in output.lines().filter(|row| !row.contains("compute_cap")) {
        let mut fields = row.rsplitn(3, ',').map(str::trim);
        let (Some(driver), Some(capability), Some(name)) =
            (fields.next(), fields.next(), fields.next())
        else {
            continue;
        };
        if let Some(branch) = driver.split('.').next().and_then(|branch| branch.parse().ok()) {
            survey.driver = Some(driver.to_owned());
            survey.driver_cuda = CudaVersion::of_driver_branch(branch);
        }
        match capability.parse().ok().filter(|_| capability.contains('.')) {
            Some(capability) => survey.gpus.push(Gpu { name: name.to_owned(), capability }),
            None => survey.unidentified.push(name.to_owned()),
        }
    }
    survey
}
