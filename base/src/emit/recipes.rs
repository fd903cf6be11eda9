//! Records how each file is compiled, so that `cargo warpsmith compile-commands` can set up an
//! editor.
//!
//! The recipes are written before any file is compiled, so the editor gets them even while the code
//! has errors.

use crate::plan::Plan;
use crate::settings::Preprocessing;
use crate::toolkit::Toolkit;
use crate::world::roots::Roots;
use std::path::PathBuf;
use warpsmith_arch::Code;
use warpsmith_util::tabbed;
use warpsmith_util::tabbed::Writer;

/// How one source file of a build is compiled.
#[derive(Clone, Debug)]
pub struct Recipe {
    /// The folder of the crate whose build script compiles the file.
    pub crate_folder: PathBuf,
    /// The source file's absolute path.
    pub path: PathBuf,
    /// The path of the toolkit's nvcc.
    pub nvcc: PathBuf,
    /// The arguments with which nvcc gets its host compiler.
    pub host_arguments: Vec<String>,
    /// The environment variables that nvcc and that compiler need, each as `NAME=value`.
    pub variables: Vec<String>,
    /// The folders of MSVC's own headers. Other compilers can be asked for theirs.
    pub msvc_headers: Vec<String>,
    /// Whether the file's host code is compiled too.
    pub has_host_code: bool,
    /// The machine code and PTX that the file is compiled to.
    pub codes: Vec<Code>,
    /// The include folders, macros and forced includes, as arguments for gcc or clang.
    pub preprocessing: Vec<String>,
    /// The remaining arguments for nvcc.
    pub flags: Vec<String>,
}

/// Writes a record `file` for each file, and then one for each of its lists.
pub fn encode(plan: &Plan, toolkit: &Toolkit, roots: &Roots) -> String {
    let mut out = Writer::default();
    let nvcc = plan.host.nvcc(toolkit);
    for unit in &plan.units {
        out.record("file").value(unit.has_host_code());
        for path in [&roots.of_crate, &unit.path, toolkit.nvcc()] {
            out.text(&path.to_string_lossy());
        }
        out.values(&unit.codes).record("preprocessing");
        for argument in &unit.flags.preprocessing {
            match argument {
                Preprocessing::Include(folder) => out.text(&format!("-I{folder}")),
                Preprocessing::Define(definition) => out.text(&format!("-D{definition}")),
                Preprocessing::Undefine(name) => out.text(&format!("-U{name}")),
                Preprocessing::SystemInclude(folder) => out.text("-isystem").text(folder),
                Preprocessing::PreInclude(header) | Preprocessing::FirstInclude(header) => {
                    out.text("-include").text(header)
                }
            };
        }
        out.record("flags").texts(&unit.flags.nvcc).record("host");
        for argument in &nvcc.args {
            out.text(&argument.to_string_lossy());
        }
        out.record("variables");
        for (name, value) in &nvcc.variables {
            if let Some(value) = value {
                out.text(&format!("{}={}", name.display(), value.display()));
            }
        }
        out.record("headers");
        for folder in &plan.host.msvc_headers {
            out.text(&folder.to_string_lossy());
        }
    }
    out.finish()
}

impl Recipe {
    pub(super) fn decode(text: &str) -> Option<Vec<Self>> {
        let mut records = tabbed::read(text);
        let mut recipes = Vec::new();
        while let Some((_, _, mut file)) = records.next() {
            let mut list = || Some(records.next()?.2.collect());
            recipes.push(Self {
                has_host_code: file.value()?,
                crate_folder: file.text()?.into(),
                path: file.text()?.into(),
                nvcc: file.text()?.into(),
                codes: file.values()?,
                preprocessing: list()?,
                flags: list()?,
                host_arguments: list()?,
                variables: list()?,
                msvc_headers: list()?,
            });
        }
        Some(recipes)
    }
}
