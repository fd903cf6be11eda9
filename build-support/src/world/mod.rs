//! Everything outside the process. `environment` alone reads variables, `process` alone starts
//! programs, and `console` alone prints, so a test can give a build a world of its own.

pub mod console;
pub mod environment;
pub mod files;
pub mod process;
pub mod roots;

use console::{Console, Line};
use environment::Environment;

/// What a build reads its variables from, and speaks to.
pub(crate) struct World {
    pub env: Environment,
    pub console: Console,
}

impl World {
    /// Tells Cargo of every variable that has been read as a setting.
    pub fn watch_settings(&self) {
        for name in self.env.watched() {
            self.console.say(Line::WatchVariable(name));
        }
    }
}
