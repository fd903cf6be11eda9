//! Remembers how unfinished work has used memory, and finds the uses that race with new work.
//!
//! Within a lane, later work stands for all earlier work that used the same bytes in the same way,
//! since whatever is ordered after it is ordered after those too. So the history does not grow with
//! the number of launches.

use super::clock::{Clock, Stamp};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

/// How much recent work, and how many of its accesses, may wait to be filed.
const MOST_RECENT_WORK: usize = 32;
const MOST_RECENT_ACCESSES: usize = 1 << 22;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Usage {
    Read,
    /// A store that changed the bytes.
    Write,
    /// A store of what the bytes held already.
    Rewrite,
    Allocate,
    Free,
}

#[derive(Clone, Debug)]
pub struct Access {
    pub range: Range<u64>,
    pub usage: Usage,
    pub is_atomic: bool,
    /// The instruction, if a kernel made the access.
    pub instruction: u32,
}

impl Access {
    pub fn plain(range: Range<u64>, usage: Usage) -> Self {
        Self { range, usage, is_atomic: false, instruction: 0 }
    }
}

/// The accesses of one kind that the work of one lane has made.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Layer {
    lane: usize,
    usage: Usage,
    is_atomic: bool,
}

impl Layer {
    /// Whether the result could differ if the `later` access came first.
    fn conflicts_with(self, later: &Access) -> bool {
        match (self.usage, later.usage) {
            _ if self.is_atomic && later.is_atomic => false,
            (Usage::Allocate, _) | (_, Usage::Free | Usage::Write) => true,
            (Usage::Write, Usage::Read) => true,
            _ => false,
        }
    }
}

/// An access, and the description `W` of the work that made it.
pub struct Record<W> {
    pub work: Arc<W>,
    pub access: Access,
    tick: u64,
}

/// Records that do not overlap, by their first byte.
struct Records<W> {
    by_start: BTreeMap<u64, Record<W>>,
    newest_tick: u64,
}

impl<W> Records<W> {
    fn overlapping(&self, range: &Range<u64>) -> impl Iterator<Item = &Record<W>> {
        let before_end = self.by_start.range(..range.end).rev().map(|(_, record)| record);
        before_end.take_while(|record| record.access.range.end > range.start)
    }

    fn erase(&mut self, range: &Range<u64>) {
        loop {
            let start = self.overlapping(range).next().map(|record| record.access.range.start);
            let Some(mut record) = start.and_then(|start| self.by_start.remove(&start)) else {
                return;
            };
            let Range { start, end } = record.access.range;
            if end > range.end {
                let access = Access { range: range.end..end, ..record.access };
                let rest = Record { work: record.work.clone(), access, tick: record.tick };
                self.by_start.insert(range.end, rest);
            }
            if start < range.start {
                record.access.range.end = range.start;
                self.by_start.insert(start, record);
            }
        }
    }
}

/// Work whose accesses are not yet filed by address. A strided kernel has millions, and most work
/// is finished before anything that could race with it comes.
struct Recent<W> {
    work: Arc<W>,
    stamp: Stamp,
    accesses: Vec<Access>,
    /// The memory that has been freed since.
    freed: Vec<Range<u64>>,
}

pub struct History<W> {
    layers: BTreeMap<Layer, Records<W>>,
    /// Oldest first.
    recent: VecDeque<Recent<W>>,
}

impl<W> Default for History<W> {
    fn default() -> Self {
        Self { layers: BTreeMap::new(), recent: VecDeque::new() }
    }
}

