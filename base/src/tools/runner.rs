//! Running one tool once a job slot is free, recording that as a step, and explaining its failure.

use super::diagnostics::{diagnostics, errors_first};
use super::launcher::Launcher;
use super::quotes::Quoter;
use super::retry::{Try, retry_unless};
use super::scheduler::Scheduler;
use super::scratch::Scratch;
use crate::cache::Cache;
use crate::toolkit::{Toolkit, advice, blames_the_code, ran_out_of_memory, targets_that_suit};
use crate::util::encoding::refuse_wide_encoding;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::memo::lock;
use crate::util::shell::without_echoes;
use crate::world::World;
use crate::world::console::Line;
use crate::world::process::{Command, Finished};
use crate::world::roots::Roots;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use warpsmith_model::{Stage, Step};
use warpsmith_util::digest::Digest;
use warpsmith_util::lists::sorted;

/// The bytes that must still fit on the disk after a tool has succeeded. On a full disk several
/// tools stop writing and exit with 0, and the disk is then still full.
const ROOM_AFTER_SUCCESS: usize = 16 << 10;
/// The bytes that must fit on the disk after a tool has crashed, to rule out a full disk as the
/// cause. This is more than after a success, because nvcc deletes its temporary files when one of
/// its tools crashes.
const ROOM_AFTER_FAILURE: usize = 32 << 20;

/// One step of a build, as the scheduler and the progress lines see it.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub stage: Stage,
    /// The file that it works on, as messages name it.
    pub source: &'a str,
    /// What the file is compiled for, such as `sm_80` or `the host`. It may be empty.
    pub target: &'a str,
    /// Of the waiting jobs, the one with the highest priority starts first. Most jobs use an
    /// estimate of their duration as the priority, so that the longest ones do not start last.
    pub priority: u64,
    /// How many processes or threads it could keep busy.
    pub width: usize,
}

impl<'a> Job<'a> {
    /// The priority of a job that goes before all others.
    pub const FIRST: u64 = u64::MAX;
    /// The priority of a job that goes after all others.
    pub const LAST: u64 = 0;

    pub fn new(stage: Stage, source: &'a str, target: &'a str, priority: u64) -> Self {
        Self { stage, source, target, priority, width: 1 }
    }

    fn subject(&self) -> String {
        let Self { source, target, .. } = *self;
        if target.is_empty() { source.to_owned() } else { format!("{source} for {target}") }
    }
}

/// The outcome of a tool whose failure does not end the build.
pub struct Attempt {
    pub succeeded: bool,
    pub output: String,
}

/// The file that a tool wrote, and what the tool printed.
pub struct ToolResult {
    pub bytes: Vec<u8>,
    pub output: String,
}

/// Makes a job's command when the job starts, from the number of job slots that it got.
type MakeCommand<'a> = &'a dyn Fn(usize) -> Result<Command>;

/// Finds a remedy for what a failed tool printed.
type Advise<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Clone, Copy)]
enum OnFailure<'a> {
    StopTheBuild(Advise<'a>),
    /// The caller gets the output, unless the machine ran out of memory or disk space.
    Return,
}

pub struct Runner<'a> {
    world: &'a World,
    roots: &'a Roots,
    toolkit: &'a Toolkit,
    pub launcher: Option<Launcher>,
    pub scheduler: Scheduler,
    scratch: &'a Scratch,
    steps: Mutex<Vec<Step>>,
}

impl<'a> Runner<'a> {
    pub fn new(
        world: &'a World,
        roots: &'a Roots,
        toolkit: &'a Toolkit,
        max_jobs: Option<usize>,
        scratch: &'a Scratch,
    ) -> Result<Self> {
        let launcher = Launcher::configured(&world.env)?;
        let scheduler = Scheduler::new(max_jobs, world);
        Ok(Self { world, roots, toolkit, launcher, scheduler, scratch, steps: Mutex::default() })
    }

    /// An empty folder for a tool to run in.
    pub fn new_folder(&self) -> Result<Scratch> {
        self.scratch.subfolder()
    }

