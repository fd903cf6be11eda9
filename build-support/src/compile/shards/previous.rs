//! The last PTX of a file for one target, with the key of each kernel in it.

use crate::compile::cicc::Task;
use warpsmith_inspect::pieces::reach::Reach;
use warpsmith_inspect::util::digest::Digest;
use warpsmith_inspect::util::lists::sort;

/// With more text than this for each byte of PTX, reading the C++ twice costs more than an edit saves.
const MOST_TEXT_PER_BYTE: usize = 10;

pub(super) struct Previous {
    pub ptx: Vec<u8>,
    /// Sorted. A kernel's symbol is a part of its key.
    keys: Vec<Digest>,
}

impl Previous {
    pub fn recall(task: &Task) -> Option<Self> {
        let cache = &task.session.cache;
        let [entry, of_ptx, keys] = cache.get(slot(task))?.try_into().ok()?;
        let ptx = cache.get(Digest(entry.try_into().ok()?))?.into_iter().next()?;
        let keys = keys.as_chunks().0.iter().copied().map(Digest).collect();
        (Digest::of(&ptx).0[..] == of_ptx).then_some(Self { ptx, keys })
    }

    /// The PTX itself is in the cache's `entry`.
    pub fn remember(task: &Task, entry: Digest, reach: &Reach, ptx: &[u8], text_bytes: usize) {
        if text_bytes / MOST_TEXT_PER_BYTE <= ptx.len() {
            let mut keys: Vec<_> = reach.kernels.iter().map(|kernel| kernel.key.0).collect();
            sort(&mut keys, &Ord::cmp);
            task.session
                .cache
                .put(slot(task), &[&entry.0, &Digest::of(ptx).0, keys.as_flattened()]);
        }
    }

    pub fn has(&self, key: &Digest) -> bool {
        self.keys.binary_search(key).is_ok()
    }
}

fn slot(Task { session, unit, text, .. }: &Task) -> Digest {
    let key = session.compiler.key("previous", &unit.flags).with(text.pass.target.to_string());
    key.with(&unit.tag).finish()
}
