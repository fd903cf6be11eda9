//! A build's access to everything outside the process.
//!
//! Only `environment` reads variables, only `process` starts programs, and only `console` prints. A
//! test can therefore give each build a [`World`] of its own.

pub mod console;
pub mod environment;
pub mod files;
pub mod process;
pub mod roots;
pub(crate) mod update_lock;

use console::{Console, Line};
use environment::Environment;

/// The environment that a build reads, and the console to which it prints.
pub struct World {
    pub env: Environment,
    pub console: Console,
}

impl World {
    /// Tells Cargo to watch every variable that has been read as a setting.
    pub fn watch_settings(&self) {
        for name in self.env.watched() {
            self.console.say(Line::WatchVariable(name));
        }
    }
}
