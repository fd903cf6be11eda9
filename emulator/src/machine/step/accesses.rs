//! Loads and stores of scalars, vectors and matrices.

use super::locations::{Location, Span};
use super::ports::Accessor;
use super::state::{Flow, Result, Step};
use crate::finding::Kind;
use crate::machine::frame::Origin;
use crate::machine::lanes::{self, Mask};
use crate::machine::word::{Column, Value, low_bytes};
use crate::operation::{Lanes, WARP};
use crate::program::addresses::Space;
use crate::program::instruction::{
    Access, DROPPED, Destination, LateRecord, MatrixAccess, Scope, Source,
};

impl Step<'_, '_, '_> {
    pub fn load_vector(
        &mut self,
        access: &Access,
        results: &[Destination],
        active: Mask,
    ) -> Result<Flow> {
        let addresses = self.addresses(access.address, active)?;
        if let Some(flow) = self.await_turn_for(access, &addresses, active) {
            return Ok(flow);
        }
        // All threads read the same bytes of an argument, so one of them can do it for the others.
        let is_uniform = access.address.space == Space::Argument
            && matches!(access.address.base, Source::Constant(_));
        let (first, origin) = (lanes::first(active), Some(self.path.pc));
        let readers = if is_uniform { 1 << first } else { active };
        let span = span_of(access, results.len(), false);
        for (start, result) in (0..).step_by(access.bytes as usize).zip(results) {
            let mut column = Column::default();
            let used = used_bytes(access, start);
            if used.count_ones() == access.bytes {
                let piece = (start, access.bytes);
                self.access_column::<false>(access, &addresses, readers, span, piece, &mut column)?;
            } else {
                for byte in lanes::each(used) {
                    let (mut part, piece) = (Column::default(), (start + byte as u32, 1));
                    self.access_column::<false>(
                        access, &addresses, readers, span, piece, &mut part,
                    )?;
                    for lane in lanes::each(readers) {
                        column.put(lane, column.get(lane).with(part.get(lane), 8 * byte as u8));
                    }
                }
            }
            if access.is_guess || access.is_signed {
                let loaded = std::mem::take(&mut column);
                for lane in lanes::each(readers) {
                    let value = loaded.get(lane);
                    let value = if access.is_guess { as_guess(value, access.bytes) } else { value };
                    column.put(
                        lane,
                        if access.is_signed { value.extend_sign(access.bytes) } else { value },
                    );
                }
            }
            if is_uniform {
                column.bits = [column.bits[first]; WARP];
            }
            self.frame_mut().set_column(*result, active, &column, origin);
        }
        if let Some(slot) = access.pending {
            self.set_all(Destination { slot, width: 1 }, active, 1);
        }
        if access.scope != Scope::None {
            self.warp.iteration.poll(addresses[first]);
            for lane in lanes::each(active) {
                let location = self.locate(
                    lane,
                    access.address.space,
                    addresses[lane],
                    Span::of(1, 1, false),
                )?;
                self.observe(lane, location, access.acquires);
            }
        }
        Ok(Flow::Next)
    }

    pub fn record_late(&mut self, record: &LateRecord, active: Mask) -> Result<Flow> {
        let mut users = active & self.frame().holds(record.pending);
        if let Some((predicate, wanted)) = record.only_if {
            let holds = self.frame().holds(predicate);
            users &= if wanted { holds } else { !holds };
        }
        if users != 0 && self.grid.options.checks {
            self.load_vector(&record.access, &[DROPPED], users)?;
            self.set_all(Destination { slot: record.pending, width: 1 }, users, 0);
        }
        Ok(Flow::Next)
    }

    pub fn store_vector(
        &mut self,
        access: &Access,
        values: &[Source],
        active: Mask,
    ) -> Result<Flow> {
        let addresses = self.addresses(access.address, active)?;
        if let Some(flow) = self.await_turn_for(access, &addresses, active) {
            return Ok(flow);
        }
        let released = access.releases.then(|| self.release(active).seen);
        let locate = |step: &Self, lane: usize| {
            step.locate(lane, access.address.space, addresses[lane], Span::of(1, 1, true))
        };
        let span = span_of(access, values.len(), true);
        for (start, source) in (0..).step_by(access.bytes as usize).zip(values) {
            if used_bytes(access, start) == 0 {
                continue;
            }
            let mut column = Column::default();
            self.frame().gather(*source, active, self.grid.code, &mut column);
            self.access_column::<true>(
                access,
                &addresses,
                active,
                span,
                (start, access.bytes),
                &mut column,
            )?;
            // An atomic store is a message, whose bytes stay unwritten for whoever uses them. The
            // last tile of CUB's reduction by key posts the sum of its padding, which nobody reads.
            let results = if access.scope == Scope::None { column.tainted } else { 0 };
            for lane in lanes::each(results) {
                self.check_result(
                    lane,
                    locate(self, lane)?,
                    column.get(lane).cut(access.bytes),
                    self.frame().origin(*source),
                )?;
            }
        }
        if access.scope != Scope::None {
            for lane in lanes::each(active) {
                self.publish(lane, locate(self, lane)?, access.scope, released.as_ref());
            }
        }
        Ok(Flow::Next)
    }

    /// Stores for one lane what came from its registers or from a copy.
    pub fn store_value(
        &mut self,
        by: Accessor,
        to: Location,
        bytes: u32,
        value: Value,
        origin: Origin,
    ) -> Result<()> {
        self.store(by, to, bytes, value)?;
        self.check_result(by.lane, to, value.cut(bytes), origin)
    }

    /// Arithmetic on unwritten values does no harm until its result reaches global memory.
    fn check_result(&self, lane: usize, to: Location, value: Value, origin: Origin) -> Result<()> {
        if value.is_computed && matches!(to, Location::Global(_)) {
            return Err(self.unwritten(lane, origin, "goes into a result in global memory"));
        }
        Ok(())
    }

    /// An atomic access to global memory must see what other clusters did, so it needs the turn.
    #[inline]
    pub fn await_turn_for(
        &mut self,
        access: &Access,
        addresses: &Lanes,
        active: Mask,
    ) -> Option<Flow> {
        let is_global = |lane: usize| match access.address.space {
            Space::Generic => Space::of_generic(addresses[lane]) == Space::Global,
            space => space == Space::Global,
        };
        if access.scope == Scope::Device && lanes::each(active).any(is_global) {
            self.await_turn(active)
        } else {
            None
        }
    }

    pub fn matrix(&mut self, access: &MatrixAccess, active: Mask) -> Result<Flow> {
        if !self.converge(active)? {
            return Ok(Flow::Left);
        }
        let MatrixAccess { transfer, address, .. } = access;
        // `ldmatrix` and `stmatrix` use the addresses of only some lanes. The others may hold
        // anything, so unwritten ones are replaced by an address that leads nowhere.
        let unwritten = self.frame().unwritten_lanes(address.base);
        let mut addresses = self.addresses(*address, !unwritten)?;
        lanes::each(unwritten).for_each(|lane| addresses[lane] = 0);
        let stride = self.number(access.stride, 0)?;
        let mut pieces = Vec::new();
        if let Err(rule) = (transfer.pieces)(&addresses, stride.into(), &mut pieces) {
            return Err(Box::new(
                self.finding(Kind::Misaligned, "misaligned matrix", 0, "accessed it").detail(rule),
            ));
        }

        let mut loaded = vec![[Value::default(); WARP]; access.fragment.len()];
        for piece in pieces {
            let (lane, register, bytes) =
                (piece.lane.into(), usize::from(piece.register), piece.bytes.into());
            let span = Span::of(bytes, 1, transfer.is_store);
            let location = match self.locate(lane, address.space, piece.address, span) {
                Ok(location) => location,
                Err(outside) => {
                    return Err(self.addresses(*address, lanes::ALL).err().unwrap_or(outside));
                }
            };
            let by = self.accessor(lane, Scope::None);
            if let Some(source) = access.values.get(register) {
                let whole = self.value(*source, lane);
                let part = Value {
                    bits: whole.bits >> piece.bit,
                    unwritten: whole.unwritten >> piece.bit,
                    ..whole
                };
                self.store_value(by, location, bytes, part, self.frame().origin(*source))?;
            } else {
                let whole = &mut loaded[register][lane];
                *whole = whole.with(self.load(by, location, bytes)?, piece.bit);
            }
        }
        for (result, values) in access.fragment.iter().zip(loaded) {
            (0..WARP).for_each(|lane| self.set_lane(*result, lane, values[lane]));
        }
        Ok(Flow::Next)
    }
}

/// The span of a vector, up to its last byte that is used.
#[inline]
fn span_of(access: &Access, elements: usize, is_store: bool) -> Span {
    let whole = Span::of(access.bytes, elements, is_store);
    let unused = (access.used_bytes << (u32::BITS - whole.bytes)).leading_zeros();
    Span { bytes: whole.bytes.saturating_sub(unused), ..whole }
}

/// A bit for each byte that is used of the element at this offset.
#[inline]
fn used_bytes(access: &Access, start: u32) -> u32 {
    access.used_bytes >> start & ((1 << access.bytes) - 1)
}

/// An atomic on a value narrower than a word swaps the whole word, whose other bytes may be
/// unwritten. The loop compares those too, but its result does not depend on them.
pub fn as_guess(value: Value, bytes: u32) -> Value {
    if value.unwritten == low_bytes(bytes) { value } else { Value::of(value.bits) }
}
