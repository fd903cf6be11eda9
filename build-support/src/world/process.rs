//! The one place that starts processes, none of which outlives its [`Group`].

use crate::util::memo::lock;
use crate::world::environment::Environment;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{self, Child, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::{fmt, io, thread, time::Duration};

/// A command line as a value.
#[derive(Clone, Debug)]
pub(crate) struct Command {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    /// Changes to the build's environment; `None` removes a variable.
    pub variables: Vec<(OsString, Option<OsString>)>,
    pub folder: Option<PathBuf>,
    /// A quicker way to the same result. If that fails, this runs after all, and gives the error.
    pub shortcut: Option<Box<Command>>,
    /// One of its own, in place of any that it would inherit.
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

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args<T: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = T>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    pub fn set(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.variables.push((name.into(), Some(value.into())));
        self
    }

    pub fn unset(mut self, name: &str) -> Self {
        self.variables.push((name.into(), None));
        self
    }

    pub fn inside(mut self, folder: &Path) -> Self {
        self.folder = Some(folder.to_owned());
        self
    }

    pub fn with_empty_jobserver(self) -> io::Result<Self> {
        Ok(Self { jobserver: Some(jobserver::Client::new(0)?), ..self })
    }

    pub fn with_shortcut(self, shortcut: Self) -> Self {
        Self { shortcut: Some(Box::new(shortcut)), ..self }
    }

    fn prepare(&self, env: &Environment) -> process::Command {
        let mut command = process::Command::new(&self.program);
        command.args(&self.args).env_clear().envs(env.all());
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

    /// Runs a short query, and gives up on it after `limit`.
    pub fn ask(&self, env: &Environment, limit: Duration) -> io::Result<Finished> {
        let group = Arc::new(Group::new());
        let child = group.spawn(self.prepare(env))?;
        let (sender, receiver) = mpsc::channel();
        let waiting_group = Arc::clone(&group);
        // Not joined: a process stuck inside a broken driver may never die.
        thread::Builder::new().spawn(move || sender.send(waiting_group.wait(child)))?;
        receiver.recv_timeout(limit).unwrap_or_else(|_| {
            group.kill();
            Err(io::Error::new(
                io::ErrorKind::TimedOut,
                format!("no answer within {} s", limit.as_secs()),
            ))
        })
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

pub(crate) struct Finished {
    pub status: ExitStatus,
    /// Standard output, then standard error: these tools are not consistent about which they use.
    pub output: String,
}

/// Processes that can be killed together, with all that they started.
pub(crate) struct Group(Mutex<Members>);

struct Members {
    /// On Unix, a shell that leads the process group and kills it once its input closes. That
    /// also happens when this process dies, even by SIGKILL.
    watchdog: Option<Child>,
    running: Vec<u32>,
    killed: bool,
}

impl Group {
    pub fn new() -> Self {
        Self(Mutex::new(Members { watchdog: start_watchdog(), running: Vec::new(), killed: false }))
    }

    pub fn run(&self, command: &Command, env: &Environment) -> io::Result<Finished> {
        if let Some(shortcut) = &command.shortcut {
            let variables = [&command.variables[..], &shortcut.variables].concat();
            let shortcut =
                Command { folder: command.folder.clone(), variables, ..(**shortcut).clone() };
            match self.run(&shortcut, env) {
                Ok(finished) if finished.status.success() => return Ok(finished),
                _ => {}
            }
        }
        let mut prepared = command.prepare(env);
        command.jobserver.iter().for_each(|jobserver| jobserver.configure_make(&mut prepared));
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
        Ok(Finished {
            status,
            output: String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned(),
        })
    }

    pub fn kill(&self) {
        let mut members = lock(&self.0);
        members.killed = true;
        if let Some(mut watchdog) = members.watchdog.take() {
            // `wait` closes its input first.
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
