//! The best code for the installed GPUs.

use super::list::{Resolver, known_as, toolkits_for};
use crate::gpus::{Gpu, Survey};
use crate::toolkit::{self, Toolkit};
use warpsmith_arch::{Code, ComputeCapability, Target};

/// The error says why there is nothing to build for, as a clause.
pub(super) fn for_installed_gpus(resolver: &Resolver) -> Result<Vec<Code>, String> {
    let Resolver { toolkit, context, platform, .. } = *resolver;
    if platform.is_cross {
        return Err(format!(
            "this is a cross build for {}, whose GPUs are unknown",
            platform.triple
        ));
    }
    let survey = context.gpus();
    for name in &survey.unidentified {
        context
            .console
            .warn(format!("{name} is left out: its compute capability could not be read"));
    }
    if survey.gpus.is_empty() {
        return Err(format!("no GPU was found ({})", survey.failures.join("; ")));
    }

    let mut codes = Vec::new();
    for (index, gpu) in survey.gpus.iter().enumerate() {
        if survey.gpus[..index].contains(gpu) {
            continue;
        }
        let own = known_as(toolkit, gpu.capability.into()).map(Code::Machine);
        let best = own
            .or_else(|| nearest(toolkit, gpu.capability, Code::Machine))
            .or_else(|| nearest(toolkit, gpu.capability, Code::Ptx));
        if own.is_none() {
            warn_of_unknown_gpu(resolver, gpu, best);
        }
        if let Some(code) = best {
            warn_of_old_driver(resolver, survey, gpu, resolver.all_ptx || code.is_ptx());
            codes.push(code);
        }
    }
    if codes.is_empty() {
        Err(format!("{toolkit} can target none of the installed GPUs"))
    } else {
        Ok(codes)
    }
}

/// The highest target whose code of this kind runs on the GPU.
fn nearest(toolkit: &Toolkit, gpu: ComputeCapability, kind: fn(Target) -> Code) -> Option<Code> {
    let general = toolkit.capabilities().iter().filter(|capability| !capability.is_tegra());
    general.map(|capability| kind((*capability).into())).rfind(|code| code.runs_on(gpu))
}

fn warn_of_unknown_gpu(resolver: &Resolver, gpu: &Gpu, substitute: Option<Code>) {
    let Resolver { toolkit, context, .. } = *resolver;
    let Gpu { name, capability } = gpu;
    let target = Target::from(*capability);
    let outcome = substitute.map_or("it is left out".into(), |code| format!("it will run {code}"));
    let remedy = toolkit::others_with(&context.env, |other| known_as(other, target).is_some())
        .or_else(|| toolkits_for(target))
        .unwrap_or("code of its own needs a newer toolkit".into());
    context
        .console
        .warn(format!("{toolkit} cannot target {name} ({capability}), so {outcome}; {remedy}"));
}

fn warn_of_old_driver(resolver: &Resolver, survey: &Survey, gpu: &Gpu, needs_ptx: bool) {
    let Some(driver) = survey.driver_cuda else { return };
    let toolkit = resolver.toolkit;
    let consequence = if driver.major < toolkit.version().major {
        "cannot load anything".to_owned()
    } else if needs_ptx && driver < toolkit.version() {
        format!("cannot compile the PTX that {} needs", gpu.name)
    } else {
        return;
    };
    resolver.context.console.warn(format!(
        "this machine's driver supports CUDA {driver}, so it {consequence} from {toolkit}; update \
         the driver, or build with CUDA {driver} or older"
    ));
}
