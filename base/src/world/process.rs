//! The only module that starts processes. No process outlives the `Group` that started it.

use crate::util::memo::lock;
use crate::util::timeout::run_within;
use crate::world::environment::Environment;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{self, Child, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, io};

/// A command to run. Unlike the standard library's, it can be cloned and inspected.
#[derive(Clone, Debug)]
pub struct Command {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    /// Changes to the build's environment variables. A value of `None` removes the variable.
    pub variables: Vec<(OsString, Option<OsString>)>,
    /// The working folder.
    pub folder: Option<PathBuf>,
    /// A quicker command with the same result, which is tried first. If it fails, this command runs
    /// after all, and its error is the one reported.
    pub shortcut: Option<Box<Command>>,
    /// A jobserver for the program to use instead of the one that it would inherit from Cargo.
    pub jobserver: Option<jobserver::Client>,
}

impl Command {
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self {
            program: program.into(),
            args: Vec::new(),
            variables: Vec::new(),
            folder: None,
            shortcut: None,
            jobserver: None,
        }
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.args.push(arg.as_ref().to_owned());
        self
    }

    pub fn args<T: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = T>) -> Self {
        for arg in args {
            self.args.push(arg.as_ref().to_owned());
        }
        self
    }

    /// Sets an environment variable for the program.
    pub fn set(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.variables.push((name.into(), Some(value.into())));
        self
    }

    /// Hides an environment variable from the program.
    pub fn unset(mut self, name: &str) -> Self {
        self.variables.push((name.into(), None));
        self
    }

    /// Sets the program's working folder.
    pub fn inside(mut self, folder: &Path) -> Self {
        self.folder = Some(folder.to_owned());
        self
    }

    /// Gives the program a jobserver without tokens, so that it runs only one job at a time.
    pub fn with_empty_jobserver(self) -> io::Result<Self> {
        Ok(Self { jobserver: Some(jobserver::Client::new(0)?), ..self })
    }

    pub fn with_shortcut(self, shortcut: Self) -> Self {
        Self { shortcut: Some(Box::new(shortcut)), ..self }
    }

    fn prepare(&self, env: &Environment) -> process::Command {
        let mut command = process::Command::new(&self.program);
        command.args(&self.args).env_clear();
        for (name, value) in env.all() {
            command.env(name, value);
        }
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs a short query, and kills it if it takes longer than `limit`.
    pub fn ask(&self, env: &Environment, limit: Duration) -> io::Result<Finished> {
        let group = Arc::new(Group::new());
        let child = group.spawn(self.prepare(env))?;
        let waiting_group = Arc::clone(&group);
        // Another thread waits, since a process that is stuck in a broken driver may never die.
        if let Some(finished) = run_within(limit, move || waiting_group.wait(child))? {
            return finished;
        }
        group.kill();
        let message = format!("no answer within {} s", limit.as_secs());
        Err(io::Error::new(io::ErrorKind::TimedOut, message))
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.program.display())?;
        for arg in &self.args {
            let arg = arg.to_string_lossy();
            if arg.contains(' ') { write!(f, " {arg:?}")? } else { write!(f, " {arg}")? }
        }
        Ok(())
    }
}

/// The result of a program that has ended.
pub struct Finished {
    pub status: ExitStatus,
    /// Standard output followed by standard error. The tools are not consistent about which of the
    /// two they use. Its lines end in LF, on Windows too.
    pub output: String,
}

/// A set of processes that are killed together, along with all processes that they started.
pub(crate) struct Group(Mutex<Members>);

struct Members {
    /// On Unix, a shell that leads the process group, and kills the group once its input closes.
    /// The input also closes when this process dies, even by SIGKILL.
    watchdog: Option<Child>,
    /// The ids of the running processes, by which Windows kills them.
    running: Vec<u32>,
    killed: bool,
}

impl Group {
    pub fn new() -> Self {
        Self(Mutex::new(Members { watchdog: start_watchdog(), running: Vec::new(), killed: false }))
    }

    /// Runs a command, or its shortcut if that succeeds, and waits for it to end.
    pub fn run(&self, command: &Command, env: &Environment) -> io::Result<Finished> {
        if let Some(shortcut) = &command.shortcut {
            let variables = [&command.variables[..], &shortcut.variables].concat();
            let shortcut =
                Command { folder: command.folder.clone(), variables, ..(**shortcut).clone() };
            if let Ok(finished) = self.run(&shortcut, env)
                && finished.status.success()
            {
                return Ok(finished);
            }
        }
        let mut prepared = command.prepare(env);
        if let Some(jobserver) = &command.jobserver {
            jobserver.configure_make(&mut prepared);
        }
        self.wait(self.spawn(prepared)?)
    }

    fn spawn(&self, mut command: process::Command) -> io::Result<Child> {
        let mut members = lock(&self.0);
        if members.killed {
            return Err(io::ErrorKind::Interrupted.into());
        }
        #[cfg(unix)]
        if let Some(watchdog) = &members.watchdog {
            std::os::unix::process::CommandExt::process_group(&mut command, watchdog.id() as i32);
        }
        let child = command.spawn()?;
        members.running.push(child.id());
        Ok(child)
    }

    fn wait(&self, child: Child) -> io::Result<Finished> {
        let id = child.id();
        let finished = child.wait_with_output();
        lock(&self.0).running.retain(|running| *running != id);
        let process::Output { status, stdout, stderr } = finished?;
        let output = String::from_utf8_lossy(&[stdout, stderr].concat()).replace("\r\n", "\n");
        Ok(Finished { status, output })
    }

    /// Kills the running processes, and refuses to start any more.
    pub fn kill(&self) {
        let mut members = lock(&self.0);
        members.killed = true;
        if let Some(mut watchdog) = members.watchdog.take() {
            // `wait` first closes the watchdog's input, which makes it kill the group.
            let _ = watchdog.wait();
        }
        if cfg!(windows) {
            for id in &members.running {
                let _ = process::Command::new("taskkill")
                    .args(["/T", "/F", "/PID", &id.to_string()])
                    .output();
            }
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

#[cfg(unix)]
fn start_watchdog() -> Option<Child> {
    use std::os::unix::process::CommandExt;
    let mut shell = process::Command::new("/bin/sh");
    shell.args(["-c", "read line; kill -9 0"]).env_clear().process_group(0);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}

#[cfg(not(unix))]
fn start_watchdog() -> Option<Child> {
    None
}
