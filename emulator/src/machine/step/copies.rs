//! Copies that a GPU finishes in the background.
//!
//! Here the bytes move at once, but the accesses are recorded for another actor than the thread.
//! Using the bytes without waiting for the copy is therefore found as a race.

use super::locations::{Location, Span};
use super::mbarriers::{Place, Signal};
use super::ports::Accessor;
use super::state::{Flow, Result, Step};
use crate::arithmetic;
use crate::finding::Kind;
use crate::machine::lanes::{self, Mask};
use crate::machine::races::clocks::{Knowledge, view_of_lanes};
use crate::machine::races::view::View;
use crate::machine::warp::Commit;
use crate::machine::word::Value;
use crate::operation::WARP;
use crate::program::addresses::{RANK_SHIFT, Space};
use crate::program::instruction::{
    Address, AsyncCopy, Atomic, BulkCopy, Extent, Groups, ReadBytes, Scope,
};
use crate::program::modifiers::bytes_of;
use crate::tensor_map::{self, TensorMap};

/// The alignment and the least size of a bulk copy.
const BULK: u32 = 16;

/// What a copy does to its bytes on their way.
#[derive(Clone, Copy)]
enum Change {
    None,
    /// Converts each element of 4 bytes.
    Convert(fn(u64) -> u64),
    /// Combines each element of this many bytes with the one at its destination.
    Reduce(fn(u64, u64) -> u64, u32),
}

/// One lane's bulk copy, for one of its destinations.
struct Transfer {
    by: Accessor,
    to: u64,
    from: u64,
}

