//! The public types that describe a build's targets, and where they came from.

use std::fmt;
use warpsmith_arch::{Code, ComputeCapability};
use warpsmith_util::lists::{listed, sorted};

/// The GPU architectures that a build compiles for.
///
/// [`Build::targets`](struct.Build.html#method.targets) returns them. They print as a list such as
/// `sm_80, sm_90, compute_90`, in which `sm_` is machine code and `compute_` is PTX.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Targets {
    #[doc(hidden)]
    pub codes: Vec<Code>,
    #[doc(hidden)]
    pub origin: Origin,
}

/// What decided a build's targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// The environment variable of this name listed the targets.
    Variable(&'static str),
    /// The build script listed the targets with [`Build::archs`](struct.Build.html#method.archs).
    BuildScript,
    /// No list was given, so the targets are those of this machine's GPUs.
    InstalledGpus,
    /// No list was given and no GPU could decide, so the targets are the `portable` set.
    Portable,
    /// The build uses no toolkit, and the targets are those that its snapshot records.
    Snapshot,
}

impl Targets {
    /// Returns the codes that are built: the machine codes from lowest to highest, and then the
    /// PTX.
    pub fn codes(&self) -> &[Code] {
        &self.codes
    }

    /// Returns what decided the targets.
    pub fn origin(&self) -> Origin {
        self.origin
    }

    /// Returns the compute capabilities of the targets, lowest first and each only once.
    pub fn capabilities(&self) -> Vec<ComputeCapability> {
        sorted(self.codes.iter().map(|code| code.target().capability))
    }

    /// Returns whether some target has at least this compute capability, written as 80 for 8.0.
    pub fn any_at_least(&self, number: u32) -> bool {
        self.capabilities().iter().any(|capability| capability.number() >= number)
    }

    /// Returns whether every target has at least this compute capability, written as 80 for 8.0.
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
