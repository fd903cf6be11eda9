//! Lists GPUs by running `nvidia-smi`.

use super::survey::{Gpu, SURVEY_LIMIT, Survey};
use crate::world::environment::Environment;
use crate::world::process::{Command, Finished};
use warpsmith_arch::{ComputeCapability, CudaVersion};

/// Runs `nvidia-smi`. The error is a clause that says why it gave no answer.
pub(super) fn ask(env: &Environment) -> Result<Survey, String> {
    // Under sudo and over ssh, the folder of WSL's nvidia-smi is not on `PATH`.
    let program = env
        .which("nvidia-smi")
        .or_else(|| env.which(env.system_path("/usr/lib/wsl/lib/nvidia-smi")));
    let query = Command::new(program.ok_or("nvidia-smi is not installed")?)
        .args(["--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader"]);
    let finished =
        query.ask(env, SURVEY_LIMIT).map_err(|cause| format!("nvidia-smi failed: {cause}"))?;
    let mut survey = parse(&finished.output);
    if finished.status.success() && !survey.gpus.is_empty() {
        return Ok(survey);
    }
    let complaint = complaint(&finished);
    if !finished.status.success() {
        return Err(complaint);
    }
    survey.failures.push(complaint);
    Ok(survey)
}

/// Quotes the first line of nvidia-smi's output that describes no GPU.
fn complaint(finished: &Finished) -> String {
    let mut lines = finished.output.lines().map(str::trim).filter(|line| !line.is_empty());
    // If one GPU is lost, nvidia-smi prints the rows of the healthy ones before its error.
    let Some(said) = lines.find(|line| parse(line).gpus.is_empty()) else {
        return format!("nvidia-smi gave no usable answer ({})", finished.status);
    };
    let is_mismatch = said.contains("version mismatch");
    let remedy = if is_mismatch { ", a driver problem that a reboot usually mends" } else { "" };
    format!("nvidia-smi said `{said}`{remedy}")
}

/// Reads rows of `name, capability, driver`. Any field may be `[N/A]`, and a name may have commas.
pub fn parse(output: &str) -> Survey {
    let mut survey = Survey::default();
    for row in output.lines().map(str::trim).filter(|row| !row.contains("compute_cap")) {
        let fields: Vec<&str> = row.rsplitn(3, ',').map(str::trim).collect();
        let (name, capability, driver) = match fields[..] {
            [driver, capability, name] => (name, capability, driver),
            // On shared machines, nvidia-smi may be a wrapper that prints only the capability.
            [alone] if parse_capability(alone).is_some() => ("a GPU", alone, ""),
            _ if row.starts_with("Unable to determine the device handle") => {
                survey.unidentified.push(format!("the GPU of which nvidia-smi said `{row}`"));
                continue;
            }
            _ => continue,
        };
        if let Some(branch) = driver.split('.').next().and_then(|branch| branch.parse().ok()) {
            survey.driver = Some(driver.to_owned());
            survey.driver_cuda = CudaVersion::of_driver_branch(branch);
        }
        match parse_capability(capability) {
            Some(capability) => survey.gpus.push(Gpu { name: name.to_owned(), capability }),
            None => survey.unidentified.push(name.to_owned()),
        }
    }
    survey
}

/// Accepts only `digits.digits`, so that no word or count is taken for a capability.
fn parse_capability(field: &str) -> Option<ComputeCapability> {
    let is_dotted = field.contains('.') && field.starts_with(|c: char| c.is_ascii_digit());
    if is_dotted { field.parse().ok() } else { None }
}
