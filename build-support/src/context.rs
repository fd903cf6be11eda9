//! A build's view of the world outside it.

use crate::console::{Console, Line};
use crate::environment::Environment;
use crate::gpus::{self, Survey};
use crate::memo::lock;
use std::sync::{Mutex, OnceLock};

pub struct Context {
    pub env: Environment,
    pub(crate) console: Console,
    gpus: OnceLock<Survey>,
}

impl Context {
    /// For a build script: the process's environment, and Cargo as the listener.
    pub fn of_build_script() -> Self {
        Self { env: Environment::of_process(), console: Console::Cargo, gpus: OnceLock::new() }
    }

    /// Prints nothing, and keeps what was said for [`take_lines`](Self::take_lines).
    pub fn captured(env: Environment) -> Self {
        Self { env, console: Console::Captured(Mutex::default()), gpus: OnceLock::new() }
    }

    pub fn take_lines(&self) -> Vec<Line> {
        match &self.console {
            Console::Cargo => Vec::new(),
            Console::Captured(lines) => std::mem::take(&mut lock(lines)),
        }
    }

    /// The installed GPUs. A script asks once for all its builds, since a probe can be slow.
    pub fn gpus(&self) -> &Survey {
        static OF_PROCESS: OnceLock<Survey> = OnceLock::new();
        let survey = if matches!(self.console, Console::Cargo) { &OF_PROCESS } else { &self.gpus };
        survey.get_or_init(|| gpus::survey(&self.env))
    }

    /// Tells Cargo of every setting that has been read.
    pub(crate) fn watch_settings(&self) {
        self.env.watched().into_iter().for_each(|name| self.console.say(Line::WatchVariable(name)));
    }
}
