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
use crate::program::instruction::{Access, Destination, MatrixAccess, Scope, Source};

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
        for (index, result) in results.iter().enumerate() {
            let mut column = Column::default();
            let element = (index, results.len());
            if access.used_bytes.is_some() {
                for lane in lanes::each(readers) {
                    column.put(lane, self.load_used_bytes(access, lane, addresses[lane], element)?);
                }
            } else {
                self.access_column::<false>(access, &addresses, readers, element, &mut column)?;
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
        if access.scope != Scope::None {
            self.has_polled = true;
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

    /// Reads one element of a load that has [`Access::used_bytes`]. Its other bytes are zero.
    fn load_used_bytes(
        &mut self,
        access: &Access,
        lane: usize,
        address: u64,
        (element, count): (usize, usize),
    ) -> Result<Value> {
        let (used, mut whole) = (access.used_bytes.unwrap_or(u32::MAX), Value::of(0));
        for byte in 0..access.bytes {
            let offset = element as u32 * access.bytes + byte;
            if used.checked_shr(offset).unwrap_or(0) & 1 == 0 {
                continue;
            }
            let alignment = if offset == 0 { access.bytes * count as u32 } else { 1 };
            let span = Span { alignment, ..Span::of(1, 1, false) };
            let at = address.wrapping_add(offset.into());
            let location = self.locate(lane, access.address.space, at, span)?;
            let part = self.load(self.accessor(lane, Scope::None), location, 1)?;
            whole.bits |= part.bits << (8 * byte);
            whole.unwritten |= part.unwritten << (8 * byte);
            whole.is_computed |= part.is_computed;
        }
        Ok(whole)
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
        for (index, source) in values.iter().enumerate() {
            let mut column = Column::default();
            self.frame().gather(*source, active, self.grid.code, &mut column);
            self.access_column::<true>(
                access,
                &addresses,
                active,
                (index, values.len()),
                &mut column,
            )?;
            for lane in lanes::each(column.tainted) {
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
                let (part, whole) = (self.load(by, location, bytes)?, &mut loaded[register][lane]);
                whole.bits |= part.bits << piece.bit;
                whole.unwritten |= part.unwritten << piece.bit;
                whole.is_computed |= part.is_computed;
            }
        }
        for (result, values) in access.fragment.iter().zip(loaded) {
            (0..WARP).for_each(|lane| self.set_lane(*result, lane, values[lane]));
        }
        Ok(Flow::Next)
    }
}

/// An atomic on a value narrower than a word swaps the whole word, whose other bytes may be
/// unwritten. The loop compares those too, but its result does not depend on them.
pub fn as_guess(value: Value, bytes: u32) -> Value {
    if value.unwritten == low_bytes(bytes) { value } else { Value::of(value.bits) }
}
