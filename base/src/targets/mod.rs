//! Chooses the targets that a build compiles for, from a list or from the installed GPUs.

mod chosen;
mod codes;
mod list;
mod narrow;
mod native;

pub use chosen::{Origin, Targets};
pub(crate) use codes::targets_of;
pub(crate) use narrow::narrow;
pub use narrow::possible;
pub(crate) use native::Site;

use crate::util::error::Result;
use list::Resolver;
use warpsmith_arch::{Dialect, parse_target_list};
use warpsmith_util::lists::sorted;

/// Chooses the targets from the first list that is set. `from_script` is the list that the build
/// script gave to `archs`.
///
/// The machine's GPUs are surveyed only if there is no list, or the list says `native`.
pub(crate) fn choose(from_script: Option<&str>, site: &Site) -> Result<Targets> {
    let from_variable =
        |name, dialect| (Origin::Variable(name), site.world.env.text(name), dialect);
    for (origin, list, dialect) in [
        from_variable("WARPSMITH_ARCHS", Dialect::Standard),
        (Origin::BuildScript, Ok(from_script), Dialect::Standard),
        from_variable("CUDAARCHS", Dialect::CMake),
        from_variable("CUDA_COMPUTE_CAP", Dialect::Standard),
    ] {
        if let Some(list) = list?
            && names_targets(list, dialect)
        {
            return Resolver { site, origin }.resolve(list, dialect);
        }
    }
    match site.native_codes() {
        Ok(mut codes) => {
            codes::add_highest_ptx(&mut codes);
            Ok(Targets { codes: sorted(codes), origin: Origin::InstalledGpus })
        }
        Err(why) => {
            let resolver = Resolver { site, origin: Origin::Portable };
            let targets = resolver.resolve("portable", Dialect::Standard)?;
            site.world.console.warn(format!(
                "{why}, so building the `portable` targets: {targets}. To choose, and to build \
                 sooner, set WARPSMITH_ARCHS (for example to 89)."
            ));
            Ok(targets)
        }
    }
}

/// Whether a list selects anything. An empty list counts as unset, and so does CMake's `OFF`.
fn names_targets(list: &str, dialect: Dialect) -> bool {
    let is_off =
        dialect == Dialect::CMake && ["off", "false", "no", "0"].contains(&&*list.to_lowercase());
    !is_off && parse_target_list(list, dialect).next().is_some()
}
