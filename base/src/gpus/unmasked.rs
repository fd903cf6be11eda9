//! Lists the GPUs that `CUDA_VISIBLE_DEVICES` would hide, by asking the driver library from a
//! process without that variable.
//!
//! The driver reads the variable itself. It is not safe to remove it from this process, since a
//! build script may have threads. So the small C program `list.c` is compiled and run instead.

use super::smi;
use super::survey::{Gpu, SURVEY_LIMIT};
use crate::world::environment::Environment;
use crate::world::files::create_private;
use crate::world::process::Command;
use std::fs;
use std::path::{Path, PathBuf};

pub(super) const VISIBLE_DEVICES: &str = "CUDA_VISIBLE_DEVICES";

/// Lists the GPUs of the driver library at `library`. Returns `None` on any failure. The caller
/// then asks in this process, and reports the error that it gets there.
pub(super) fn gpus(library: &Path, env: &Environment) -> Option<Vec<Gpu>> {
    let compiler = ["cc", "gcc", "clang"].iter().find_map(|name| env.which(name))?;
    // `OUT_DIR` is preferred, since the temporary folder often does not allow programs to run.
    let parent = env.cargo("OUT_DIR").map_or_else(std::env::temp_dir, Into::into);
    let nanos = std::time::UNIX_EPOCH.elapsed().ok()?.as_nanos();
    let folder = parent.join(format!("warpsmith-gpus-{}-{nanos}", std::process::id()));
    fs::create_dir_all(&parent).and_then(|()| create_private(&folder, false)).ok()?;
    let gpus = compile_and_run(compiler, library, &folder, env);
    let _ = fs::remove_dir_all(&folder);
    gpus
}

fn compile_and_run(
    compiler: PathBuf,
    library: &Path,
    folder: &Path,
    env: &Environment,
) -> Option<Vec<Gpu>> {
    fs::write(folder.join("list.c"), include_str!("list.c")).ok()?;
    let compile = Command::new(compiler).args(["list.c", "-o", "list", "-ldl"]).inside(folder);
    compile.ask(env, SURVEY_LIMIT).ok()?;
    let list = Command::new(folder.join("list")).arg(library).unset(VISIBLE_DEVICES);
    let finished = list.ask(env, SURVEY_LIMIT).ok()?;
    if finished.status.success() { Some(smi::parse(&finished.output).gpus) } else { None }
}
