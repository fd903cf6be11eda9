//! Describes one of NVIDIA's tools, finds it on this machine, and explains its errors.

use crate::environment;
use cargo_warpsmith::error::{Error, Result};
use std::collections::HashSet;
use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub struct Tool {
    /// The name that messages use.
    pub title: &'static str,
    pub program: &'static str,
    /// Globs of the places outside a toolkit where NVIDIA's installers put the program.
    pub elsewhere: &'static [&'static str],
    pub how_to_install: &'static str,
    pub remedies: &'static [Remedy],
}

/// What to do about an error of the tool.
pub struct Remedy {
    /// Words that the error has.
    pub sign: &'static str,
    pub help: &'static [&'static str],
}

impl Tool {
    pub fn remedy(&self, said: &str) -> Option<&Remedy> {
        self.remedies.iter().find(|remedy| said.contains(remedy.sign))
    }

    /// Words the errors that the tool gave for a program, which are one on each line of `said`.
    pub fn failure(&self, program: &str, said: &str) -> Error {
        let mut message = format!("{} failed on {program}:", self.title);
        let mut seen = HashSet::new();
        for line in said.lines().filter(|line| seen.insert(*line)) {
            message += &format!("\n  {line}");
        }
        let help = self.remedy(said).map_or(&[][..], |remedy| remedy.help);
        help.iter().fold(Error::new(message), Error::help)
    }

    /// Looks on `PATH`, then in each toolkit, and then in the other places, the newest first.
    pub fn find(&self) -> Result<PathBuf> {
        let context = environment::context();
        let file = format!("{}{EXE_SUFFIX}", self.program);
        let mut candidates = Vec::from_iter(context.env().which(self.program));
        for nvcc in context.toolkit_candidates().filter_map(|toolkit| toolkit.nvcc) {
            candidates.push(nvcc.with_file_name(&file));
            // On Windows, the folder of nvcc has only a batch file that starts this one.
            candidates.push(nvcc.with_file_name("..").join(self.program).join(&file));
        }
        for pattern in self.elsewhere {
            let sorted: Vec<_> = glob::glob(pattern).into_iter().flatten().flatten().collect();
            candidates.extend(sorted.into_iter().rev());
        }

        let mut cause = format!("{} is not installed", self.title);
        for candidate in candidates.into_iter().filter(|path| path.is_file()) {
            if is_nvidias(&candidate) {
                return std::path::absolute(&candidate).map_err(Error::io("find", &candidate));
            }
            cause += &format!("; {} is another program, or does not start", candidate.display());
        }
        Err(Error::new(cause).help(self.how_to_install).help(format!(
            "if it is installed, put the folder that has `{}` first on PATH",
            self.program
        )))
    }
}

/// Asks a program what it is, because the npm package `npm-check-updates` also installs an `ncu`.
fn is_nvidias(program: &Path) -> bool {
    let said = Command::new(program).arg("--version").stdin(Stdio::null()).output();
    said.is_ok_and(|said| said.stdout.starts_with(b"NVIDIA"))
}
