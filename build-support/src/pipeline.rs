//! A whole build, stage by stage:
//! environment, toolkit and GPUs, targets, plan, compile, bindings.

use crate::bindings;
use crate::builder::{Build, Output};
use crate::compile::{self, Results, Session};
use crate::console::Line;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::host::{Host, Platform};
use crate::metadata::Metadata;
use crate::out_dir::{self, BINDINGS_FILE, REPORT_FILE, write_if_changed};
use crate::plan::{self, Planner, Sources, Unit};
use crate::roots::Roots;
use crate::snapshot::{self, Snapshot, UPDATE_VARIABLE};
use crate::static_lib::{Library, Member};
use crate::targets::{self, Origin, Targets};
use crate::toolkit::{self, Toolkit};
use crate::watch::{self, Watch};
use std::path::PathBuf;
use warpsmith_arch::CudaVersion;

/// What the bindings are made from.
enum Basis {
    Toolkit(Toolkit),
    /// With the reason, as a clause.
    Snapshot(Snapshot, &'static str),
}

fn basis(build: &Build, context: &Context) -> Result<Basis> {
    let snapshot = || Roots::new(&context.env).map(|roots| Snapshot::of(build, &roots));
    let updating = context.env.switch(UPDATE_VARIABLE)? == Some(true);
    let reason = if context.env.switch("WARPSMITH_CHECK_ONLY")? == Some(true) {
        Some("WARPSMITH_CHECK_ONLY is set")
    } else {
        context.env.setting("DOCS_RS").map(|_| "this is docs.rs")
    };
    if let Some(reason) = reason.filter(|_| !updating) {
        match snapshot()? {
            Some(snapshot) => return Ok(Basis::Snapshot(snapshot, reason)),
            None => context.console.warn(format!(
                "{reason}, but the build names no `.snapshot(..)`, so it needs nvcc"
            )),
        }
    }
    match toolkit::find(context) {
        Ok(toolkit) => Ok(Basis::Toolkit(toolkit)),
        Err(error) if error.kind() == ErrorKind::NoToolkit && !updating => {
            let advised = || {
                error.help("to type-check without CUDA, as on docs.rs, the crate can commit a `.snapshot(..)`")
            };
            let snapshot = snapshot()?.ok_or_else(advised)?;
            watch::for_a_toolkit(context);
            Ok(Basis::Snapshot(snapshot, "no CUDA toolkit was found"))
        }
        Err(error) => Err(error),
    }
}

pub fn choose_targets(build: &Build, context: &Context) -> Result<Targets> {
    match basis(build, context)? {
        Basis::Snapshot(snapshot, _) => {
            Ok(Targets { codes: snapshot.read()?.codes, origin: Origin::Snapshot })
        }
        Basis::Toolkit(toolkit) => {
            let chosen = targets::choose(build, &toolkit, context)?;
            Ok(Targets {
                codes: plan::codes_for(build, &build.common, &chosen, &toolkit, context)?,
                ..chosen
            })
        }
    }
}

pub fn run(build: &Build, name: &str, context: &Context) -> Result<Metadata> {
    plan::check_settings(build, name)?;
    let roots = Roots::new(&context.env)?;
    let folder = out_dir::folder(&roots.out_dir, name);
    context.console.say(Line::Progress(announcement(name)));
    run_stages(build, name, context, roots, folder.clone()).inspect_err(|error| {
        // A script may go on after an error, and must then not include the last build's kernels.
        for earlier in [BINDINGS_FILE, REPORT_FILE] {
            let _ = std::fs::remove_file(folder.join(earlier));
        }
        // A missing toolkit has a watch of its own, which does not rerun the script in vain.
        if error.kind() != ErrorKind::NoToolkit {
            watch::after_a_failure(context);
        }
    })
}

/// A build's first line of progress. Cargo keeps it, and so shows which builds a script still makes.
pub fn announcement(name: &str) -> String {
    format!("building `{name}`")
}

fn run_stages(
    build: &Build,
    name: &str,
    context: &Context,
    roots: Roots,
    folder: PathBuf,
) -> Result<Metadata> {
    let sources = plan::gather(build, &roots, &context.console)?;
    let run = Run { build, name, context, roots, sources, folder };

    let mut watch =
        Watch { folders: run.sources.folders.iter().cloned().collect(), ..Watch::default() };
    watch.files.extend(run.sources.files.iter().map(|file| file.path.clone()));
    let metadata = match basis(build, context)? {
        Basis::Toolkit(toolkit) => run.compile(&toolkit, &mut watch)?,
        Basis::Snapshot(snapshot, reason) => run.stand_in(&snapshot, reason, &mut watch)?,
    };
    write_if_changed(&run.folder.join(REPORT_FILE), metadata.encode())?;
    // Only now, since Cargo would print these many lines above an error.
    watch.emit(&run.folder.join("watch"), &run.roots, context);
    Ok(metadata)
}

struct Run<'a> {
    build: &'a Build,
    name: &'a str,
    context: &'a Context,
    roots: Roots,
    sources: Sources,
    folder: PathBuf,
}

