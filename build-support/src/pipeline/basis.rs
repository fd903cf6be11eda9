//! Whether a build uses a toolkit, or its snapshot stands in for one.

use crate::emit::snapshot::{Snapshot, UPDATE_VARIABLE};
use crate::emit::watch;
use crate::settings::Settings;
use crate::toolkit::{self, Toolkit};
use crate::util::error::{ErrorKind, Result};
use crate::world::World;
use crate::world::roots::Roots;

pub(super) enum Basis {
    Toolkit(Toolkit),
    /// With the reason, as a clause.
    Snapshot(Snapshot, &'static str),
}

impl Basis {
    pub fn of(settings: &Settings, world: &World) -> Result<Self> {
        let is_updating = world.env.switch(UPDATE_VARIABLE)? == Some(true);
        let reason = reason_not_to_compile(world)?;
        if is_updating {
            return toolkit::find(world).map(Self::Toolkit);
        }
        if let Some(reason) = reason {
            match Snapshot::of(settings, &Roots::new(&world.env)?) {
                Some(snapshot) => return Ok(Self::Snapshot(snapshot, reason)),
                None => world.console.warn(format!(
                    "{reason}, but the build names no `.snapshot(..)`, so it needs nvcc"
                )),
            }
        }
        let missing = match toolkit::find(world) {
            Err(error) if error.kind() == ErrorKind::NoToolkit => error,
            found => return found.map(Self::Toolkit),
        };
        let roots = Roots::new(&world.env)?;
        let Some(snapshot) = Snapshot::of(settings, &roots) else {
            let remedy =
                "to type-check without CUDA, as on docs.rs, the crate can commit a `.snapshot(..)`";
            return Err(missing.help(remedy));
        };
        // Cargo hides the warnings of such a crate, so nobody would learn that it has no kernels.
        if roots.is_fetched() {
            return Err(missing.help("to type-check without CUDA, set WARPSMITH_CHECK_ONLY=1"));
        }
        watch::for_a_toolkit(world);
        Ok(Self::Snapshot(snapshot, "no CUDA toolkit was found"))
    }
}

fn reason_not_to_compile(world: &World) -> Result<Option<&'static str>> {
    if world.env.switch("WARPSMITH_CHECK_ONLY")? == Some(true) {
        return Ok(Some("WARPSMITH_CHECK_ONLY is set"));
    }
    Ok(world.env.setting("DOCS_RS").and(Some("this is docs.rs")))
}
