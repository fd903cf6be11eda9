//! What all steps of one build share, and how one step is run.

use super::advice::{advice, refuse_wide_headers};
use super::gate::Gate;
use super::launcher::Launcher;
use super::scratch::Scratch;
use super::warnings::diagnostics;
use crate::builder::Build;
use crate::cache::{Cache, Files, Manifests};
use crate::console::{Console, Line};
use crate::context::Context;
use crate::digest::{Digest, Key};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Host;
use crate::memo::{Memo, lock};
use crate::metadata::{Stage, Step};
use crate::plan::{Flags, Unit};
use crate::process::{Command, Group};
use crate::roots::Roots;
use crate::toolkit::{DryRun, QUERY_LIMIT, Toolkit};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::{thread, time::Instant};

/// Variables that change what nvcc or the host compiler makes.
const COMPILER_VARIABLES: [&str; 17] = [
    "INCLUDES",
    "SYSTEM_INCLUDES",
    "PTXAS_FLAGS",
    "OCG_FLAGS",
    "CUDAFE_FLAGS",
    "NVVM_FLAGS",
    "NVLINK_FLAGS",
    "LIBRARIES",
    "NV_NVVM_VERSION",
    "CCC_OVERRIDE_OPTIONS",
    "SOURCE_DATE_EPOCH",
    "GCC_EXEC_PREFIX",
    "COMPILER_PATH",
    "NIX_CFLAGS_COMPILE",
    "INCLUDE",
    "CL",
    "_CL_",
];
/// Lists of header folders, which the compiler would read relative to its scratch folder.
const HEADER_VARIABLES: [&str; 2] = ["CPATH", "CPLUS_INCLUDE_PATH"];

pub(crate) struct Session<'a> {
    pub(super) build: &'a Build,
    pub(super) context: &'a Context,
    pub(super) toolkit: &'a Toolkit,
    pub(super) roots: &'a Roots,
    pub(super) host: Host,
    pub(super) launcher: Option<Launcher>,
    pub(super) cache: Cache,
    pub(super) files: Files,
    pub(super) manifests: Manifests,
    /// The folders of each of [`HEADER_VARIABLES`] that is set.
    pub(super) header_lists: Vec<(&'static str, Vec<PathBuf>)>,
    pub(super) pack_options: Memo<Vec<String>, Result<Vec<String>>>,
    /// The programs that the output depends on.
    pub tools: Vec<PathBuf>,
    /// The tools and their environment, which every key starts with.
    identity: Digest,
    /// Whether a wrapper script or a variable turns on line or debug information for every file.
    always_records_positions: bool,
    pub(super) gate: Gate,
    processes: Group,
    failure: OnceLock<Error>,
    steps: Mutex<Vec<Step>>,
    // Last, so that it is removed after the processes are gone.
    pub(super) scratch: Scratch,
}

/// One run of a tool.
pub(super) struct Job<'a> {
    pub stage: Stage,
    pub source: &'a str,
    pub target: String,
    /// A guess at its length, in no particular unit. The longest goes first.
    pub weight: u64,
    /// How many processes it could keep busy.
    pub width: usize,
    pub folder: &'a Scratch,
}

impl<'a> Session<'a> {
    pub fn new(
        build: &'a Build,
        context: &'a Context,
        toolkit: &'a Toolkit,
        roots: &'a Roots,
        host: Host,
        folder: &Path,
    ) -> Result<Self> {
        let env = &context.env;
        let scratch = Scratch::for_build(folder)?;
        let cache = Cache::open(env)?;
        let compiler = host.identify(toolkit, env, scratch.path())?;
        let tools = crate::targets::sorted(toolkit.parts.iter().cloned().chain(compiler.path));
        let absolute =
            |name| env.folders(name).iter().map(|folder| roots.resolve(folder)).collect();
        let header_lists: Vec<(_, Vec<PathBuf>)> = HEADER_VARIABLES
            .into_iter()
            .filter(|name| env.setting(name).is_some())
            .map(|name| (name, absolute(name)))
            .collect();
        let always_records_positions =
            Flags { nvcc: compiler.traits.clone(), ..Flags::default() }.records_positions();
        let identity = Key::new("session")
            .with(
                Files::identify_tools(&tools, &cache)
                    .map_err(Error::io("read the tools beside", toolkit.nvcc()))?,
            )
            .with(toolkit.version().to_string())
            .with(&host.platform.triple)
            .with_all(compiler.traits)
            .with_all(
                COMPILER_VARIABLES
                    .map(|name| env.setting(name).unwrap_or_default().as_encoded_bytes()),
            );

        let cores = || thread::available_parallelism().map_or(1, usize::from);
        let allowed =
            env.cargo("NUM_JOBS").and_then(|jobs| jobs.parse().ok()).unwrap_or_else(cores);
        Ok(Self {
            build,
            context,
            toolkit,
            roots,
            host,
            launcher: Launcher::configured(env)?,
            cache,
            files: Files::new(),
            manifests: Manifests::new(),
            header_lists,
            pack_options: Memo::new(),
            tools,
            identity: identity.finish(),
            always_records_positions,
            gate: Gate::new(
                build.max_jobs.unwrap_or(allowed).min(allowed).max(1),
                matches!(context.console, Console::Cargo),
            ),
            processes: Group::new(),
            failure: OnceLock::new(),
            steps: Mutex::default(),
            scratch,
        })
    }

