//! Reads and writes memory, and records each access for the search for races.
//!
//! The lanes of a warp mostly access neighbouring bytes. So the first lane's address is located
//! with every check, which opens a *port* to the memory around it. The following lanes use that
//! port for as long as their addresses lie in it.

use super::locations::{Location, Span};
use super::state::{Result, Step};
use crate::machine::lanes::{self, Mask};
use crate::machine::races::clocks::Observer;
use crate::machine::races::shadow::{LINE, Race, Record, Shadow};
use crate::machine::word::{self, Column, Value, Word};
use crate::operation::Lanes;
use crate::program::instruction::{Access, Pc, Scope};
use std::ops::Range;

/// Who makes an access.
#[derive(Clone, Copy)]
pub struct Accessor {
    pub lane: usize,
    /// The lane's thread, or a copy that it started.
    pub actor: u32,
    pub scope: Scope,
}

/// One line of global memory, one shared variable, or one local variable of every lane.
struct Port<'a> {
    words: &'a mut [Word],
    /// The offsets at which accesses may lie.
    valid: Range<usize>,
    /// How far apart the lanes' own bytes are. It is 0 for memory that they share.
    lane_stride: usize,
    /// One for each line. There are none for local memory, or without checks.
    shadows: &'a mut [Shadow],
    /// A bit for each byte of a global line that has changed.
    changed: Option<&'a mut u128>,
    changes: Option<&'a mut u64>,
    observer: Observer<'a>,
    checks: bool,
    pc: Pc,
    now: u32,
    segment_start: u32,
}

impl Port<'_> {
    #[inline(always)]
    fn record(&mut self, by: Accessor) -> Record {
        self.observer.thread = self.observer.warp.first_thread + by.lane as u32;
        Record::new(by.actor, self.now, self.pc, by.scope)
    }

    #[inline(always)]
    fn read(
        &mut self,
        by: Accessor,
        offset: usize,
        bytes: u32,
    ) -> std::result::Result<Value, Race> {
        let value = word::read(self.words, by.lane * self.lane_stride + offset, bytes);
        if !self.checks {
            return Ok(Value::of(value.bits));
        }
        let record = self.record(by);
        if let Some(shadow) = self.shadows.get_mut(offset / LINE) {
            shadow.read(offset % LINE, bytes, record, &self.observer)?;
        }
        Ok(value)
    }

    #[inline(always)]
    fn write(
        &mut self,
        by: Accessor,
        offset: usize,
        bytes: u32,
        value: Value,
    ) -> std::result::Result<(), Race> {
        let changes = word::write(self.words, by.lane * self.lane_stride + offset, bytes, value);
        if changes && let Some(count) = &mut self.changes {
            **count += 1;
        }
        if changes && let Some(changed) = &mut self.changed {
            **changed |= ((1 << bytes) - 1) << offset;
        }
        let record = self.record(by);
        let Some(shadow) = self.shadows.get_mut(offset / LINE) else { return Ok(()) };
        shadow.write((offset % LINE, bytes), record, changes, &self.observer, self.segment_start)
    }
}

