//! Spreading a build over threads. How many tools run at once is the gate's decision.

use super::session::Session;
use crate::error::{Error, ErrorKind, Result};
use crate::plan::Unit;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

impl Session<'_> {
    /// Works on all items at once. The threads only wait for the gate and for processes.
    pub(super) fn for_each<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let work = |item| work(item).map_err(|error| self.fail(error));
        let Some((first, others)) = items.split_first() else { return Ok(Vec::new()) };
        thread::scope(|scope| {
            let start = |item| {
                let refused = |cause| {
                    Error::new(ErrorKind::Io, format!("cannot start a thread: {cause}"))
                        .help("build with a lower -j")
                };
                thread::Builder::new()
                    .spawn_scoped(scope, move || work(item))
                    .map_err(|cause| self.fail(refused(cause)))
            };
            let threads: Vec<_> = others.iter().map(start).collect();
            let joined = threads.into_iter().map(|thread| {
                thread?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            });
            std::iter::once(work(first)).chain(joined).collect()
        })
    }

    /// Works on the largest files first, and on only so many at once that threads, memory and
    /// scratch space stay in proportion to the cores.
    pub(super) fn for_units<R: Send>(
        &self,
        units: &[Unit],
        work: impl Fn(&Unit) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let mut order: Vec<usize> = (0..units.len()).collect();
        order.sort_by_key(|index| std::cmp::Reverse(units[*index].size));
        let next = AtomicUsize::new(0);
        let lanes = vec![(); units.len().min(2 * self.gate.limit + 2)];
        let done = self.for_each(&lanes, |()| {
            let mine = std::iter::from_fn(|| order.get(next.fetch_add(1, Ordering::Relaxed)));
            mine.map(|index| Ok((*index, work(&units[*index])?))).collect::<Result<Vec<_>>>()
        })?;
        let mut done: Vec<_> = done.into_iter().flatten().collect();
        done.sort_by_key(|(index, _)| *index);
        Ok(done.into_iter().map(|(_, result)| result).collect())
    }
}
