//! The parts of this crate that `cargo-warpsmith` and this repository's tests use. They are not a
//! public interface: those crates pin this one's exact version.
//!
//! | To | Use |
//! |---|---|
//! | Run a build with a given environment | [`Context`], [`Environment`], [`Line`] |
//! | Read what a script has built | [`Recorded`], [`BuildFolder`], [`Recipe`], [`metadata`] |
//! | Inspect or maintain the machine | [`Cache`], [`Candidate`], [`managed_folder`], [`Survey`], [`DryRun`], [`write_if_changed`] |

pub use warpsmith_base::cache::{Cache, Usage};
pub use warpsmith_base::emit::failure::FOR_EDITOR_VARIABLE;
pub use warpsmith_base::emit::out_dir::{BuildFolder, Recorded};
pub use warpsmith_base::emit::recipes::Recipe;
pub use warpsmith_base::gpus::{EMULATED_GPU_VARIABLE, Gpu, Survey};
pub use warpsmith_base::toolkit::{Candidate, DryRun, managed_folder};
pub use warpsmith_base::util::paths::real_path;
pub use warpsmith_base::world::console::Line;
pub use warpsmith_base::world::environment::Environment;
pub use warpsmith_base::world::files::write_if_changed;

/// The types that describe a finished build.
pub mod metadata {
    pub use warpsmith_model::{
        Body, Constant, Definition, Definitions, FfiType, Field, Function, Handle, ImageFile,
        Kernel, Metadata, Module, Parameter, Part, Product, Stage, Step, Value, Variable, Variant,
    };
}

use crate::builder::Build;
use crate::pipeline;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use warpsmith_base::gpus::Gpus;
use warpsmith_base::targets::Targets;
use warpsmith_base::toolkit::{self, Host, Toolkit};
use warpsmith_base::util::error::Error;
use warpsmith_base::world::World;
use warpsmith_base::world::console::Console;

/// Does what a build script does, but with a given set of environment variables.
pub struct Context {
    world: World,
    gpus: Gpus,
}

impl Context {
    /// Creates a context that prints nothing. It keeps its output for
    /// [`take_lines`](Self::take_lines).
    pub fn captured(env: Environment) -> Self {
        Self {
            world: World { env, console: Console::Captured(Mutex::default()) },
            gpus: Gpus::new(),
        }
    }

    /// Creates a context that prints instructions for Cargo, as a build script does.
    pub fn for_cargo(env: Environment) -> Self {
        Self { world: World { env, console: Console::Cargo }, gpus: Gpus::new() }
    }

    /// The context's environment variables.
    pub fn env(&self) -> &Environment {
        &self.world.env
    }

    /// Returns the output that was captured since the last call.
    pub fn take_lines(&self) -> Vec<Line> {
        self.world.console.take_lines()
    }

    /// The installed GPUs. The first call asks the machine for them.
    pub fn gpus(&self) -> &Survey {
        self.gpus.survey(self.env())
    }

    /// Every place where a toolkit is looked for, in order of precedence.
    pub fn toolkit_candidates(&self) -> impl Iterator<Item = Candidate> {
        toolkit::candidates(self.env())
    }

    /// Finds the toolkit, as [`Build::toolkit`] does.
    ///
    /// # Errors
    ///
    /// Fails as [`Build::toolkit`] does.
    pub fn toolkit(&self) -> Result<Toolkit, Error> {
        toolkit::find(&self.world)
    }

    /// Returns the host compiler that a toolkit's nvcc would run, or `None` if nvcc does not say.
    /// Without a toolkit, it is the one that nvcc usually runs. `scratch` is a folder for nvcc's
    /// temporary files.
    ///
    /// # Errors
    ///
    /// Fails if nvcc has no host compiler that it can use.
    pub fn host_compiler(
        &self,
        toolkit: Option<&Toolkit>,
        scratch: &Path,
    ) -> Result<Option<PathBuf>, Error> {
        let host = Host::choose(self.env(), None)?;
        match toolkit {
            Some(toolkit) => Ok(host.identify(toolkit, self.env(), scratch)?.path),
            None => host.expected(self.env()).map(Some),
        }
    }

    /// Chooses a build's targets, as [`Build::targets`] does.
    ///
    /// # Errors
    ///
    /// Fails as [`Build::targets`] does.
    pub fn targets(&self, build: &Build) -> Result<Targets, Error> {
        pipeline::choose_targets(&build.settings, &self.world, &self.gpus)
    }

    /// Runs a build as [`Build::try_compile`] does, and returns its metadata.
    ///
    /// # Errors
    ///
    /// Fails as [`Build::try_compile`] does, except that a name may be used again.
    pub fn compile(&self, build: &Build, name: &str) -> Result<metadata::Metadata, Error> {
        pipeline::run(&build.settings, name, &self.world, &self.gpus)
    }
}
