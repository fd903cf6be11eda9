//! The plan for one source file.

use crate::settings::{Flags, Instance, NamedConstant};
use crate::targets::targets_of;
use std::path::PathBuf;
use warpsmith_arch::{Code, Target};

/// One source file, with every decision about how to compile it.
#[derive(Debug)]
pub struct Unit {
    /// The file's absolute path.
    pub path: PathBuf,
    /// The shortened path, which messages and metadata show.
    pub name: String,
    /// The folder names and the file stem from which the Rust module path is made.
    pub module: Vec<String>,
    /// The file's size in bytes, by which the scheduler estimates its work.
    pub size: u64,
    /// The machine code and PTX to compile the file to.
    pub codes: Vec<Code>,
    /// The machine code that the emulated GPU would run, if the build is for the emulator. The
    /// image also gets the PTX from which that code is assembled.
    pub emulated_code: Option<Code>,
    /// Every target that a build of this file may choose on some machine.
    pub possible_targets: Vec<Target>,
    pub flags: Flags,
    /// The template instances that the script asked for.
    pub instances: Vec<Instance>,
    /// The constants that the script asked for.
    pub constants: Vec<NamedConstant>,
    /// Whether likely mistakes are errors, as the setting `strict` says.
    pub is_strict: bool,
    /// Whether the script asked for the file to be compiled whole, and not in shards.
    pub is_whole: bool,
    /// Whether the script asked for guards.
    pub is_guarded: bool,
    /// Whether `WARPSMITH_GUARDS` asks for every launch to run the guarded twin.
    pub guards_every_launch: bool,
    /// A hash that replaces the file's absolute path in the symbols that nvcc makes up, so that
    /// those are the same in every checkout.
    pub tag: String,
    /// In a static library, the prefix of the launch hooks, which are the functions through which
    /// its host code launches kernels. It is `None` for other products.
    pub hooks: Option<String>,
    /// The name of the file in the build's folder that will hold the compiled code.
    pub image_file: String,
}

impl Unit {
    /// Whether the file's host code is compiled too, as it is in a static library.
    pub fn has_host_code(&self) -> bool {
        self.hooks.is_some()
    }

    /// Whether the file's kernels get guarded twins, for either reason.
    pub fn has_guards(&self) -> bool {
        self.is_guarded || self.guards_every_launch
    }

    /// The targets of the file's codes, lowest first and each only once.
    pub fn targets(&self) -> Vec<Target> {
        targets_of(&self.codes)
    }
}