    /// Ends the session, and returns the steps that ran.
    pub fn finish(self) -> Vec<Step> {
        if let Some(trouble) = self.cache.close() {
            self.context.console.warn(trouble);
        }
        std::mem::take(&mut lock(&self.steps))
    }

    pub(super) fn key(&self, purpose: &str, flags: &Flags) -> Key {
        Key::new(purpose).with(self.identity).with_all(&flags.nvcc)
    }

    /// Whether a file's output changes when one of its lines moves.
    pub(super) fn records_positions(&self, unit: &Unit) -> bool {
        self.always_records_positions || unit.flags.records_positions()
    }

    /// nvcc with a file's flags. Each phase gets them all, and nvcc passes on those that apply.
    pub(super) fn nvcc(&self, flags: &Flags) -> Command {
        self.host.nvcc(self.toolkit).args(&flags.nvcc)
    }

    pub(super) fn dry_run(&self, command: Command, folder: &Scratch) -> Result<DryRun> {
        let asked = command
            .arg("--dryrun")
            .inside(folder.path())
            .set("TMPDIR", ".")
            .ask(&self.context.env, QUERY_LIMIT);
        Ok(DryRun::parse(&asked.map_err(Error::io("run", self.toolkit.nvcc()))?.output))
    }

    /// Runs a job when its turn comes, and returns what the tool printed. `command` is told how
    /// many processes it may use.
    pub(super) fn run(
        &self,
        job: Job,
        command: impl FnOnce(usize) -> Result<Command>,
    ) -> Result<String> {
        let Job { stage, source, target, weight, width, folder } = job;
        let stopped = || Error::new(ErrorKind::Compile, "the build was stopped");
        let slot = self.gate.enter(weight, width).ok_or_else(stopped)?;
        let mut command = command(slot.width)?.inside(folder.path());
        // sccache may start its server now, which outlives this folder.
        if !self.launcher.as_ref().is_some_and(|launcher| launcher.runs(&command)) {
            command = command.set("TMPDIR", ".");
            if cfg!(windows) {
                command = command.set("TEMP", ".").set("TMP", ".");
            }
        }
        for (name, folders) in &self.header_lists {
            command = command.set(name, std::env::join_paths(folders).unwrap_or_default());
        }
        let subject =
            if target.is_empty() { source.to_owned() } else { format!("{source} for {target}") };
        self.context.console.say(Line::Progress(format!("{} {subject}", stage.name())));

        let started = Instant::now();
        let finished = self
            .processes
            .run(&command, &self.context.env)
            .map_err(Error::io("run", &command.program))?;
        refuse_wide_headers(&finished.output, self.roots).map_err(|error| self.fail(error))?;
        if !finished.status.success() {
            let message = format!(
                "cannot {} {subject}:\n{}\n\ntoolkit: {}\ncommand: {command}",
                if stage == Stage::Object { "compile" } else { stage.name() },
                self.roots.shorten_within(diagnostics(&finished.output).trim_end()),
                self.toolkit
            );
            let launcher = self.launcher.as_ref().and_then(|launcher| launcher.advice(&command));
            let error = advice(&finished, &self.context.env)
                .into_iter()
                .chain(launcher)
                .fold(Error::new(ErrorKind::Compile, message), Error::help);
            // Before the slot is free, so that no further step starts.
            return Err(self.fail(error));
        }
        lock(&self.steps).push(Step {
            stage,
            source: source.to_owned(),
            target,
            time: started.elapsed(),
        });
        Ok(finished.output)
    }

    /// The file `product` and the tool's output: from the cache, or else from `run` in a new folder.
    pub(super) fn cached_run(
        &self,
        key: Digest,
        product: &str,
        run: impl FnOnce(&Scratch) -> Result<String>,
    ) -> Result<(Vec<u8>, String)> {
        if let Some(Ok([bytes, output])) = self.cache.get(key).map(<[_; 2]>::try_from) {
            return Ok((bytes, String::from_utf8_lossy(&output).into_owned()));
        }
        let folder = self.scratch.subfolder()?;
        let output = run(&folder)?;
        let bytes = folder.read(product)?;
        self.cache.put(key, &[&bytes, output.as_bytes()]);
        Ok((bytes, output))
    }

    /// Stops everything, and returns the first error, of which later ones are only the echo.
    pub(super) fn fail(&self, error: Error) -> Error {
        let first = self.failure.get_or_init(|| error).clone();
        self.gate.close();
        self.processes.kill();
        first
    }
}
