//! Decides whether a build compiles with a toolkit, or makes its bindings from its snapshot.

use warpsmith_base::emit::snapshot::{Snapshot, UPDATE_VARIABLE};
use warpsmith_base::emit::watch;
use warpsmith_base::settings::Settings;
use warpsmith_base::toolkit::{self, Toolkit};
use warpsmith_base::util::error::{ErrorKind, Result};
use warpsmith_base::world::World;
use warpsmith_base::world::roots::Roots;

/// Where a build gets its metadata from.
pub(super) enum Basis<'a> {
    Toolkit(Toolkit),
    Snapshot {
        snapshot: Snapshot<'a>,
        /// A clause that says why nothing is compiled.
        reason: &'static str,
    },
}

impl<'a> Basis<'a> {
    pub fn of(settings: &'a Settings, world: &World) -> Result<Self> {
        let is_updating = world.env.switch(UPDATE_VARIABLE)? == Some(true);
        let reason = reason_not_to_compile(world)?;
        if is_updating {
            return toolkit::find(world).map(Self::Toolkit);
        }
        if let Some(reason) = reason {
            match Snapshot::of(settings, &Roots::new(&world.env)?, &world.env) {
                Some(snapshot) => return Ok(Self::Snapshot { snapshot, reason }),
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
        let Some(snapshot) = Snapshot::of(settings, &roots, &world.env) else {
            let remedy =
                "to type-check without CUDA, as on docs.rs, the crate can commit a `.snapshot(..)`";
            return Err(missing.help(remedy));
        };
        // Cargo hides the warnings of a fetched crate, so nobody would learn that it has no
        // kernels. See https://doc.rust-lang.org/cargo/reference/build-scripts.html#cargo-warning.
        if roots.is_fetched() {
            return Err(missing.help("to type-check without CUDA, set WARPSMITH_CHECK_ONLY=1"));
        }
        watch::for_a_toolkit(world);
        Ok(Self::Snapshot { snapshot, reason: "no CUDA toolkit was found" })
    }
}

fn reason_not_to_compile(world: &World) -> Result<Option<&'static str>> {
    if world.env.switch("WARPSMITH_CHECK_ONLY")? == Some(true) {
        return Ok(Some("WARPSMITH_CHECK_ONLY is set"));
    }
    if world.env.setting("DOCS_RS").is_some() {
        return Ok(Some("this is docs.rs"));
    }
    Ok(None)
}
