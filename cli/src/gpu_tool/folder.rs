//! The temporary folder through which the processes of one command talk to each other. It holds the
//! [`Plan`], and a folder for each program that has run.

use cargo_warpsmith::error::{Error, Result};
use fd_lock::RwLock;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

const PLAN: &str = "plan";
const PROGRAMS: &str = "programs";

/// How to run each program.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    /// The tool's path, and all its arguments but the log file and the program.
    pub tool: OsString,
    pub arguments: Vec<OsString>,
    pub start: Start,
    /// For each Rust target, the words of the runner that the user has configured.
    pub runners: BTreeMap<String, Vec<OsString>>,
}

/// How the process that the tool has started goes on to start the user's program.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Start {
    /// It waits for the program, and records its exit code.
    AsChild,
    /// On Unix it turns into the program, and the tool's exit code is taken for the program's.
    InPlace,
}

impl Plan {
    pub fn write(&self, folder: &Path) -> Result<()> {
        let programs = folder.join(PROGRAMS);
        fs::create_dir(&programs).map_err(Error::io("create", &programs))?;
        write(&folder.join(PLAN), self)
    }

    pub fn read(folder: &Path) -> Result<Self> {
        read(&folder.join(PLAN))
    }
}

/// What is known of a program after it has run under the tool.
pub struct Run {
    /// The program's file name.
    pub program: String,
    /// `None` if the tool never started the program, or ended it.
    pub exit_code: Option<u8>,
    /// The program's process ID, if it was started [in place](Start::InPlace).
    pub process: Option<u32>,
    pub log: String,
    /// The errors that the reader of the log has found in it, one on each line.
    pub tool_errors: String,
}

/// The folder of one program.
pub struct Record(pub PathBuf);

impl Record {
    /// Makes a folder whose name is a number, and which no other process has.
    pub fn create(folder: &Path) -> Result<Self> {
        let programs = folder.join(PROGRAMS);
        let mut number = fs::read_dir(&programs).map_err(Error::io("read", &programs))?.count();
        loop {
            let path = programs.join(format!("{number:08}"));
            match fs::create_dir(&path) {
                Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => number += 1,
                created => return created.map_err(Error::io("create", &path)).map(|()| Self(path)),
            }
        }
    }

    pub fn log(&self) -> PathBuf {
        self.0.join("log")
    }

    /// Runs `work`, and makes [`Self::read_all`] wait for its end. After Ctrl-C, Cargo exits while
    /// the tool is still writing its log.
    pub fn while_running<T>(&self, program: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut lock = self.lock()?;
        let _held = lock.write().map_err(Error::io("lock", &self.0))?;
        write(&self.0.join("program"), &program)?;
        work()
    }

    pub fn write_exit_code(&self, code: u8) -> Result<()> {
        write(&self.0.join("exit-code"), &code)
    }

    pub fn exit_code(&self) -> Option<u8> {
        read(&self.0.join("exit-code")).ok()
    }

    #[cfg(unix)]
    pub fn write_process(&self, id: u32) -> Result<()> {
        write(&self.0.join("process"), &id)
    }

    pub fn process(&self) -> Option<u32> {
        read(&self.0.join("process")).ok()
    }

    /// Reads what each program has left, in the order in which they started.
    pub fn read_all(folder: &Path) -> Result<Vec<Run>> {
        let programs = folder.join(PROGRAMS);
        let entries = fs::read_dir(&programs).map_err(Error::io("read", &programs))?;
        let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        paths.sort();
        let mut runs = Vec::new();
        for record in paths.into_iter().map(Self) {
            let lock = record.lock()?;
            let _held = lock.read().map_err(Error::io("lock", &record.0))?;
            let log = match fs::read(record.log()) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
                read => read.map_err(Error::io("read", &record.log()))?,
            };
            runs.push(Run {
                program: read(&record.0.join("program"))?,
                exit_code: record.exit_code(),
                process: record.process(),
                log: String::from_utf8_lossy(&log).into_owned(),
                tool_errors: String::new(),
            });
        }
        Ok(runs)
    }

    fn lock(&self) -> Result<RwLock<File>> {
        let path = self.0.join("lock");
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path);
        Ok(RwLock::new(file.map_err(Error::io("open", &path))?))
    }
}

fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    let write = || fs::write(path, serde_json::to_vec(value)?);
    write().map_err(Error::io("write", path))
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || Ok(serde_json::from_slice(&fs::read(path)?)?);
    read().map_err(Error::io("read", path))
}
