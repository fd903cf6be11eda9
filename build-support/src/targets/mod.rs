//! Which targets a build compiles for, and why.

mod list;
mod narrow;
mod native;

pub(crate) use narrow::narrow;

use crate::builder::{Build, Output};
use crate::context::Context;
use crate::error::{Result, listed};
use crate::host::Platform;
use crate::toolkit::Toolkit;
use list::Resolver;
use std::fmt;
use warpsmith_arch::{Code, ComputeCapability, Dialect, parse_target_list};

/// The targets of a build. It prints as `sm_80, sm_90, compute_90`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Targets {
    pub(crate) codes: Vec<Code>,
    pub(crate) origin: Origin,
}

/// What decided a build's targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// The environment variable of this name.
    Variable(&'static str),
    /// [`Build::archs`].
    BuildScript,
    /// The GPUs of this machine.
    InstalledGpus,
    /// Nothing did, so they are the `portable` set.
    Portable,
    /// The snapshot that stands in for the toolkit.
    Snapshot,
}

impl Targets {
    /// The machine code, lowest first, and then the PTX.
    pub fn codes(&self) -> &[Code] {
        &self.codes
    }

    /// What decided them.
    pub fn origin(&self) -> Origin {
        self.origin
    }

    /// The distinct capabilities, lowest first.
    pub fn capabilities(&self) -> Vec<ComputeCapability> {
        sorted(self.codes.iter().map(|code| code.target().capability))
    }

    /// Whether some target has at least this capability (80 for 8.0).
    pub fn any_at_least(&self, number: u32) -> bool {
        self.capabilities().iter().any(|capability| capability.number() >= number)
    }

    /// Whether every target has at least this capability.
    pub fn all_at_least(&self, number: u32) -> bool {
        self.capabilities().iter().all(|capability| capability.number() >= number)
    }
}

impl fmt::Display for Targets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&listed(&self.codes))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Variable(name) => name,
            Self::BuildScript => "`.archs(..)` in the build script",
            Self::InstalledGpus => "the installed GPUs",
            Self::Portable => "the default set, `portable`",
            Self::Snapshot => "the snapshot",
        })
    }
}

/// The first source that is set wins. GPUs are probed only if no list is given, or it says `native`.
pub(crate) fn choose(build: &Build, toolkit: &Toolkit, context: &Context) -> Result<Targets> {
    let variable = |name| Ok((Origin::Variable(name), context.env.text(name)?));
    let script = Ok((Origin::BuildScript, build.archs.as_deref()));
    let platform = Platform::of(&context.env);
    let resolver = |origin| Resolver {
        toolkit,
        context,
        platform: &platform,
        origin,
        all_ptx: build.output == Output::Ptx,
    };

    for source in
        [variable("WARPSMITH_ARCHS"), script, variable("CUDAARCHS"), variable("CUDA_COMPUTE_CAP")]
    {
        let (origin, Some(list)) = source? else { continue };
        let dialect = if origin == Origin::Variable("CUDAARCHS") {
            Dialect::CMake
        } else {
            Dialect::Standard
        };
        let cmake_is_off = dialect == Dialect::CMake
            && ["off", "false", "no", "0"].contains(&&*list.to_lowercase());
        if !cmake_is_off && parse_target_list(list, dialect).next().is_some() {
            return resolver(origin).resolve(list, dialect);
        }
    }
    match native::for_installed_gpus(&resolver(Origin::InstalledGpus)) {
        Ok(mut codes) => {
            codes.extend(list::highest_plain(&codes).map(Code::Ptx));
            Ok(Targets { codes: sorted(codes), origin: Origin::InstalledGpus })
        }
        Err(why) => {
            let targets = resolver(Origin::Portable).resolve("portable", Dialect::Standard)?;
            context.console.warn(format!(
                "{why}, so building the `portable` targets: {targets}. To choose, and to build \
                 sooner, set WARPSMITH_ARCHS (for example to 89)."
            ));
            Ok(targets)
        }
    }
}

pub(crate) fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    items.into_iter().collect::<std::collections::BTreeSet<T>>().into_iter().collect()
}
