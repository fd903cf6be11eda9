//! Asking the driver library from a process that lacks `CUDA_VISIBLE_DEVICES`.
//!
//! The driver reads that variable itself, and a build script may have threads, so it cannot be
//! taken out of this process.

use super::smi;
use super::survey::{Gpu, PROBE_LIMIT};
use crate::world::environment::Environment;
use crate::world::files::create_private;
use crate::world::process::Command;
use std::fs;
use std::path::Path;

pub(super) const VISIBLE_DEVICES: &str = "CUDA_VISIBLE_DEVICES";

/// `None` if anything fails, which asking in this process then explains.
pub(super) fn gpus(library: &Path, env: &Environment) -> Option<Vec<Gpu>> {
    let compiler = ["cc", "gcc", "clang"].iter().find_map(|name| env.which(name))?;
    // The folder for temporary files often lets no program run.
    let parent = env.cargo("OUT_DIR").map_or_else(std::env::temp_dir, Into::into);
    let nanos = std::time::UNIX_EPOCH.elapsed().ok()?.as_nanos();
    let folder = parent.join(format!("warpsmith-gpus-{}-{nanos}", std::process::id()));
    fs::create_dir_all(&parent).and_then(|()| create_private(&folder, false)).ok()?;
    let ask = || {
        fs::write(folder.join("list.c"), include_str!("list.c")).ok()?;
        Command::new(compiler)
            .args(["list.c", "-o", "list", "-ldl"])
            .inside(&folder)
            .ask(env, PROBE_LIMIT)
            .ok()?;
        Command::new(folder.join("list"))
            .arg(library)
            .unset(VISIBLE_DEVICES)
            .ask(env, PROBE_LIMIT)
            .ok()
    };
    let answer = ask().filter(|finished| finished.status.success());
    let _ = fs::remove_dir_all(&folder);
    Some(smi::parse(&answer?.output).gpus)
}
