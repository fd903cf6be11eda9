//! Runs a build stage by stage: it gathers the sources, finds the toolkit, plans, compiles, and
//! emits the results.

mod basis;

use crate::compile::{self, Built};
use basis::Basis;
use warpsmith_base::emit;
use warpsmith_base::emit::out_dir::BuildFolder;
use warpsmith_base::emit::snapshot::{self, Snapshot, UPDATE_VARIABLE};
use warpsmith_base::emit::watch::{self, Watch};
use warpsmith_base::gpus::Gpus;
use warpsmith_base::plan::{self, Planner, Sources};
use warpsmith_base::settings::Settings;
use warpsmith_base::targets::{Origin, Targets};
use warpsmith_base::toolkit::Toolkit;
use warpsmith_base::util::error::{ErrorKind, Result};
use warpsmith_base::world::World;
use warpsmith_base::world::console::Line;
use warpsmith_base::world::roots::Roots;
use warpsmith_model::Metadata;

/// Runs only the stages that are needed to know the build's targets.
pub(crate) fn choose_targets(settings: &Settings, world: &World, gpus: &Gpus) -> Result<Targets> {
    match Basis::of(settings, world)? {
        Basis::Toolkit(toolkit) => Planner::new(settings, &toolkit, world, gpus)?.targets(),
        Basis::Snapshot { snapshot, .. } => {
            let codes = snapshot.read(&Roots::new(&world.env)?)?.codes;
            Ok(Targets { codes, origin: Origin::Snapshot })
        }
    }
}

/// Runs the build called `name`. If it fails, the results of its last run are removed.
pub(crate) fn run(settings: &Settings, name: &str, world: &World, gpus: &Gpus) -> Result<Metadata> {
    plan::check_name(settings, name)?;
    let roots = Roots::new(&world.env)?;
    let run = Run { settings, world, gpus, folder: BuildFolder::new(&roots.out_dir, name), roots };
    world.console.say(Line::Progress(format!("building `{name}`")));
    run.folder.forget_recipes();
    let result = run.stages();
    if let Err(error) = &result {
        run.folder.withdraw(&world.console);
        // `watch::for_a_toolkit` covers a missing toolkit, and reruns the script only once one may
        // have appeared.
        if error.kind() != ErrorKind::NoToolkit {
            watch::after_a_failure(world);
        }
    }
    result
}

/// What all stages of one build share.
struct Run<'a> {
    settings: &'a Settings,
    world: &'a World,
    gpus: &'a Gpus,
    roots: Roots,
    folder: BuildFolder,
}

impl Run<'_> {
    fn stages(&self) -> Result<Metadata> {
        let Self { settings, world, roots, folder, .. } = self;
        plan::check_settings(settings)?;
        let sources = plan::gather(settings, roots, &world.console)?;
        let mut watch = Watch::default();
        watch.folders.extend_from_slice(&sources.folders);
        for file in &sources.files {
            watch.files.push(file.path.clone());
        }
        let metadata = match Basis::of(settings, world)? {
            Basis::Toolkit(toolkit) => self.compile(&sources, &toolkit, &mut watch)?,
            Basis::Snapshot { snapshot, reason } => {
                self.use_snapshot(&sources, &snapshot, reason, &mut watch)?
            }
        };
        folder.write_record(&metadata, &world.console)?;
        // The watch list comes last, since Cargo would print its many lines above an error.
        watch.emit(&folder.path.join("watch"), roots, world);
        Ok(metadata)
    }

    /// Plans, compiles and delivers the build, and adds every input to `watch`.
    fn compile(&self, sources: &Sources, toolkit: &Toolkit, watch: &mut Watch) -> Result<Metadata> {
        let Self { settings, world, gpus, roots, folder } = self;
        let planner = Planner::new(settings, toolkit, world, gpus)?;
        let plan = planner.plan(&folder.name, sources, roots)?;
        folder.write_recipes(&emit::recipes::encode(&plan, toolkit, roots))?;
        let (name, targets) = (&folder.name, &planner.chosen);
        let progress = format!("{name}: {toolkit}; {targets}, from {}", targets.origin);
        world.console.say(Line::Progress(progress));

        let Built { modules, images, inputs, embedded, tools, steps, .. } =
            compile::run(&plan, toolkit, world, roots, &folder.path)?;
        watch.files.extend(tools);
        watch.files.extend(embedded);
        watch.add_inputs(&inputs, roots);
        for unit in &plan.units {
            watch.header_folders.extend(unit.flags.include_dirs());
        }
        let metadata = Metadata {
            product: plan.product,
            toolkit: toolkit.version(),
            driver: plan.driver,
            codes: planner.targets()?.codes,
            settings: snapshot::settings_digest(settings, sources),
            inputs: snapshot::own_inputs(&inputs, roots),
            modules,
            steps,
        };
        emit::deliver(&metadata, &images, &plan.linking, toolkit, folder, world)?;
        self.maintain_snapshot(&metadata, watch)?;
        Ok(metadata)
    }

    /// Writes the snapshot if the user asked for that. Otherwise it warns if the snapshot is stale.
    fn maintain_snapshot(&self, metadata: &Metadata, watch: &mut Watch) -> Result<()> {
        let Self { settings, world, roots, .. } = self;
        let Some(snapshot) = Snapshot::of(settings, roots, &world.env) else { return Ok(()) };
        if world.env.switch(UPDATE_VARIABLE)? == Some(true) {
            return snapshot.write(metadata, roots, &world.console);
        }
        let complaint = match snapshot.read(roots) {
            Ok(stored) => snapshot
                .staleness(&stored, metadata.settings, roots)
                .or_else(|| snapshot.outdated_types(&stored, metadata)),
            Err(unusable) => Some(unusable.to_string()),
        };
        if let Some(complaint) = complaint {
            world.console.warn(complaint);
        }
        if snapshot.path.exists() {
            watch.files.push(snapshot.path);
        } else {
            watch.absent.push(snapshot.path);
        }
        Ok(())
    }

    /// Makes the bindings from the snapshot, and warns that they cannot run.
    fn use_snapshot(
        &self,
        sources: &Sources,
        snapshot: &Snapshot,
        reason: &str,
        watch: &mut Watch,
    ) -> Result<Metadata> {
        let Self { settings, world, roots, folder, .. } = self;
        let metadata = snapshot.read(roots)?;
        world.console.warn(format!(
            "{reason}, so `{}` comes from its snapshot: it type-checks, and cannot run",
            folder.name
        ));
        let digest = snapshot::settings_digest(settings, sources);
        if let Some(complaint) = snapshot.staleness(&metadata, digest, roots) {
            world.console.warn(complaint);
        }
        for (input, _) in &metadata.inputs {
            let path = roots.expand(input);
            if path.exists() {
                watch.files.push(path);
            }
        }
        watch.files.push(snapshot.path.clone());
        emit::deliver_from_snapshot(&metadata, folder, &world.console)?;
        Ok(metadata)
    }
}
