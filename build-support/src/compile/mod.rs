//! Carrying out a plan: every step is cached, and as many run at once as Cargo allows.
//!
//! Each folder uses only those before it in this list: `preprocess`, `steps`, `shards`,
//! `device_code`, `other_targets`, `probes`, `products`. The folders define worker structs, such as
//! `Preprocessor` and `Assembler`. This file creates each worker once for a build, and gives it the
//! other workers that it needs.

mod device_code;
mod other_targets;
mod preprocess;
mod probes;
mod products;
mod shards;
mod steps;

pub(crate) use products::Built;

use device_code::{DeviceCompiler, FrontEnd};
use other_targets::OtherTargets;
use preprocess::Preprocessor;
use probes::Prober;
use products::{Describer, ImageMaker, ObjectMaker, device_link, library};
use shards::Sharder;
use std::path::Path;
use std::sync::Arc;
use steps::{Assembler, Linker, Packer};
use warpsmith_base::cache::{Cache, Manifests};
use warpsmith_base::plan::Plan;
use warpsmith_base::toolkit::Toolkit;
use warpsmith_base::tools::{Compiler, Runner, Scratch};
use warpsmith_base::util::error::Result;
use warpsmith_base::util::memo::Memo;
use warpsmith_base::world::World;
use warpsmith_base::world::console::Console;
use warpsmith_base::world::roots::Roots;
use warpsmith_model::Product;
use warpsmith_util::lists::sort;

/// Identifies the code that writes the cache's entries. The crate's build script derives it from
/// the sources.
const CACHE_REVISION: &str = env!("WARPSMITH_CACHE_REVISION");

/// Compiles everything in the plan. `folder` is the build's folder in `OUT_DIR`.
pub(crate) fn run(
    plan: &Plan,
    toolkit: &Toolkit,
    world: &World,
    roots: &Roots,
    folder: &Path,
) -> Result<Built> {
    if plan.product.is_library() {
        plan.host.check_host_code()?;
    }
    let scratch = Scratch::for_build(folder)?;
    let cache = Cache::open(&world.env, CACHE_REVISION)?;
    let compiler = Compiler::new(toolkit, &plan.host, &world.env, roots, &cache, &scratch)?;
    let runner = Runner::new(world, roots, toolkit, plan.max_jobs, &scratch)?;
    let made = make(plan, &compiler, &runner, &cache, roots, &world.console);
    if let Some(trouble) = cache.close() {
        world.console.warn(trouble);
    }
    let mut built = made?;
    probes::constants::check_all_found(&plan.units, &built.modules, &built.failed_constants)?;
    // Most files share one list of the system's headers, which need be watched only once.
    sort(&mut built.inputs, &|a, b| Arc::as_ptr(a).cmp(&Arc::as_ptr(b)));
    built.inputs.dedup_by_key(|inputs| Arc::as_ptr(inputs));
    Ok(Built { steps: runner.take_steps(), tools: compiler.tools.clone(), ..built })
}

fn make(
    Plan { product, units, is_incremental, .. }: &Plan,
    compiler: &Compiler,
    runner: &Runner,
    cache: &Cache,
    roots: &Roots,
    console: &Console,
) -> Result<Built> {
    let scheduler = &runner.scheduler;
    let manifests = Manifests::new(roots);
    let preprocessor = &Preprocessor { compiler, runner, cache, roots, manifests };

    let sharder =
        &Sharder { compiler, runner, cache, preprocessor, console, tested: Memo::default() };
    let front_end = &FrontEnd { compiler, runner, cache, preprocessor, sharder };
    let assembler = &Assembler { compiler, runner, cache };
    let device = &DeviceCompiler { scheduler, front_end, assembler, roots };

    let others = &OtherTargets { compiler, runner, cache, preprocessor, roots, console };
    let prober = &Prober { compiler, runner, cache, preprocessor, roots };
    let describer =
        &Describer { scheduler, preprocessor, device, others, prober, cache, roots, console };

    let is_linked = product.links_device_code();
    let packer = &Packer { compiler, runner, cache, is_linked, options: Memo::default() };
    let linker = || Linker::new(compiler, runner, cache, console, units);
    let images = ImageMaker { compiler, cache, scheduler, device, packer };
    let objects = ObjectMaker { compiler, runner, cache, preprocessor, device, roots, console };

    match product {
        Product::Fatbins if *is_incremental => {
            describer.files(units, &|source| images.parts(source)).map(Built::in_parts)
        }
        Product::Fatbins => {
            describer.files(units, &|source| images.fatbin(source)).map(Built::with_twins)
        }
        Product::PtxTexts => {
            describer.files(units, &|source| images.ptx(source)).map(Built::with_twins)
        }
        Product::LinkedFatbin => {
            let files = describer.files(units, &|source| device.compile(source))?;
            device_link::fatbin(files, &linker(), packer, scheduler)
        }
        Product::Library => library::build(units, &objects, describer, None),
        Product::LinkedLibrary => library::build(units, &objects, describer, Some(&linker())),
    }
}