impl Run<'_> {
    fn compile(&self, toolkit: &Toolkit, watch: &mut Watch) -> Result<Metadata> {
        let Self { build, name, context, roots, .. } = self;
        let targets = targets::choose(build, toolkit, context)?;
        let units = Planner { build, name, toolkit, targets: &targets, roots, context }
            .units(&self.sources)?;
        let host = Host::choose(&context.env, host_compiler_of(&units)?)?;
        context
            .console
            .say(Line::Progress(format!("{name}: {toolkit}; {targets}, from {}", targets.origin)));

        let session = Session::new(build, context, toolkit, roots, host, &self.folder)?;
        let results = compile::compile_all(&session, &units);
        watch.files.extend(session.tools.iter().cloned());
        let steps = session.finish();
        let Results { files, linked, inputs } = results?;
        watch.add_inputs(&inputs, roots);

        let (mut images, modules): (Vec<_>, Vec<_>) =
            files.into_iter().map(|file| (file.bytes, file.module)).unzip();
        let mut metadata = Metadata {
            output: build.output,
            toolkit: toolkit.version(),
            driver: oldest_driver(toolkit, &units),
            codes: plan::codes_for(build, &build.common, &targets, toolkit, context)?,
            linked: linked.is_some(),
            settings: snapshot::settings(build, &self.sources),
            inputs: snapshot::own_inputs(&inputs, roots),
            modules,
            steps,
        };
        if build.output != Output::StaticLib && metadata.linked {
            images.clear();
        }
        images.extend(linked);
        metadata
            .modules
            .iter_mut()
            .zip(&images)
            .for_each(|(module, image)| module.image_bytes = image.len() as u64);
        self.deliver(&metadata, &images, toolkit)?;
        self.maintain_snapshot(&metadata, watch)?;
        Ok(metadata)
    }

    fn deliver(&self, metadata: &Metadata, images: &[Vec<u8>], toolkit: &Toolkit) -> Result<()> {
        let Self { build, name, context, folder, .. } = self;
        if build.output == Output::StaticLib {
            let library =
                Library { build, name, toolkit, platform: &Platform::of(&context.env), folder };
            let sources = metadata.modules.iter().map(|module| module.source.as_str());
            let named = sources.chain(["device-link"]).zip(images);
            let members: Vec<_> = named.map(|(source, bytes)| Member { source, bytes }).collect();
            return library.archive_and_link(&members, context);
        }
        // A linked file may be there only for the device functions that others call.
        let is_empty = |module: &&crate::metadata::Module| module.kernels.is_empty();
        let expected = metadata.linked && !metadata.modules.iter().all(|module| is_empty(&module));
        for module in metadata.modules.iter().filter(is_empty).filter(|_| !expected) {
            context.console.warn(format!(
                "{} has no kernels; a template needs `.instantiate(..)`, and a file that others include is best named .cuh",
                module.source
            ));
        }
        let code = bindings::generate(metadata, true)?;
        for (index, image) in images.iter().enumerate() {
            write_if_changed(&folder.join(bindings::image_file(metadata, index)), image)?;
        }
        write_if_changed(&folder.join(BINDINGS_FILE), code)
    }

    fn maintain_snapshot(&self, metadata: &Metadata, watch: &mut Watch) -> Result<()> {
        let Some(snapshot) = Snapshot::of(self.build, &self.roots) else { return Ok(()) };
        if self.context.env.switch(UPDATE_VARIABLE)? == Some(true) {
            return snapshot.write(metadata);
        }
        let complaint = match snapshot.read() {
            Ok(stored) => snapshot.staleness(&stored, metadata.settings, &self.roots),
            Err(unusable) => Some(unusable.to_string()),
        };
        complaint.into_iter().for_each(|complaint| self.context.console.warn(complaint));
        if snapshot.path.exists() { &mut watch.files } else { &mut watch.absent }
            .insert(snapshot.path);
        Ok(())
    }

    fn stand_in(&self, snapshot: &Snapshot, reason: &str, watch: &mut Watch) -> Result<Metadata> {
        let metadata = snapshot.read()?;
        let console = &self.context.console;
        console.warn(format!(
            "{reason}, so `{}` comes from its snapshot: it type-checks, and cannot run",
            self.name
        ));
        let stale = snapshot.staleness(
            &metadata,
            snapshot::settings(self.build, &self.sources),
            &self.roots,
        );
        stale.into_iter().for_each(|stale| console.warn(stale));

        let inputs = metadata.inputs.iter().map(|(path, _)| self.roots.expand(path));
        watch.files.extend(inputs.filter(|path| path.exists()).chain([snapshot.path.clone()]));
        if self.build.output != Output::StaticLib {
            write_if_changed(
                &self.folder.join(BINDINGS_FILE),
                bindings::generate(&metadata, false)?,
            )?;
        }
        Ok(metadata)
    }
}

fn host_compiler_of(units: &[Unit]) -> Result<Option<&str>> {
    match units.iter().find(|unit| unit.flags.ccbin != units[0].flags.ccbin) {
        None => Ok(units[0].flags.ccbin.as_deref()),
        Some(other) => Err(Error::input(format!(
            "{} and {} have different -ccbin flags",
            units[0].name, other.name
        ))
        .help("a build has one host compiler; use two builds")),
    }
}

fn oldest_driver(toolkit: &Toolkit, units: &[Unit]) -> CudaVersion {
    let of_major = CudaVersion::new(toolkit.version().major, 0);
    let compresses =
        units.iter().any(|unit| unit.flags.nvcc.iter().any(|flag| flag.contains("compress-mode")));
    if compresses { of_major.max(CudaVersion::new(12, 4)) } else { of_major }
}