impl Step<'_, '_, '_> {
    fn copier(&self, lane: usize, groups: Groups) -> Accessor {
        Accessor {
            lane,
            actor: self.grid.actors.copies_of(self.thread(lane), groups),
            scope: Scope::None,
        }
    }

    pub fn copy(&mut self, copy: &AsyncCopy, active: Mask) -> Result<()> {
        let (targets, sources) =
            (self.addresses(copy.to, active)?, self.addresses(copy.from, active)?);
        for lane in lanes::each(active) {
            let read = match copy.read {
                ReadBytes::Count(count) => self.number(count, lane)?,
                ReadBytes::NoneIf(skips) => {
                    if self.number(skips, lane)? & 1 != 0 {
                        0
                    } else {
                        copy.bytes
                    }
                }
            };
            if read > copy.bytes {
                return Err(self
                    .undefined(lane, &format!("read {read} bytes for a copy of {}", copy.bytes)));
            }
            let (by, span) =
                (self.copier(lane, Groups::Plain), Span::of(4, copy.bytes as usize / 4, true));
            let to = self.locate(lane, copy.to.space, targets[lane], span)?;
            if read > 0 {
                let from = self.locate(
                    lane,
                    copy.from.space,
                    sources[lane],
                    Span { bytes: read, is_store: false, ..span },
                )?;
                self.move_bytes(by, to, from, read, Change::None)?;
            }
            self.fill(by, to, read..copy.bytes, &[0; 16])?;
        }
        Ok(())
    }

    /// Moves bytes between two locations that are aligned to the largest piece that fits.
    fn move_bytes(
        &mut self,
        by: Accessor,
        to: Location,
        from: Location,
        bytes: u32,
        change: Change,
    ) -> Result<()> {
        let mut offset = 0;
        while offset < bytes {
            let piece = match change {
                Change::Reduce(_, element) => element,
                _ => 1 << (bytes - offset).min(4).ilog2(),
            };
            let mut value = self.load(by, from.plus(offset), piece)?;
            let mut writer = by;
            match change {
                Change::None => {}
                Change::Convert(convert) => value.bits = convert(value.bits),
                Change::Reduce(combine, _) => {
                    writer.scope = Scope::Device;
                    let old = self.load(writer, to.plus(offset), piece)?;
                    let is_unwritten = old.unwritten | value.unwritten != 0;
                    value = Value::computed(combine(old.bits, value.bits), is_unwritten);
                }
            }
            self.store_value(writer, to.plus(offset), piece, value, Some(self.path.pc))?;
            offset += piece;
        }
        Ok(())
    }

    /// Sets a range of bytes after `to` from the same range of `pattern`.
    fn fill(
        &mut self,
        by: Accessor,
        to: Location,
        mut range: std::ops::Range<u32>,
        pattern: &[u8; 16],
    ) -> Result<()> {
        while !range.is_empty() {
            let piece = 1 << (range.len().min(4).ilog2()).min(range.start.trailing_zeros());
            let bits = (u128::from_le_bytes(*pattern) >> (8 * range.start)) as u64;
            self.store(by, to.plus(range.start), piece, Value::of(bits))?;
            range.start += piece;
        }
        Ok(())
    }

    pub fn commit_copies(&mut self, groups: Groups, active: Mask) {
        if self.grid.options.checks {
            self.warp.commits.push(Commit { groups, lanes: active, time: self.cluster.tick() });
        }
    }

    pub fn await_copies(&mut self, groups: Groups, pending: Option<u32>, active: Mask) {
        if pending.is_none() {
            self.commit_copies(groups, active);
        }
        // Each lane learns of its newest group that may not stay pending, and so of all older ones.
        let (mut newer, mut times) = ([0; WARP], [0; WARP]);
        for commit in self.warp.commits.iter_mut().rev().filter(|commit| commit.groups == groups) {
            for lane in lanes::each(commit.lanes & active) {
                newer[lane] += 1;
                if newer[lane] > pending.unwrap_or(0) {
                    times[lane] = commit.time.max(times[lane]);
                    commit.lanes &= !(1 << lane);
                }
            }
        }
        self.warp.commits.retain(|commit| commit.lanes != 0);
        let first = self.copier(0, groups).actor;
        for (time, lanes) in
            lanes::groups(active, |lane| times[lane]).filter(|(time, _)| *time != 0)
        {
            self.warp
                .clock
                .learn(lanes, &Knowledge::of(view_of_lanes(first, lanes, time, self.grid.actors)));
        }
    }

    pub fn bulk_copy(&mut self, copy: &BulkCopy, active: Mask) -> Result<Flow> {
        if copy.reduction.is_some()
            && copy.to.space != Space::Shared
            && let Some(flow) = self.await_turn(active)
        {
            return Ok(flow);
        }
        let (targets, sources) =
            (self.addresses(copy.to, active)?, self.addresses(copy.from, active)?);
        for lane in lanes::each(active) {
            let mut transfer = Transfer {
                by: self.copier(lane, Groups::Bulk),
                to: targets[lane],
                from: sources[lane],
            };
            let Some(mbarrier) = copy.mbarrier else {
                self.transfer(copy, &transfer)?;
                continue;
            };
            let mbarrier = self.addresses(mbarrier, 1 << lane)?[lane];
            let ranks = match copy.multicast {
                Some(mask) => lanes::each(self.number(mask, lane)? & 0xffff).map(Some).collect(),
                None => vec![None],
            };
            for rank in ranks {
                let in_block = |address: u64| match rank {
                    Some(rank) => {
                        (rank as u64 + 1) << RANK_SHIFT | address & ((1 << RANK_SHIFT) - 1)
                    }
                    None => address,
                };
                let place = self.locate_mbarrier(lane, Space::Shared, in_block(mbarrier))?;
                transfer.by = self.signaller(lane, place);
                transfer.to = in_block(targets[lane]);
                let bytes = self.transfer(copy, &transfer)?;
                self.complete(transfer.by, place, bytes)?;
            }
        }
        Ok(Flow::Next)
    }

    /// Returns the bytes that count towards an mbarrier.
    fn transfer(&mut self, copy: &BulkCopy, &Transfer { by, to, from }: &Transfer) -> Result<u32> {
        let lane = by.lane;
        let span = |bytes, alignment, is_store| Span { bytes, alignment, element: 4, is_store };
        let coordinates = match &copy.extent {
            Extent::Tensor(coordinates) => coordinates,
            Extent::Bytes(bytes) => {
                let bytes = self.number(*bytes, lane)?;
                if !bytes.is_multiple_of(BULK) {
                    return Err(self.undefined(
                        lane,
                        &format!("copied {bytes} bytes, which is no multiple of {BULK},"),
                    ));
                }
                if bytes > 0 {
                    let change = self.reduction(lane, copy)?;
                    let to = self.locate(lane, copy.to.space, to, span(bytes, BULK, true))?;
                    let from =
                        self.locate(lane, copy.from.space, from, span(bytes, BULK, false))?;
                    self.move_bytes(by, to, from, bytes, change)?;
                }
                return Ok(bytes);
            }
        };
        let is_load = copy.to.space == Space::Shared;
        let (map, shared) = if is_load {
            (self.tensor_map(lane, copy.from, from)?, to)
        } else {
            (self.tensor_map(lane, copy.to, to)?, from)
        };
        let mut position = Vec::new();
        for coordinate in coordinates {
            position.push(self.number(*coordinate, lane)? as i32);
        }
        let broken = |rule| Box::new(self.undefined(lane, "copied a box of a tensor").detail(rule));
        let change = match (copy.reduction, map.conversion()) {
            (Some((operation, _)), _) => Change::Reduce(
                map.reduction(operation).map_err(broken)?,
                map.element_bytes() as u32,
            ),
            (None, Some(convert)) if is_load => Change::Convert(convert),
            (None, _) => Change::None,
        };
        let runs = if is_load {
            map.runs(&position, shared)
        } else {
            map.runs_of_store(&position, shared)
        };
        let mut total = 0;
        for run in runs.map_err(broken)? {
            let bytes = u32::from(run.bytes);
            total += bytes;
            // Allocations are aligned, so an overrun past the end of one does no harm.
            if let (true, Some(address)) = (run.is_overrun, run.global)
                && self.reach.get().memory.find(address, bytes.into()).is_err()
            {
                continue;
            }
            // A run that starts at the tensor's edge may be aligned only to its elements.
            let alignment = 1 << (run.shared | run.global.unwrap_or(0) | 16).trailing_zeros();
            let piece = if alignment >= 4 { bytes } else { alignment };
            for offset in (0..bytes).step_by(piece as usize) {
                let shared = self.locate(
                    lane,
                    Space::Shared,
                    run.shared + u64::from(offset),
                    span(piece, 1, is_load),
                )?;
                match (run.global.map(|address| Location::Global(address).plus(offset)), is_load) {
                    (Some(global), true) => self.move_bytes(by, shared, global, piece, change)?,
                    (Some(global), false) => self.move_bytes(by, global, shared, piece, change)?,
                    (None, true) => self.fill(by, shared, 0..piece, &map.filler())?,
                    (None, false) => {}
                }
            }
        }
        Ok(total)
    }

    fn tensor_map(&mut self, lane: usize, operand: Address, address: u64) -> Result<TensorMap> {
        let span =
            Span { bytes: tensor_map::BYTES as u32, alignment: 8, element: 8, is_store: false };
        let location = self.locate(lane, operand.space, address, span)?;
        let mut bytes = [0; tensor_map::BYTES];
        for (index, word) in bytes.as_chunks_mut().0.iter_mut().enumerate() {
            *word = self
                .load(self.accessor(lane, Scope::None), location.plus(index as u32 * 8), 8)?
                .bits
                .to_le_bytes();
        }
        TensorMap::from_bytes(&bytes)
            .ok_or_else(|| self.undefined(lane, "used a tensor map that the driver did not make"))
    }

    /// The change that a bulk copy without a tensor map makes.
    fn reduction(&self, lane: usize, copy: &BulkCopy) -> Result<Change> {
        let Some((operation, of)) = copy.reduction else { return Ok(Change::None) };
        let of = of.unwrap_or_default();
        // It is the arithmetic of `red` in global memory, but it keeps subnormal `f32`.
        let Some(combine) = arithmetic::atomic(operation, of, of != "f32") else {
            let title = format!("the emulator lacks a bulk `{operation}` of `{of}`");
            return Err(self.finding(Kind::Unsupported, &title, lane, "came to it"));
        };
        Ok(Change::Reduce(combine, bytes_of(of)))
    }

    pub fn remote_store(&mut self, store: &Atomic, mbarrier: Address, active: Mask) -> Result<()> {
        let (targets, mbarriers) =
            (self.addresses(store.access.address, active)?, self.addresses(mbarrier, active)?);
        let span = Span::of(store.access.bytes, store.operands.len(), true);
        for lane in lanes::each(active) {
            let place = self.locate_mbarrier(lane, mbarrier.space, mbarriers[lane])?;
            let by = Accessor { scope: store.access.scope, ..self.signaller(lane, place) };
            let location = self.locate(lane, store.access.address.space, targets[lane], span)?;
            self.update(store, by, location)?;
            self.complete(by, place, span.bytes)?;
        }
        Ok(())
    }

    fn signaller(&self, lane: usize, place: Place) -> Accessor {
        let block = self.cluster.blocks[self.warp.rank].number;
        Accessor {
            lane,
            actor: self.grid.actors.signalling(block, place.key.1),
            scope: Scope::None,
        }
    }

    /// Tells an mbarrier that a copy's bytes have come. Whoever waits for it then follows the copy,
    /// and all that the copy itself followed.
    fn complete(&mut self, by: Accessor, place: Place, bytes: u32) -> Result<()> {
        let mut news = self.release(1 << by.lane);
        news.seen.join(&View::of(
            by.actor..by.actor + 1,
            self.cluster.tick(),
            self.grid.actors.bits,
        ));
        self.signal(
            by.lane,
            place,
            Signal { bytes: -i64::from(bytes), ..Signal::default() },
            Some(&news),
        )?;
        Ok(())
    }
}
