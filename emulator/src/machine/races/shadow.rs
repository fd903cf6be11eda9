//! The accesses that each byte of a line of memory has had, and the test for a race with them.
//!
//! A byte keeps its last write and two reads. Of reads that nothing orders, those of the lowest and
//! the highest actor are kept. Warps, blocks and clusters are ranges of actors, so a write that
//! follows both by a barrier follows all between them. Forgetting an access can only hide a race,
//! and never makes one up.

use super::actors::Actors;
use super::clocks::Observer;
use crate::program::instruction::{Pc, Scope};

/// The bytes of a line, which is the unit in which accesses are recorded and global memory is cached.
pub const LINE: usize = 128;

/// One access. A time of 0 means that there was none.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Record {
    pub actor: u32,
    pub time: u32,
    /// The instruction in the low 24 bits, then the scope, then the flags.
    site: u32,
}

const SCOPE_SHIFT: u32 = 24;
/// The access is a store. One that changed nothing is kept among the reads, since it can only race
/// with a write that changes the value.
const STORES: u32 = 1 << 26;
/// Another thread stored the same value at the same time. A read may follow either store, and only
/// this one is known, so reads are not checked against it.
const REPEATED: u32 = 1 << 27;
/// The write is atomic, or its cluster had used the byte shortly before, so its value may depend on
/// the old one. Another cluster's write races with it even if the values are the same, as with
/// `*sum += 1`.
const UPDATES: u32 = 1 << 28;
/// Another thread's atomic read has seen this atomic write. What follows that read then follows the
/// write, with no fence, so later accesses are checked only against the reads.
const OBSERVED: u32 = 1 << 29;

impl Record {
    #[inline]
    pub fn new(actor: u32, time: u32, pc: Pc, scope: Scope) -> Self {
        Self { actor, time, site: pc | (scope as u32) << SCOPE_SHIFT }
    }

    #[inline]
    pub fn exists(self) -> bool {
        self.time != 0
    }

    pub fn pc(self) -> Pc {
        self.site & ((1 << SCOPE_SHIFT) - 1)
    }

    pub fn is_store(self) -> bool {
        self.has(STORES)
    }

    pub fn is_atomic(self) -> bool {
        self.scope_number() != Scope::None as u32
    }

    fn scope_number(self) -> u32 {
        self.site >> SCOPE_SHIFT & 3
    }

    fn has(self, flag: u32) -> bool {
        self.site & flag != 0
    }

    fn with(self, flags: u32) -> Self {
        Self { site: self.site | flags, ..self }
    }

    /// Whether both are atomic, with scopes that include each other.
    fn is_atomic_with(self, other: Self, actors: &Actors) -> bool {
        let narrowest = self.scope_number().min(other.scope_number());
        narrowest != Scope::None as u32
            && narrowest >= actors.scope_of(self.actor, other.actor) as u32
    }

    #[inline]
    fn precedes(self, later: Self, observer: &Observer) -> bool {
        !self.exists() || self.actor == later.actor || observer.follows(self.actor, self.time)
    }

    #[inline]
    fn races_with(self, later: Self, observer: &Observer) -> bool {
        !self.precedes(later, observer)
            && !self.has(OBSERVED)
            && !self.is_atomic_with(later, observer.actors)
    }
}

pub struct Race {
    pub earlier: Record,
    pub later: Record,
}

#[derive(Clone, Copy, Default)]
pub struct Cell {
    pub write: Record,
    /// In the order of their actors. If there is one, it is the first.
    pub reads: [Record; 2],
}

impl Cell {
    /// Adds a read, and drops those for which `is_superseded` holds.
    #[inline]
    fn add_read(&mut self, new: Record, is_superseded: impl Fn(Record) -> bool) {
        let [low, high] = self.reads;
        let keeps = |old: Record| old.exists() && !is_superseded(old);
        let sorted = |old: Record| if old.actor < new.actor { [old, new] } else { [new, old] };
        self.reads = match (keeps(low), keeps(high)) {
            (false, false) => [new, Record::default()],
            (true, false) => sorted(low),
            (false, true) => sorted(high),
            (true, true) if new.actor < low.actor => [new, high],
            (true, true) if new.actor > high.actor => [low, new],
            (true, true) => return,
        };
    }

    #[inline]
    fn drop_reads(&mut self, is_dropped: impl Fn(Record) -> bool) {
        let [low, high] = self.reads;
        if high.exists() && is_dropped(high) {
            self.reads[1] = Record::default();
        }
        if low.exists() && is_dropped(low) {
            self.reads = [self.reads[1], Record::default()];
        }
    }
}

/// The cells of one line. Each covers as many bytes as the narrowest access so far.
#[derive(Clone, Default)]
pub struct Shadow {
    pub cells: Vec<Cell>,
    /// A cell has `1 << shift` bytes.
    pub shift: u32,
}

/// The part of a cluster's run that [`Shadow::merge`] adds.
pub struct Segment<'a> {
    pub cluster: u32,
    pub start: u32,
    pub actors: &'a Actors,
    /// Whether any thread of the cluster follows an access of another cluster.
    pub follows: &'a dyn Fn(Record) -> bool,
}

