//! The last PTX of a file for one target, with the key of each kernel in it.

use crate::compile::cicc::Task;
use std::collections::HashSet;
use warpsmith_inspect::pieces::reach::Reach;
use warpsmith_inspect::util::digest::Digest;
use warpsmith_inspect::util::lists::sort;

/// With more text than this for each byte of PTX, reading the C++ twice costs more than an edit saves.
const MOST_TEXT_PER_BYTE: usize = 10;

pub(super) struct Previous {
    pub ptx: Vec<u8>,
    /// Sorted. A kernel's symbol is a part of its key.
    keys: Vec<Digest>,
    declarations: Vec<Digest>,
}

impl Previous {
    pub fn recall(task: &Task) -> Option<Self> {
        let cache = &task.session.cache;
        let [entry, of_ptx, keys, declarations] = cache.get(slot(task))?.try_into().ok()?;
        let ptx = cache.get(Digest(entry.try_into().ok()?))?.into_iter().next()?;
        let digests = |bytes: &[u8]| bytes.as_chunks().0.iter().copied().map(Digest).collect();
        let previous = Self { keys: digests(&keys), declarations: digests(&declarations), ptx };
        (Digest::of(&previous.ptx).0[..] == of_ptx).then_some(previous)
    }

    /// The PTX itself is in the cache's `entry`.
    pub fn remember(task: &Task, entry: Digest, reach: &Reach, ptx: &[u8], text_bytes: usize) {
        if text_bytes / MOST_TEXT_PER_BYTE <= ptx.len() {
            let mut keys: Vec<_> = reach.kernels.iter().map(|kernel| kernel.key.0).collect();
            sort(&mut keys, &Ord::cmp);
            let declarations: Vec<_> = reach.declarations.iter().map(|each| each.0).collect();
            let parts =
                [&entry.0, &Digest::of(ptx).0, keys.as_flattened(), declarations.as_flattened()];
            task.session.cache.put(slot(task), &parts);
        }
    }

    /// Whether the declarations that stayed the same also kept their order.
    pub fn has_the_order_of(&self, reach: &Reach) -> bool {
        let among = |list: &[Digest], others: &[Digest]| -> Vec<Digest> {
            let others: HashSet<&Digest> = others.iter().collect();
            list.iter().filter(|each| others.contains(each)).copied().collect()
        };
        among(&self.declarations, &reach.declarations)
            == among(&reach.declarations, &self.declarations)
    }

    pub fn has(&self, key: &Digest) -> bool {
        self.keys.binary_search(key).is_ok()
    }
}

fn slot(Task { session, unit, text, .. }: &Task) -> Digest {
    let key = session.compiler.key("previous", &unit.flags).with(text.pass.target.to_string());
    key.with(&unit.tag).finish()
}
