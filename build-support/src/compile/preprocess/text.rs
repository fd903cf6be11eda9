//! The settings for one run of the preprocessor, and the result of that run.

use super::wrapper::SOURCE;
use std::sync::Arc;
use warpsmith_arch::Target;
use warpsmith_base::cache::Fingerprint;
use warpsmith_base::plan::Unit;
use warpsmith_base::tools::Scratch;

/// One run of the preprocessor over a file.
#[derive(Clone)]
pub(crate) struct Pass {
    /// The name that messages use for the pass, such as `sm_80` or `the host`.
    pub name: String,
    pub target: Target,
    /// The wrapper's file name, which tells nvcc the language.
    pub source: &'static str,
    /// Flags for nvcc, in addition to the file's own.
    pub flags: Vec<&'static str>,
    /// Arguments for the host compiler's preprocessor, in addition to the file's own.
    pub arguments: Vec<String>,
    /// Whether the caller handles the error if the preprocessor refuses the file. The error then
    /// does not stop the build by itself. Its kind is `Compile`, and its text is just what the
    /// preprocessor printed.
    pub may_fail: bool,
}

impl Pass {
    pub fn for_device(target: Target) -> Self {
        Self {
            name: format!("sm_{target}"),
            target,
            source: SOURCE,
            flags: Vec::new(),
            arguments: Vec::new(),
            may_fail: false,
        }
    }

    /// The passes whose texts the front end compiles: one for each of the file's targets.
    pub fn for_devices(unit: &Unit) -> Vec<Self> {
        unit.targets().into_iter().map(Self::for_device).collect()
    }

    /// A pass with the same flags that sees the file as the host does.
    pub fn for_host(&self) -> Self {
        let mut pass = self.clone();
        pass.name = "the host".into();
        pass.target = self.target.capability.into();
        pass.arguments.extend(["-U__CUDA_ARCH__".into(), "-UCUDA_DOUBLE_MATH_FUNCTIONS".into()]);
        pass
    }
}

/// The result of one [`Pass`]. The text itself is not in memory, and a build that finds all its
/// results in the cache never makes it; [`Preprocessor::read`] gives it when it is needed.
///
/// [`Preprocessor::read`]: super::preprocessor::Preprocessor::read
pub(crate) struct Text {
    pub pass: Pass,
    pub fingerprint: Fingerprint,
    /// False if an input may have changed while the preprocessor ran, so that the fingerprint may
    /// not describe what the text was made from.
    pub is_settled: bool,
    /// The folder that has the text, or `None` if the fingerprint came from the cache.
    pub(super) folder: Option<Arc<Scratch>>,
}

/// The scheduling priority of a file's preprocessor and front end.
///
/// The priority of ptxas is the size of its PTX. The factor of 1000 ranks these earlier steps above
/// ptxas, so that only short steps are left for the end of a build.
pub(crate) fn front_end_priority(unit: &Unit) -> u64 {
    unit.size.saturating_mul(1000)
}

/// The fingerprints of all texts in these lists.
pub(crate) fn fingerprints<'a>(lists: &[&'a [Text]]) -> Vec<&'a Fingerprint> {
    let mut fingerprints = Vec::new();
    for texts in lists {
        for text in *texts {
            fingerprints.push(&text.fingerprint);
        }
    }
    fingerprints
}
