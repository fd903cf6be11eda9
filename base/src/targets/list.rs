//! Resolves a list of targets as the user wrote it, such as `80;90+PTX`, to the codes that the
//! toolkit can build.

use super::chosen::{Origin, Targets};
use super::codes::{add_highest_ptx, is_superseded, known_as, targets_of, toolkits_for};
use super::native::Site;
use crate::toolkit;
use crate::util::error::{Error, Result};
use warpsmith_arch::{Code, ComputeCapability, Dialect, Selection, Target, parse_target_list};
use warpsmith_util::lists::{listed, sorted};

/// The capabilities that `portable` stands for, as far as the toolkit has them.
const PORTABLE: [u32; 8] = [70, 75, 80, 86, 89, 90, 100, 120];
/// The capabilities that `portable` also has when the crate is built for aarch64.
const PORTABLE_ON_AARCH64: [u32; 4] = [87, 101, 110, 121];
/// No GPU with capability 8.8 is known to be sold, so the name `Ampere` leaves it out.
const UNSOLD: u32 = 88;

/// Resolves one list of targets.
pub(super) struct Resolver<'a> {
    pub site: &'a Site<'a>,
    /// Where the list came from, for messages.
    pub origin: Origin,
}

impl Resolver<'_> {
    /// Returns the codes that `list` selects. A list that says nothing about PTX also gets the PTX
    /// of its highest target.
    pub fn resolve(&self, list: &str, dialect: Dialect) -> Result<Targets> {
        let mut codes = Vec::new();
        let mut mentions_ptx = false;
        for item in parse_target_list(list, dialect) {
            let item = item.map_err(|bad| {
                Error::input(format!("{}: {bad}", self.origin)).help(self.choices())
            })?;
            mentions_ptx |= item.ptx.is_some();
            let selected = self.select(item.selection)?;
            let targets = targets_of(&selected);
            if !item.machine_code {
                for target in targets {
                    codes.push(Code::Ptx(target));
                }
                continue;
            }
            codes.extend(selected);
            if item.ptx.unwrap_or(item.selection == Selection::Portable)
                && let Some(highest) = targets.last()
            {
                codes.push(Code::Ptx(*highest));
            }
        }
        if !mentions_ptx {
            add_highest_ptx(&mut codes);
        }
        Ok(Targets { codes: self.without_superseded(&sorted(codes)), origin: self.origin })
    }

    /// Returns the codes that one item of a list names, before any PTX that it asks for.
    fn select(&self, selection: Selection) -> Result<Vec<Code>> {
        let available = self.site.toolkit.capabilities();
        let keep = |is_wanted: &dyn Fn(ComputeCapability) -> bool| {
            let mut codes = Vec::new();
            for &capability in available {
                if is_wanted(capability) {
                    codes.push(Code::Machine(capability.into()));
                }
            }
            codes
        };
        let (name, codes) = match selection {
            Selection::Target(target) => return Ok(vec![Code::Machine(self.supported(target)?)]),
            Selection::Native => {
                return self.site.native_codes().map_err(|why| {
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
                    if self.site.platform.is_aarch64 { &PORTABLE_ON_AARCH64 } else { &[] };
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
                self.origin, self.site.toolkit
            );
            return Err(Error::input(message).help(self.choices()));
        }
        Ok(codes)
    }

    /// Returns the target under the number by which the toolkit knows it, or an error with advice.
    fn supported(&self, target: Target) -> Result<Target> {
        if let Some(known) = known_as(self.site.toolkit, target) {
            return Ok(known);
        }
        let mut error = Error::input(format!(
            "{} asks for {target}, which {} cannot target",
            self.origin, self.site.toolkit
        ));
        let env = &self.site.world.env;
        let other = toolkit::suggest_another(env, &|other| known_as(other, target).is_some());
        if let Some(remedy) = other.or(toolkits_for(target)) {
            error = error.help(remedy);
        }
        Err(error.help(self.choices()))
    }

    /// Leaves out each code that [`is_superseded`], with a warning.
    fn without_superseded(&self, codes: &[Code]) -> Vec<Code> {
        let mut kept = Vec::new();
        for &code in codes {
            if is_superseded(code, codes) {
                self.site.world.console.warn(format!(
                    "{} has both {code} and {code}f, which cannot share a fat binary; building \
                     {code}f, which runs on the same GPUs",
                    self.origin
                ));
            } else {
                kept.push(code);
            }
        }
        kept
    }

    /// Lists what a list of targets may contain, for a `help:` line.
    fn choices(&self) -> String {
        format!(
            "valid here are {} (also written 8.9, sm_89, compute_89, 90a, 100f, 8.9+PTX, 89-real, \
             89-virtual), architecture names such as Ampere, and native, portable, all, all-major",
            listed(self.site.toolkit.capabilities().iter().map(|capability| capability.number()))
        )
    }
}