impl<W> History<W> {
    /// The first of these accesses that races with an earlier one, for work at `clock`.
    pub fn race<'a>(
        &mut self,
        accesses: &'a [Access],
        clock: &Clock,
    ) -> Option<(&'a Access, &Record<W>)> {
        self.unordered(accesses, clock, &|layer, later| layer.conflicts_with(later), &|_| true)
    }

    /// Unordered work that `is_wanted`, and whose atomic write one of these atomic accesses saw.
    pub fn signalling(
        &mut self,
        accesses: &[Access],
        clock: &Clock,
        is_wanted: &dyn Fn(&W) -> bool,
    ) -> Option<&W> {
        let is_seen = |layer: Layer, later: &Access| {
            layer.is_atomic && layer.usage != Usage::Read && later.is_atomic
        };
        let (_, record) = self.unordered(accesses, clock, &is_seen, is_wanted)?;
        Some(&record.work)
    }

    fn unordered<'a>(
        &mut self,
        accesses: &'a [Access],
        clock: &Clock,
        matters: &dyn Fn(Layer, &Access) -> bool,
        is_wanted: &dyn Fn(&W) -> bool,
    ) -> Option<(&'a Access, &Record<W>)> {
        while self.recent.iter().any(|recent| !clock.follows(recent.stamp)) {
            self.file_oldest();
        }
        for (layer, records) in &self.layers {
            let is_ordered = |tick| clock.follows(Stamp { lane: layer.lane, tick });
            if is_ordered(records.newest_tick) {
                continue;
            }
            for access in accesses {
                if !matters(*layer, access) {
                    continue;
                }
                for record in records.overlapping(&access.range) {
                    if !is_ordered(record.tick) && is_wanted(&record.work) {
                        return Some((access, record));
                    }
                }
            }
        }
        None
    }

    pub fn add(&mut self, work: W, stamp: Stamp, accesses: Vec<Access>) {
        let size = |recent: &Recent<W>| recent.accesses.len();
        while self.recent.len() >= MOST_RECENT_WORK
            || self.recent.iter().map(size).sum::<usize>() > MOST_RECENT_ACCESSES
        {
            self.file_oldest();
        }
        self.recent.push_back(Recent { work: Arc::new(work), stamp, accesses, freed: Vec::new() });
    }

    fn file_oldest(&mut self) {
        let Some(Recent { work, stamp, accesses, freed }) = self.recent.pop_front() else { return };
        let Stamp { lane, tick } = stamp;
        for access in accesses {
            if access.usage == Usage::Free || access.range.is_empty() {
                continue;
            }
            let layer = Layer { lane, usage: access.usage, is_atomic: access.is_atomic };
            let empty = Records { by_start: BTreeMap::new(), newest_tick: tick };
            let records = self.layers.entry(layer).or_insert(empty);
            records.newest_tick = tick;
            records.erase(&access.range);
            let record = Record { work: work.clone(), access, tick };
            records.by_start.insert(record.access.range.start, record);
        }
        for range in &freed {
            self.erase_filed(range);
        }
    }

    /// Forgets memory that has been freed.
    pub fn erase(&mut self, range: &Range<u64>) {
        self.erase_filed(range);
        for recent in &mut self.recent {
            recent.freed.push(range.clone());
        }
    }

    fn erase_filed(&mut self, range: &Range<u64>) {
        for records in self.layers.values_mut() {
            records.erase(range);
        }
    }

    /// Forgets work that has finished, since nothing can race with it any more.
    pub fn forget(&mut self, finished: &Clock) {
        self.recent.retain(|recent| !finished.follows(recent.stamp));
        self.layers.retain(|layer, records| {
            !finished.follows(Stamp { lane: layer.lane, tick: records.newest_tick })
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::driver::clock::Timeline;

    #[test]
    fn races_are_those_of_a_full_log_and_records_stay_few() {
        let mut random = fastrand::Rng::with_seed(7);
        let (mut timeline, mut history) = (Timeline::default(), History::default());
        let mut streams = vec![Clock::default(); 3];
        let mut log: Vec<(Stamp, Access)> = Vec::new();
        let mut races = 0;
        for _ in 0..2000 {
            let (stream, other) = (random.usize(..3), streams[random.usize(..3)].clone());
            let clock = &mut streams[stream];
            match random.u8(..50) {
                0 => timeline.finish(&other),
                1..20 => clock.join(&other),
                // Memory is freed, and may be allocated again at the same address.
                20 => {
                    history.erase(&(0..64));
                    log.clear();
                }
                _ => {}
            }
            history.forget(timeline.finished());
            let stamp = timeline.stamp(clock);
            let start = random.u64(..48);
            let usage = [Usage::Read, Usage::Write, Usage::Rewrite][random.usize(..3)];
            let mut access = Access::plain(start..start + random.u64(1..16), usage);
            access.is_atomic = random.bool();

            let expected = log.iter().any(|(stamp, earlier)| {
                let Access { usage, is_atomic, ref range, .. } = *earlier;
                let overlaps = range.start < access.range.end && access.range.start < range.end;
                let layer = Layer { lane: stamp.lane, usage, is_atomic };
                overlaps && !clock.follows(*stamp) && layer.conflicts_with(&access)
            });
            assert_eq!(history.race(std::slice::from_ref(&access), clock).is_some(), expected);
            races += usize::from(expected);
            history.add((), stamp, vec![access.clone()]);
            log.push((stamp, access));
        }
        assert!((100..1900).contains(&races), "{races}");
        assert!(history.layers.values().all(|records| records.by_start.len() < 64));
    }
}
