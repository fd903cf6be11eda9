//! Global memory during a launch, and each cluster's private copy of the lines that it uses.
//!
//! Clusters run in parallel on their copies, which are then committed one by one in an order that
//! the seed picks. So no result depends on the host's threads.

use super::grid::Grid;
use super::races::shadow::{Cell, LINE, Segment, Shadow};
use super::races::view::View;
use super::word::{self, Word};
use super::wording;
use crate::finding::{Finding, Kind};
use crate::memory::Memory;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The most memory that the records of one launch's accesses may take.
const MOST_SHADOW_BYTES: usize = 8 << 30;
/// A cluster pauses to commit once it has copied this many lines.
const MOST_LINES: usize = 4096;

pub struct Global<'m> {
    pub memory: &'m mut Memory,
    /// What atomic writes with the device's scope have published, by their address.
    pub published: FxHashMap<u64, View>,
    pub output: Vec<u8>,
    /// The accesses to each line, by its key, and how many commits have added to them.
    shadows: FxHashMap<u64, (Shadow, u32)>,
    shadow_bytes: usize,
}

/// What a cluster may do with global memory at the moment.
pub enum Reach<'a, 'm> {
    /// Other clusters are running too.
    Shared(&'a Global<'m>),
    /// It is this cluster's turn, so atomics may run.
    Exclusive(&'a mut Global<'m>),
}

impl<'m> Reach<'_, 'm> {
    #[inline]
    pub fn get(&self) -> &Global<'m> {
        match self {
            Self::Shared(global) => global,
            Self::Exclusive(global) => global,
        }
    }

    pub fn exclusive(&mut self) -> Option<&mut Global<'m>> {
        if let Self::Exclusive(global) = self { Some(global) } else { None }
    }
}

/// The part of a line that lies in one allocation.
pub struct Line {
    /// The first of these addresses is the line's key.
    valid: Range<u64>,
    pub words: [Word; LINE / 8],
    /// A bit for each byte that the cluster has changed.
    pub changed: u128,
    pub shadow: Shadow,
    /// The count of commits at the time when the shadow was copied.
    version: u32,
}

/// The lines that a cluster has used in its current *segment*, which is since its last commit.
#[derive(Default)]
pub struct Cache {
    lines: Vec<Line>,
    by_key: FxHashMap<u64, usize>,
    /// The line of the last access, which the next one probably uses too.
    last: usize,
}

impl Cache {
    pub fn is_full(&self) -> bool {
        self.lines.len() >= MOST_LINES
    }

    /// The line that has these aligned bytes. `None` if no allocation has them.
    #[inline]
    pub fn line(&mut self, address: u64, bytes: u32, global: &Global) -> Option<&mut Line> {
        if !self.lines.get(self.last).is_some_and(|line| line.holds(address, bytes)) {
            self.last = self.find(address, bytes, global)?;
        }
        Some(&mut self.lines[self.last])
    }

    fn find(&mut self, address: u64, bytes: u32, global: &Global) -> Option<usize> {
        let start = address & !(LINE as u64 - 1);
        if let Some(&index) = self.by_key.get(&start)
            && self.lines[index].holds(address, bytes)
        {
            return Some(index);
        }
        let allocation = global.memory.find(address, bytes.into()).ok()?;
        let end = (start + LINE as u64).min(allocation.address + allocation.bytes);
        let valid = start.max(allocation.address)..end;
        Some(*self.by_key.entry(valid.start).or_insert_with(|| {
            let (shadow, version) = global.shadows.get(&valid.start).cloned().unwrap_or_default();
            let words = fetch(global.memory, &valid);
            self.lines.push(Line { valid, words, changed: 0, shadow, version });
            self.lines.len() - 1
        }))
    }

    /// Writes the changed bytes back, and checks the segment's accesses against those that other
    /// clusters have committed meanwhile.
    pub fn commit(
        &mut self,
        global: &mut Global,
        segment: &Segment,
        grid: &Grid,
    ) -> Result<(), Box<Finding>> {
        self.by_key.clear();
        for mut line in self.lines.drain(..) {
            if grid.options.checks {
                global.record(&mut line, segment, grid)?;
            }
            line.write_back(global.memory);
        }
        if global.shadow_bytes > MOST_SHADOW_BYTES {
            let limit = MOST_SHADOW_BYTES >> 30;
            let finding = Finding::new(Kind::Unsupported, "a launch that is too large to check")
                .detail(format!("the records of its accesses take more than {limit} GiB"))
                .help("test the kernel on less data, or pass --no-checks");
            return Err(Box::new(finding));
        }
        Ok(())
    }
}