    /// Runs a tool in `folder`, and returns what it printed. Its failure stops the build.
    pub fn run(&self, job: Job, folder: &Scratch, command: &Command) -> Result<String> {
        self.run_with(job, folder, &|_| Ok(command.clone()))
    }

    /// Like [`run`](Self::run), for a command that is made only when the job starts.
    pub fn run_with(&self, job: Job, folder: &Scratch, command: MakeCommand) -> Result<String> {
        self.run_advised(job, folder, command, &|_| None)
    }

    /// Like [`run_with`](Self::run_with), for a caller that may know the remedy for a failure.
    pub fn run_advised(
        &self,
        job: Job,
        folder: &Scratch,
        command: MakeCommand,
        advise: Advise,
    ) -> Result<String> {
        Ok(self.execute(job, folder, command, OnFailure::StopTheBuild(advise))?.output)
    }

    /// Runs a tool whose failure does not stop the build, such as on code that may not compile.
    pub fn attempt(&self, job: Job, folder: &Scratch, command: &Command) -> Result<Attempt> {
        self.attempt_with(job, folder, &|_| Ok(command.clone()))
    }

    /// Like [`attempt`](Self::attempt), for a command that is made only when the job starts.
    pub fn attempt_with(
        &self,
        job: Job,
        folder: &Scratch,
        command: MakeCommand,
    ) -> Result<Attempt> {
        self.execute(job, folder, command, OnFailure::Return)
    }

    /// Attempts a tool whose outcome decides how a file is compiled. The first try goes through the
    /// launcher, if there is one. Unless its result `is_final`, the tool runs again without the
    /// launcher (see [`retry_unless`]).
    pub fn attempt_with_retry(
        &self,
        job: Job,
        folder: &Scratch,
        tool: &Command,
        is_final: &dyn Fn(&Attempt) -> bool,
    ) -> Result<Attempt> {
        let launched = self.launcher.as_ref().map(|launcher| launcher.wrap(tool.clone()));
        let mut failed_command = None;
        let attempt = retry_unless(is_final, &mut |number| {
            let (Try::First, Some(launched)) = (number, &launched) else {
                return self.attempt(job, folder, tool);
            };
            let attempt = self.attempt(job, folder, launched)?;
            failed_command = (!attempt.succeeded).then_some(launched);
            Ok(attempt)
        })?;
        if let Some(launched) = failed_command
            && attempt.succeeded
        {
            // The tool failed only through the launcher. Running it that way once more stops the
            // build with the launcher's error, unless the failure was a passing one.
            self.run(job, folder, launched)?;
        }
        Ok(attempt)
    }

    /// Returns the result that the cache has under `key`. If there is none, `run` gets a new
    /// folder, in which it must have a tool write `file`, and returns what that tool printed.
    pub fn cached(
        &self,
        cache: &Cache,
        key: Digest,
        file: &str,
        run: &dyn Fn(&Scratch) -> Result<String>,
    ) -> Result<ToolResult> {
        if let Some(entry) = cache.get(key)
            && let Ok([bytes, output]) = <[_; 2]>::try_from(entry)
        {
            return Ok(ToolResult { bytes, output: String::from_utf8_lossy(&output).into_owned() });
        }
        let folder = self.new_folder()?;
        let output = run(&folder)?;
        let bytes = folder.read_complete(file)?;
        cache.put(key, &[&bytes, output.as_bytes()]);
        Ok(ToolResult { bytes, output })
    }

    /// Does a job's work in this process. It takes a job slot and counts as a step like any other.
    pub fn in_process<T>(&self, job: Job, work: &dyn Fn() -> T) -> Result<T> {
        let _slot = self.scheduler.wait_for_slot(job.priority, job.width)?;
        self.announce(job);
        let started = Instant::now();
        let result = work();
        self.record(job, started.elapsed());
        Ok(result)
    }

    /// The steps that have run, in the order in which they ended.
    pub fn take_steps(&self) -> Vec<Step> {
        std::mem::take(&mut lock(&self.steps))
    }