impl Step<'_, '_, '_> {
    #[inline]
    pub fn accessor(&self, lane: usize, scope: Scope) -> Accessor {
        Accessor { lane, actor: self.thread(lane), scope }
    }

    /// Opens the port around a location, and gives the location's offset in it. `None` for bytes
    /// of global memory that no allocation has, and for the kernel's arguments.
    #[inline(always)]
    fn open(&mut self, location: Location, bytes: u32) -> Option<(Port<'_>, usize)> {
        let (cluster, warp, grid) = (&mut *self.cluster, &mut *self.warp, self.grid);
        let (block, checks) = (&cluster.clocks[warp.rank], grid.options.checks);
        let mut port = Port {
            words: &mut [],
            valid: 0..0,
            lane_stride: 0,
            shadows: &mut [],
            changed: None,
            changes: Some(&mut cluster.changes),
            observer: Observer { thread: 0, actors: &grid.actors, block, warp: &warp.clock },
            checks,
            pc: self.path.pc,
            now: cluster.now,
            segment_start: cluster.segment_start,
        };
        let offset = match location {
            Location::Global(address) => {
                let line = cluster.cache.line(address, bytes, self.reach.get())?;
                port.valid = line.offsets();
                port.words = &mut line.words;
                port.changed = Some(&mut line.changed);
                if checks {
                    port.shadows = std::slice::from_mut(&mut line.shadow);
                }
                address as usize % LINE
            }
            Location::Shared { rank, offset, variable } => {
                let (shared, range) =
                    (&mut cluster.shared[rank as usize], &grid.shared[variable as usize]);
                port.valid = range.start as usize..range.end as usize;
                port.words = &mut shared.words;
                port.shadows = &mut shared.shadows;
                offset as usize
            }
            Location::Local { frame, variable, offset } => {
                let local = &mut warp.frames[frame as usize].locals[variable as usize];
                port.valid = 0..local.bytes.iter().copied().min().unwrap_or(0) as usize;
                let (words, per_lane) = local.all_words();
                port.words = words;
                port.lane_stride = per_lane * 8;
                port.changes = None;
                offset as usize
            }
            Location::Argument(_) => return None,
        };
        Some((port, offset))
    }

    /// Reads 1, 2, 4 or 8 aligned bytes for one lane.
    pub fn load(&mut self, by: Accessor, location: Location, bytes: u32) -> Result<Value> {
        match (self.open(location, bytes), location) {
            (Some((mut port, offset)), _) => {
                port.read(by, offset, bytes).map_err(|race| self.race(location, bytes, race))
            }
            (None, Location::Argument(offset)) => {
                Ok(word::read(&self.grid.arguments, offset as usize, bytes))
            }
            (None, _) => Err(self.outside_global(by.lane, location, Span::of(bytes, 1, false))),
        }
    }

    /// Writes 1, 2, 4 or 8 aligned bytes for one lane.
    pub fn store(
        &mut self,
        by: Accessor,
        location: Location,
        bytes: u32,
        value: Value,
    ) -> Result<()> {
        match (self.open(location, bytes), location) {
            (Some((mut port, offset)), _) => port
                .write(by, offset, bytes, value)
                .map_err(|race| self.race(location, bytes, race)),
            (None, Location::Argument(_)) => {
                Err(self.undefined(by.lane, "wrote to an argument of the kernel"))
            }
            (None, _) => Err(self.outside_global(by.lane, location, Span::of(bytes, 1, true))),
        }
    }

    /// Reads a piece of a vector into `column`, or writes it from there, for all active lanes. The
    /// piece is given by its offset and its size.
    pub fn access_column<const IS_STORE: bool>(
        &mut self,
        access: &Access,
        addresses: &Lanes,
        mut active: Mask,
        span: Span,
        (start, bytes): (u32, u32),
        column: &mut Column,
    ) -> Result<()> {
        let (space, scope, first_thread) = (access.address.space, access.scope, self.thread(0));
        let accessor = |lane: usize| Accessor { lane, actor: first_thread + lane as u32, scope };
        while active != 0 {
            let mut lane = lanes::first(active);
            let location = self.locate(lane, space, addresses[lane], span)?.plus(start);
            let Some((mut port, mut offset)) = self.open(location, bytes) else {
                match IS_STORE {
                    true => self.store(accessor(lane), location, bytes, column.get(lane))?,
                    false => column.put(lane, self.load(accessor(lane), location, bytes)?),
                }
                active &= active - 1;
                continue;
            };
            if access.pending.is_some() {
                port.shadows = &mut [];
            }
            let (base, first_offset) = (addresses[lane].wrapping_sub(offset as u64), offset);
            let room = port.valid.len().saturating_sub(bytes as usize - 1) as u64;
            loop {
                let outcome = match IS_STORE {
                    true => port.write(accessor(lane), offset, bytes, column.get(lane)),
                    false => port
                        .read(accessor(lane), offset, bytes)
                        .map(|value| column.put(lane, value)),
                };
                if let Err(race) = outcome {
                    return Err(self.race(
                        location.moved(offset as i64 - first_offset as i64),
                        bytes,
                        race,
                    ));
                }
                active &= active - 1;
                if active == 0 {
                    break;
                }
                lane = lanes::first(active);
                let next = addresses[lane].wrapping_sub(base);
                let is_aligned = addresses[lane] as u32 & (span.alignment - 1) == 0;
                if next.wrapping_sub(port.valid.start as u64) >= room || !is_aligned {
                    break;
                }
                offset = next as usize;
            }
        }
        Ok(())
    }
}
