//! Replays what NVIDIA's tools wrote on a real GPU. `tests/gpu-tools/record.sh` records it.

use crate::support::{Home, fixture};
use std::fs;
use std::process::Command;

pub fn recorded(name: &str) -> String {
    fs::read_to_string(fixture("recorded").join(name)).unwrap()
}

/// A home that has a stand-in for each tool, which gives `log` for every program.
pub fn home_with_log(log: &str) -> Home {
    let home = Home::new();
    home.stand_in("nvidia-smi", "nvidia-smi");
    home.stand_in("ncu", "gpu-tool");
    home.stand_in("compute-sanitizer", "gpu-tool");
    home.write("recording", log);
    home
}

pub fn replay(home: &Home, command: &mut Command) {
    command.env("RECORDING", home.path("recording")).env("OPTIONS_FILE", home.path("options"));
}

/// Runs a shell script under the stand-in. `arguments` is split at spaces.
pub fn exec(home: &Home, arguments: &str, script: &str) -> Command {
    let mut command = home.bare(&Vec::from_iter(arguments.split(' ')));
    replay(home, command.args(["--exec", "/bin/sh", "-c", script]));
    command
}

/// The options that the stand-in was given last, one on each line.
pub fn options(home: &Home) -> String {
    fs::read_to_string(home.path("options")).unwrap()
}