    fn execute(
        &self,
        job: Job,
        folder: &Scratch,
        command: MakeCommand,
        on_failure: OnFailure,
    ) -> Result<Attempt> {
        let slot = self.scheduler.wait_for_slot(job.priority, job.width)?;
        let command = self.confined(command(slot.width)?, folder);
        self.announce(job);

        let started = Instant::now();
        let finished = self.scheduler.processes.run(&command, &self.world.env);
        let mut finished = finished.map_err(Error::io("run", &command.program))?;
        finished.output = without_echoes(&finished.output);
        let time = started.elapsed();
        // The build is stopped while the slot is still held, so that no further step starts.
        let checked = self.check(job, folder, &command, &finished, on_failure);
        checked.map_err(|error| self.scheduler.fail(error))?;
        self.record(job, time);
        Ok(Attempt { succeeded: finished.status.success(), output: finished.output })
    }

    /// Fails if the build cannot go on after this run of a tool.
    fn check(
        &self,
        job: Job,
        folder: &Scratch,
        command: &Command,
        finished: &Finished,
        on_failure: OnFailure,
    ) -> Result<()> {
        self.refuse_wide_headers(&finished.output)?;
        if finished.status.success() {
            return folder.check_room(ROOM_AFTER_SUCCESS);
        }
        if !blames_the_code(finished) {
            folder.check_room(ROOM_AFTER_FAILURE)?;
        }
        let remedy = match on_failure {
            OnFailure::StopTheBuild(advise) => advise(&finished.output),
            OnFailure::Return if ran_out_of_memory(finished) => None,
            OnFailure::Return => return Ok(()),
        };
        let error = self.explain(job, command, finished);
        match remedy {
            Some(remedy) => Err(error.help(remedy)),
            None => Err(error),
        }
    }

    fn announce(&self, job: Job) {
        self.world.console.say(Line::Progress(format!("{} {}", job.stage.name(), job.subject())));
    }

    fn record(&self, job: Job, time: Duration) {
        let (source, target) = (job.source.to_owned(), job.target.to_owned());
        lock(&self.steps).push(Step { stage: job.stage, source, target, time });
    }

    /// Makes a command run in `folder`, and keep its temporary files there.
    fn confined(&self, command: Command, folder: &Scratch) -> Command {
        let command = command.inside(folder.path());
        // A launcher keeps the usual temporary folder, since sccache may start a server that
        // outlives this folder.
        if let Some(launcher) = &self.launcher
            && launcher.runs(&command)
        {
            return command;
        }
        let command = command.set("TMPDIR", ".");
        if cfg!(windows) { command.set("TEMP", ".").set("TMP", ".") } else { command }
    }

    fn explain(&self, job: Job, command: &Command, finished: &Finished) -> Error {
        let output = self.roots.shorten_within(diagnostics(&finished.output).trim_end());
        let action = if job.stage == Stage::Object { "compile" } else { job.stage.name() };
        let subject = job.subject();
        let account = match errors_first(&Quoter::new(self.roots).requote(&output)) {
            Some(errors) => format!("{errors}\n\ncannot {action} {subject}"),
            None => format!("cannot {action} {subject}:\n{output}\n"),
        };
        let message = format!("{account}\ntoolkit: {}\ncommand: {command}", self.toolkit);
        let mut error = Error::new(ErrorKind::Compile, message);
        let (toolkit, env) = (self.toolkit, &self.world.env);
        let of_ptxas = targets_that_suit(&finished.output, command, toolkit, env);
        if let Some(remedy) = of_ptxas.or_else(|| advice(finished, toolkit, env)) {
            error = error.help(remedy);
        }
        if let Some(launcher) = &self.launcher
            && launcher.runs(command)
        {
            error = error.help(launcher.advice());
        }
        error
    }

    /// Gives a one-line error in place of the pages of errors that a header in UTF-16 causes.
    fn refuse_wide_headers(&self, output: &str) -> Result<()> {
        let mut files = Vec::new();
        for line in output.lines() {
            if let Some((place, _)) = line.split_once(": warning: null character") {
                files.push(place.trim_end_matches(|c: char| c == ':' || c.is_ascii_digit()));
            }
        }
        for file in sorted(files) {
            let content = std::fs::read(file).unwrap_or_default();
            refuse_wide_encoding(&self.roots.shorten(file), &content)?;
        }
        Ok(())
    }
}