/// The range of a line's bytes that these addresses are.
fn offsets(valid: &Range<u64>) -> Range<usize> {
    let start = valid.start as usize % LINE;
    start..start + (valid.end - valid.start) as usize
}

fn fetch(memory: &Memory, valid: &Range<u64>) -> [Word; LINE / 8] {
    let (mut bytes, mut is_written) = ([0; LINE], [false; LINE]);
    let flags = Some(&mut is_written[offsets(valid)]);
    // Another cluster cannot free the allocation while this one has a copy of its line.
    let _ = memory.read(valid.start, &mut bytes[offsets(valid)], flags);
    let (bytes, is_written) = (bytes.as_chunks().0, is_written.as_chunks::<8>().0);
    std::array::from_fn(|index| {
        let written = u64::from_le_bytes(is_written[index].map(u8::from)) * 0xff;
        [u64::from_le_bytes(bytes[index]), written, 0]
    })
}

impl Line {
    #[inline]
    fn holds(&self, address: u64, bytes: u32) -> bool {
        self.valid.contains(&address) && u64::from(bytes) <= self.valid.end - address
    }

    /// The offsets of the bytes that lie in the allocation.
    #[inline]
    pub fn offsets(&self) -> Range<usize> {
        offsets(&self.valid)
    }

    fn write_back(&self, memory: &mut Memory) {
        let mut changed = self.changed;
        if changed == 0 {
            return;
        }
        let bytes = self.words.map(|[bits, ..]| bits.to_le_bytes());
        // Global memory has one flag for each byte. A byte of which some bits are written, as in a
        // bit field, counts as written.
        let is_written =
            self.words.map(|[_, written, _]| written.to_le_bytes().map(|byte| byte != 0));
        while changed != 0 {
            let start = changed.trailing_zeros();
            let end = start + (changed >> start).trailing_ones();
            let (address, run) = (self.address_of(start as usize), start as usize..end as usize);
            let flags = Some(&is_written.as_flattened()[run.clone()]);
            // Each changed byte was within the allocation, as in `fetch`.
            let _ = memory.write(address, &bytes.as_flattened()[run], flags);
            changed &= u128::MAX.unbounded_shl(end);
        }
    }

    fn address_of(&self, offset: usize) -> u64 {
        (self.valid.start & !(LINE as u64 - 1)) + offset as u64
    }
}

impl<'m> Global<'m> {
    pub fn new(memory: &'m mut Memory) -> Self {
        let (published, shadows) = Default::default();
        Self { memory, published, output: Vec::new(), shadows, shadow_bytes: 0 }
    }

    fn record(
        &mut self,
        line: &mut Line,
        segment: &Segment,
        grid: &Grid,
    ) -> Result<(), Box<Finding>> {
        let theirs = std::mem::take(&mut line.shadow);
        let size = |shadow: &Shadow| shadow.cells.len() * size_of::<Cell>();
        let (shadow, version) = self.shadows.entry(line.valid.start).or_default();
        self.shadow_bytes -= size(shadow);
        let mut merged = Ok(());
        if *version == line.version {
            *shadow = theirs;
        } else {
            let current = std::cell::LazyCell::new(|| fetch(self.memory, &line.valid));
            merged = shadow.merge(theirs, segment, |offset, bytes| {
                word::read(&*current, offset, bytes).bits
                    == word::read(&line.words, offset, bytes).bits
            });
        }
        *version = version.wrapping_add(1);
        self.shadow_bytes += size(shadow);
        merged.map_err(|(offset, race)| {
            let place = wording::global(grid, self.memory, line.address_of(offset));
            wording::race(grid, "global", &place, race)
        })
    }

    /// Takes the records of the launch's accesses, in the order of their addresses.
    pub fn take_shadows(&mut self) -> Vec<(u64, Shadow)> {
        let mut lines: Vec<_> =
            self.shadows.drain().map(|(key, (shadow, _))| (key, shadow)).collect();
        lines.sort_unstable_by_key(|(key, _)| *key);
        lines
    }
}
