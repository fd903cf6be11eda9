//! The data of a report, which `--json` prints and `--save` stores.
//!
//! Users keep these files. A field may be added, but any other change needs a new [`VERSION`], and
//! `baseline` must go on reading the old ones.

use super::figures::Figures;
use super::options::Launch;
use crate::builds::Compiled;
use serde::Serialize;
use std::collections::BTreeSet;
use warpsmith_arch::Code;
use warpsmith_build::internal::metadata::{self, Product};

pub const FORMAT: &str = "warpsmith-report";
pub const VERSION: u64 = 1;

#[derive(Clone, Serialize)]
pub struct Report {
    format: &'static str,
    version: u64,
    pub launch: Launch,
    pub builds: Vec<Build>,
    pub kernels: Vec<Kernel>,
}

#[derive(Clone, Serialize)]
pub struct Build {
    pub name: String,
    pub toolkit: String,
    pub images: Vec<Image>,
    /// The tools that the build's last run started.
    pub steps: Vec<Step>,
}

#[derive(Clone, Serialize)]
pub struct Image {
    /// The files whose code the image holds. There are several if they are device-linked.
    pub sources: Vec<String>,
    pub targets: Vec<String>,
    pub bytes: u64,
}

#[derive(Clone, Serialize)]
pub struct Step {
    pub stage: &'static str,
    pub source: String,
    pub target: String,
    pub milliseconds: u64,
}

#[derive(Clone, Serialize)]
pub struct Kernel {
    pub build: String,
    pub source: String,
    pub name: String,
    /// The kernel's name in Rust, if `instantiate_as` gave it one.
    pub alias: Option<String>,
    pub symbol: String,
    pub signature: String,
    pub targets: Vec<Figures>,
    /// Whether the kernel is guarded. This is `None` if its file is built without guards.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guards: Option<Guards>,
}

#[derive(Clone, Serialize)]
pub struct Guards {
    pub guarded: bool,
    /// Why the kernel is not guarded, as a clause.
    pub reason: Option<String>,
    /// The codes in which a guarded kernel has no guards, if there are any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<MissingGuards>,
    /// The figures of the kernel's twin.
    pub targets: Vec<Figures>,
}

#[derive(Clone, Serialize)]
pub struct MissingGuards {
    pub targets: Vec<String>,
    /// Why those targets have no guards, as a clause.
    pub reason: String,
}

impl MissingGuards {
    fn of(
        kernel: &metadata::Kernel,
        twin: &[metadata::Variant],
        module: &metadata::Module,
    ) -> Option<Self> {
        let reason = module.guards.refusals.get(&kernel.symbol)?.clone();
        let mut targets = Vec::new();
        for variant in &kernel.variants {
            if twin.iter().all(|guarded| guarded.code != variant.code) {
                targets.push(variant.code.to_string());
            }
        }
        if targets.is_empty() { None } else { Some(Self { targets, reason }) }
    }
}

impl Guards {
    fn of(kernel: &metadata::Kernel, module: &metadata::Module, launch: Launch) -> Option<Self> {
        if !module.guards.are_on() {
            return None;
        }
        let twin = module.guards.twin_of(kernel);
        // Under `WARPSMITH_GUARDS`, every kernel with a twin counts as guarded, even if its
        // parameters rule out a safe launch.
        let is_checked = module.guards.are_everywhere && twin.is_some();
        let reason = if is_checked { None } else { module.why_unsafe(kernel) };
        if reason.is_some() {
            return Some(Self { guarded: false, reason, missing: None, targets: Vec::new() });
        }
        let missing = MissingGuards::of(kernel, twin?, module);
        Some(Self { guarded: true, reason, missing, targets: figures_of(twin?, launch) })
    }
}

impl Kernel {
    /// The figures of the kernel's twin, which are none if it has no twin.
    pub fn twin_figures(&self) -> &[Figures] {
        self.guards.as_ref().map_or(&[], |guards| &guards.targets)
    }
}

impl Report {
    pub fn new(compiled: &[Compiled], launch: Launch) -> Self {
        let mut kernels = Vec::new();
        for build in compiled {
            for module in &build.metadata.modules {
                kernels.extend(module.kernels.iter().map(|kernel| Kernel {
                    build: build.name.clone(),
                    source: module.source.clone(),
                    name: kernel.name.clone(),
                    alias: kernel.alias.clone(),
                    symbol: kernel.symbol.clone(),
                    signature: signature_of(kernel, build.metadata.product),
                    targets: figures_of(&kernel.variants, launch),
                    guards: Guards::of(kernel, module, launch),
                }));
            }
        }
        let builds = compiled.iter().map(Build::new).collect();
        Self { format: FORMAT, version: VERSION, launch, builds, kernels }
    }

    /// The targets that have figures, lowest first.
    pub fn targets(&self) -> BTreeSet<Code> {
        let all = self.kernels.iter().flat_map(|kernel| &kernel.targets);
        all.map(|figures| figures.target).collect()
    }

    /// A source file's name as the text report shows it. The name of its build follows if there are
    /// several builds.
    pub fn source_label(&self, build: &str, source: &str) -> String {
        if self.builds.len() > 1 { format!("{source} ({build})") } else { source.to_owned() }
    }

    /// A copy without the timings. They differ from run to run, and a saved report should change
    /// only when the kernels do.
    pub fn without_timings(&self) -> Self {
        let mut report = self.clone();
        for build in &mut report.builds {
            build.steps.clear();
        }
        report
    }
}

/// A kernel's signature. A static library knows parameters only from mangled names, so an
/// `extern "C"` kernel there gets `(?)`, since `()` would claim that it has none.
fn signature_of(kernel: &metadata::Kernel, product: Product) -> String {
    let is_unknown =
        product.is_library() && kernel.symbol == kernel.name && kernel.parameters.is_empty();
    if is_unknown { format!("{}(?)", kernel.name) } else { kernel.signature() }
}

/// The figures of each variant. PTX is left out if its target also has machine code, whose figures
/// say more.
fn figures_of(variants: &[metadata::Variant], launch: Launch) -> Vec<Figures> {
    let mut figures = Vec::new();
    for variant in variants {
        let machine_code = Code::Machine(variant.code.target());
        if !variant.code.is_ptx() || variants.iter().all(|other| other.code != machine_code) {
            figures.push(Figures::new(variant, launch));
        }
    }
    figures
}

impl Build {
    fn new(Compiled { name, metadata, .. }: &Compiled) -> Self {
        let mut images = Vec::new();
        for modules in metadata.modules.chunk_by(|a, b| a.image == b.image) {
            // A snapshot has no images.
            let Some(image) = &modules[0].image else { continue };
            let codes: BTreeSet<_> = modules.iter().flat_map(|module| &module.codes).collect();
            images.push(Image {
                sources: modules.iter().map(|module| module.source.clone()).collect(),
                targets: crate::units::texts(codes),
                bytes: image.bytes
                    + modules[0].twin_image.as_ref().map_or(0, |twins| twins.bytes)
                    + modules[0].parts.iter().map(|part| part.image.bytes).sum::<u64>(),
            });
        }
        let steps = metadata.steps.iter().map(|step| Step {
            stage: step.stage.name(),
            source: step.source.clone(),
            target: step.target.clone(),
            milliseconds: step.time.as_millis().try_into().unwrap_or(u64::MAX),
        });
        Self {
            name: name.clone(),
            toolkit: metadata.toolkit.to_string(),
            images,
            steps: steps.collect(),
        }
    }
}