impl Shadow {
    #[inline]
    fn cells_of(&mut self, offset: usize, bytes: u32) -> &mut [Cell] {
        if self.cells.is_empty() || bytes >> self.shift == 0 {
            self.refine(bytes.ilog2());
        }
        &mut self.cells[offset >> self.shift..][..bytes as usize >> self.shift]
    }

    #[inline(never)]
    fn refine(&mut self, shift: u32) {
        if self.cells.is_empty() {
            *self = Self { cells: vec![Cell::default(); LINE >> shift], shift };
        } else if shift < self.shift {
            let cell = |index: usize| self.cells[index >> (self.shift - shift)];
            *self = Self { cells: (0..LINE >> shift).map(cell).collect(), shift };
        }
    }

    #[inline(always)]
    pub fn read(
        &mut self,
        offset: usize,
        bytes: u32,
        new: Record,
        by: &Observer,
    ) -> Result<(), Race> {
        for cell in self.cells_of(offset, bytes) {
            if !cell.write.precedes(new, by) {
                if cell.write.is_atomic_with(new, by.actors) {
                    cell.write = cell.write.with(OBSERVED);
                } else if !cell.write.has(REPEATED | OBSERVED) {
                    return Err(Race { earlier: cell.write, later: new });
                }
            }
            cell.add_read(new, |old| old.precedes(new, by));
        }
        Ok(())
    }

    /// `changes` tells whether the bytes got another value. `since` is the time at which the
    /// cluster's current segment started.
    #[inline(always)]
    pub fn write(
        &mut self,
        (offset, bytes): (usize, u32),
        new: Record,
        changes: bool,
        by: &Observer,
        since: u32,
    ) -> Result<(), Race> {
        let new = new.with(STORES);
        for cell in self.cells_of(offset, bytes) {
            // Each atomic update reads from those before it, so it stands for all of them. That lets
            // the last block of a reduction clear its counter with a plain store.
            if new.is_atomic() {
                cell.drop_reads(|old| {
                    (old.is_store() || old.actor == new.actor) && old.is_atomic_with(new, by.actors)
                });
            }
            if !changes {
                if cell.write.races_with(new, by) {
                    cell.write = cell.write.with(REPEATED);
                }
                cell.add_read(new, |old| old.precedes(new, by));
                continue;
            }
            let mut flags = if new.is_atomic() { UPDATES } else { 0 };
            for old in [cell.write, cell.reads[0], cell.reads[1]] {
                if old.races_with(new, by) {
                    return Err(Race { earlier: old, later: new });
                }
                flags |= if old.time >= since { UPDATES } else { 0 };
            }
            cell.write = new.with(flags);
        }
        Ok(())
    }

    /// Adds the accesses of a segment, which `theirs` has, to a line that other clusters have used
    /// since `theirs` was copied from it. `is_same` tells whether the segment left these bytes as
    /// they now are. An error has the offset of the race.
    pub fn merge(
        &mut self,
        mut theirs: Self,
        segment: &Segment,
        is_same: impl Fn(usize, u32) -> bool,
    ) -> Result<(), (usize, Race)> {
        let shift = self.shift.min(theirs.shift);
        self.refine(shift);
        theirs.refine(shift);
        for (index, (cell, new)) in self.cells.iter_mut().zip(&theirs.cells).enumerate() {
            let is_same = || is_same(index << shift, 1 << shift);
            segment.merge(cell, new, is_same).map_err(|race| (index << shift, race))?;
        }
        Ok(())
    }
}

impl Segment<'_> {
    fn is_own(&self, record: Record) -> bool {
        self.actors.cluster_of(record.actor) == self.cluster
    }

    fn is_new(&self, record: Record) -> bool {
        record.time >= self.start && self.is_own(record)
    }

    /// The cluster's own earlier accesses were checked as it ran, so only others' can race here.
    fn races(&self, earlier: Record, later: Record) -> bool {
        earlier.exists()
            && !earlier.has(OBSERVED)
            && !self.is_own(earlier)
            && !earlier.is_atomic_with(later, self.actors)
            && !(self.follows)(earlier)
    }

    fn merge(&self, cell: &mut Cell, new: &Cell, is_same: impl Fn() -> bool) -> Result<(), Race> {
        if new.write.with(REPEATED | OBSERVED) == cell.write.with(REPEATED | OBSERVED) {
            cell.write = cell.write.with(new.write.site);
        }
        cell.drop_reads(|old| !new.reads.contains(&old) && self.is_own(old));
        let mut writes = self.is_new(new.write);
        if writes && self.races(cell.write, new.write) && !new.write.has(UPDATES) && is_same() {
            cell.write = cell.write.with(REPEATED);
            cell.add_read(new.write, |_| false);
            writes = false;
        }
        if writes {
            for earlier in [cell.write, cell.reads[0], cell.reads[1]] {
                if self.races(earlier, new.write) {
                    return Err(Race { earlier, later: new.write });
                }
            }
            cell.write = new.write;
        }
        for later in new.reads {
            if !self.is_new(later) {
                continue;
            }
            if self.races(cell.write, later) && !(cell.write.has(REPEATED) && is_same()) {
                return Err(Race { earlier: cell.write, later });
            }
            cell.add_read(later, |old| old.actor == later.actor);
        }
        Ok(())
    }
}
