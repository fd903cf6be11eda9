//! Chooses the best code for each installed GPU, which is what the target `native` means.

use super::codes::{known_as, toolkits_for};
use crate::gpus::{Gpu, Gpus, Survey};
use crate::toolkit::{self, Platform, Toolkit};
use crate::world::World;
use warpsmith_arch::{Code, ComputeCapability, Target};

/// The circumstances in which targets are chosen: the machine, its toolkit, and the platform that
/// the crate is built for.
pub(crate) struct Site<'a> {
    pub world: &'a World,
    pub toolkit: &'a Toolkit,
    pub gpus: &'a Gpus,
    pub platform: Platform,
    /// Whether the build makes only PTX, so that the driver must compile it for every GPU.
    pub all_ptx: bool,
}

impl Site<'_> {
    /// Returns a code for each kind of installed GPU. The error is a clause that says why there is
    /// nothing to build for.
    pub(super) fn native_codes(&self) -> Result<Vec<Code>, String> {
        let Self { world, toolkit, platform, .. } = self;
        if platform.is_cross {
            let triple = &platform.triple;
            return Err(format!("this is a cross build for {triple}, whose GPUs are unknown"));
        }
        let survey = self.gpus.survey(&world.env);
        for name in &survey.unidentified {
            world
                .console
                .warn(format!("{name} is left out: its compute capability could not be read"));
        }
        if survey.gpus.is_empty() {
            return Err(format!("no GPU was found ({})", survey.failures.join("; ")));
        }

        let mut codes = Vec::new();
        for (index, gpu) in survey.gpus.iter().enumerate() {
            if !survey.gpus[..index].contains(gpu)
                && let Some(code) = self.best_for(gpu)
            {
                self.warn_of_old_driver(survey, gpu, self.all_ptx || code.is_ptx());
                codes.push(code);
            }
        }
        if codes.is_empty() {
            return Err(format!("{toolkit} can target none of the installed GPUs"));
        }
        Ok(codes)
    }

    /// Returns the best code that the toolkit can build for a GPU. If the toolkit does not know the
    /// GPU, it warns, and returns older machine code or PTX that runs there.
    fn best_for(&self, Gpu { name, capability }: &Gpu) -> Option<Code> {
        let Self { world, toolkit, .. } = self;
        let target = Target::from(*capability);
        if let Some(own) = known_as(toolkit, target) {
            return Some(Code::Machine(own));
        }
        let substitute = nearest(toolkit, *capability, Code::Machine)
            .or_else(|| nearest(toolkit, *capability, Code::Ptx));
        let outcome = match substitute {
            Some(code) => format!("it will run {code}"),
            None => "it is left out".into(),
        };
        let remedy =
            toolkit::suggest_another(&world.env, &|other| known_as(other, target).is_some())
                .or(toolkits_for(target))
                .unwrap_or("code of its own needs a newer toolkit".into());
        world
            .console
            .warn(format!("{toolkit} cannot target {name} ({capability}), so {outcome}; {remedy}"));
        substitute
    }

    /// Warns if this machine's driver is too old to run what the toolkit builds for `gpu`.
    fn warn_of_old_driver(&self, survey: &Survey, gpu: &Gpu, needs_ptx: bool) {
        let Some(driver) = survey.driver_cuda else { return };
        let toolkit = self.toolkit;
        let consequence = if driver.major < toolkit.version().major {
            "cannot load anything".to_owned()
        } else if needs_ptx && driver < toolkit.version() {
            format!("cannot compile the PTX that {} needs", gpu.name)
        } else {
            return;
        };
        self.world.console.warn(format!(
            "this machine's driver supports CUDA {driver}, so it {consequence} from {toolkit}; update \
             the driver, or build with CUDA {driver} or older"
        ));
    }
}

/// Returns the toolkit's highest code of this `kind` that runs on `gpu`, leaving out Tegra targets.
fn nearest(toolkit: &Toolkit, gpu: ComputeCapability, kind: fn(Target) -> Code) -> Option<Code> {
    for &capability in toolkit.capabilities().iter().rev() {
        let code = kind(capability.into());
        if !capability.is_tegra() && code.runs_on(gpu) {
            return Some(code);
        }
    }
    None
}
