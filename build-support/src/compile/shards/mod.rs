//! Compiling only some of a text's kernels in each run of the front end: several runs at once where
//! jobs are free, and none for the kernels that an edit did not reach.
//!
//! The PTX is the same however it was made. In any doubt the text is compiled whole.

mod dealing;
mod previous;
mod runs;

use super::cicc::{DEVICE_FILE, Task, Translation};
use super::libraries;
use super::preprocess::TEXT_FILE;
use crate::toolkit::Family;
use crate::util::error::Result;
use previous::Previous;
use std::cell::LazyCell;
use warpsmith_inspect::pieces::joining::{self, FEWEST_KERNELS};
use warpsmith_inspect::pieces::layout::Layout;
use warpsmith_inspect::pieces::optimizer;
use warpsmith_inspect::pieces::reach::Reach;
use warpsmith_inspect::pieces::skipping::Skippable;
use warpsmith_inspect::preprocessed;
use warpsmith_inspect::util::digest::Digest;

/// `entry` is the key under which the caller will cache the PTX, as the first part.
pub(super) fn translate(task: &Task, entry: Digest) -> Result<Translation> {
    let Task { session, unit, text, .. } = *task;
    let folder = text.materialize(session, unit)?;
    let shows_positions = text.fingerprint.code == text.fingerprint.exact;
    if shows_positions || unit.flags.ties_kernels() || session.compiler.family() != Family::Gnu {
        return task.whole(folder);
    }
    let bytes = folder.read(TEXT_FILE)?;
    let is_library = libraries::test(session, &text.fingerprint);
    let halves = LazyCell::new(|| preprocessed::split(&bytes, &is_library));

    // A launcher's cache would seldom have the very shards that this machine asks for.
    if session.runner.launcher.is_none() {
        let (previous, jobs) = (Previous::recall(task), session.runner.scheduler.share_of(unit));
        let skippable = LazyCell::new(|| Skippable::of(&bytes));
        let looks_slow =
            || dealing::looks_slow(&halves, skippable.mentions() + unit.instances.len());
        if (previous.is_some() || jobs > 1 && looks_slow())
            && let Some(made) = runs::compile(task, &skippable, &halves, previous.as_ref(), entry)?
        {
            return Ok(made);
        }
    }

    let mut whole = task.whole(folder)?;
    if joining::is_large(&whole.ptx)
        && let Ok(device_file) = whole.folder.read(DEVICE_FILE)
        && let Some(reach) = Reach::of(&device_file, &halves)
        && reach.kernels.len() >= FEWEST_KERNELS
        && let Some(layout) = Layout::parse(&whole.ptx)
        && let Some(joined) = joining::join(&reach, &[&layout], &vec![0; reach.kernels.len()])
    {
        if !optimizer::has_warned(&whole.warnings) {
            Previous::remember(task, entry, &reach, &joined, bytes.len());
        }
        whole.ptx = joined;
    }
    Ok(whole)
}
