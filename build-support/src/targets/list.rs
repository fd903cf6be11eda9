//! From a list as it was typed to codes that this toolkit can build.

use super::{Origin, Targets, native, sorted};
use crate::context::Context;
use crate::error::{Error, Result, listed};
use crate::host::Platform;
use crate::toolkit::{self, Toolkit};
use warpsmith_arch::{
    Code, ComputeCapability, Dialect, Selection, Suffix, Target, parse_target_list,
};

const PORTABLE: [u32; 8] = [70, 75, 80, 86, 89, 90, 100, 120];
const PORTABLE_ON_AARCH64: [u32; 4] = [87, 101, 110, 121];
/// No product with this capability is known, so `Ampere` leaves it out.
const UNSOLD: u32 = 88;

pub(super) struct Resolver<'a> {
    pub toolkit: &'a Toolkit,
    pub context: &'a Context,
    pub platform: &'a Platform,
    pub origin: Origin,
    /// Whether the build makes PTX alone, so that every GPU depends on the driver's compiler.
    pub all_ptx: bool,
}

impl Resolver<'_> {
    pub fn resolve(&self, list: &str, dialect: Dialect) -> Result<Targets> {
        let mut codes = Vec::new();
        let mut mentions_ptx = false;
        for item in parse_target_list(list, dialect) {
            let item = item.map_err(|bad| {
                Error::input(format!("{}: {bad}", self.origin)).help(self.choices())
            })?;
            mentions_ptx |= item.ptx.is_some();
            let selected = self.select(item.selection)?;
            let targets = sorted(selected.iter().map(|code| code.target()));
            if !item.machine_code {
                codes.extend(targets.into_iter().map(Code::Ptx));
                continue;
            }
            codes.extend(selected);
            if item.ptx.unwrap_or(item.selection == Selection::Portable) {
                codes.extend(targets.last().copied().map(Code::Ptx));
            }
        }
        if !mentions_ptx {
            codes.extend(highest_plain(&codes).map(Code::Ptx));
        }
        Ok(Targets { codes: self.without_clashes(sorted(codes)), origin: self.origin })
    }

    fn select(&self, selection: Selection) -> Result<Vec<Code>> {
        let available = self.toolkit.capabilities();
        let keep = |wanted: &dyn Fn(ComputeCapability) -> bool| -> Vec<Code> {
            available
                .iter()
                .filter(|known| wanted(**known))
                .map(|known| Code::Machine((*known).into()))
                .collect()
        };
        let (name, codes) = match selection {
            Selection::Target(target) => return Ok(vec![Code::Machine(self.supported(target)?)]),
            Selection::Native => {
                return native::for_installed_gpus(self).map_err(|why| {
                    Error::input(format!("{} asks for `native`, but {why}", self.origin))
                        .help("name the targets, such as 89, or use `portable`")
                });
            }
            Selection::Architecture(name) => (
                name.name(),
                keep(&|gpu| {
                    gpu.architecture() == Some(name) && !gpu.is_tegra() && gpu.number() != UNSOLD
                }),
            ),
            Selection::Tegra(name) => {
                (name.name(), keep(&|gpu| gpu.architecture() == Some(name) && gpu.is_tegra()))
            }
            Selection::Portable => {
                let extra: &[u32] =
                    if self.platform.is_aarch64 { &PORTABLE_ON_AARCH64 } else { &[] };
                (
                    "portable",
                    keep(&|gpu| PORTABLE.contains(&gpu.number()) || extra.contains(&gpu.number())),
                )
            }
            Selection::AllMajor => (
                "all-major",
                keep(&|gpu| !available.iter().any(|low| low.major == gpu.major && *low < gpu)),
            ),
            _ => ("all", keep(&|_| true)),
        };
        if codes.is_empty() {
            let message = format!(
                "{} asks for {name}, of which {} can target nothing",
                self.origin, self.toolkit
            );
            return Err(Error::input(message).help(self.choices()));
        }
        Ok(codes)
    }

    /// The target under the number that this toolkit knows it by.
    fn supported(&self, target: Target) -> Result<Target> {
        let known_to = |toolkit: &Toolkit| known_as(toolkit, target);
        known_to(self.toolkit).ok_or_else(|| {
            let error = Error::input(format!(
                "{} asks for {target}, which {} cannot target",
                self.origin, self.toolkit
            ));
            let other = toolkit::others_with(&self.context.env, |other| known_to(other).is_some());
            other
                .or_else(|| toolkits_for(target))
                .into_iter()
                .fold(error, Error::help)
                .help(self.choices())
        })
    }

    fn without_clashes(&self, mut codes: Vec<Code>) -> Vec<Code> {
        for plain in drop_plain_twins(&mut codes) {
            self.context.console.warn(format!(
                "{} has both {plain} and {plain}f, which cannot share a fat binary; building \
                 {plain}f, which runs on the same GPUs",
                self.origin
            ));
        }
        codes
    }

    fn choices(&self) -> String {
        format!(
            "valid here are {} (also written 8.9, sm_89, compute_89, 90a, 100f, 8.9+PTX, 89-real, \
             89-virtual), architecture names such as Ampere, and native, portable, all, all-major",
            listed(self.toolkit.capabilities().iter().map(|capability| capability.number()))
        )
    }
}

/// nvcc counts machine code for 100 and 100f as the same, and refuses to have both. Returns the
/// codes that gave way.
pub(super) fn drop_plain_twins(codes: &mut Vec<Code>) -> Vec<Code> {
    let has_family_twin = |code: &Code| {
        let family = Code::Machine(Target { suffix: Suffix::Family, ..code.target() });
        !code.is_ptx() && code.target().suffix == Suffix::Plain && codes.contains(&family)
    };
    let (dropped, kept) = codes.iter().copied().partition(has_family_twin);
    *codes = kept;
    dropped
}

pub(super) fn known_as(toolkit: &Toolkit, target: Target) -> Option<Target> {
    let renamed = target.capability.alias().map(|capability| Target { capability, ..target });
    [Some(target), renamed].into_iter().flatten().find(|target| toolkit.supports(*target))
}

pub(super) fn highest_plain(codes: &[Code]) -> Option<Target> {
    codes.iter().map(|code| code.target()).filter(|target| target.suffix == Suffix::Plain).max()
}

/// Advice on which releases have a target.
pub(super) fn toolkits_for(target: Target) -> Option<String> {
    let limits = target.capability.limits()?;
    let first_with_suffix =
        (target.suffix == Suffix::Family).then_some(warpsmith_arch::CudaVersion::new(12, 9));
    Some(match (limits.first_toolkit.max(first_with_suffix), limits.last_toolkit) {
        (_, Some(last)) => format!("the last toolkit for {target} is CUDA {last}"),
        (first, None) => format!("{target} needs CUDA {} or later", first?),
    })
}
