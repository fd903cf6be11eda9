//! Loads and stores of scalars, vectors and matrices.

use super::locations::{Accessor, Location, Span};
use super::state::{Flow, Result, Step};
use crate::finding::Kind;
use crate::machine::frame::Origin;
use crate::machine::lanes::{self, Mask};
use crate::machine::word::{Value, low_bytes};
use crate::operation::{Lanes, WARP};
use crate::program::addresses::Space;
use crate::program::instruction::{Access, Destination, MatrixAccess, Scope, Source};

impl Step<'_, '_, '_> {
    #[inline]
    pub fn load_vector(
        &mut self,
        access: &Access,
        results: &[Destination],
        active: Mask,
    ) -> Result<Flow> {
        let addresses = self.addresses(access.address, active)?;
        if access.scope != Scope::None {
            if let Some(flow) = self.await_turn_for(access, &addresses, active) {
                return Ok(flow);
            }
            self.has_polled = true;
        }
        let (bytes, span) = (access.bytes, Span::of(access.bytes, results.len(), false));
        // All threads read the same bytes of an argument, so one of them can do it for the others.
        let is_uniform = access.address.space == Space::Argument
            && matches!(access.address.base, Source::Constant(_));
        for lane in lanes::each(if is_uniform { 1 << lanes::first(active) } else { active }) {
            let location = self.locate(lane, access.address.space, addresses[lane], span)?;
            let by = self.accessor(lane, access.scope);
            for (index, result) in results.iter().enumerate() {
                let mut value = self.load(by, location.plus(index as u32 * bytes), bytes)?;
                if access.is_guess {
                    value = as_guess(value, bytes);
                }
                if access.is_signed {
                    value = value.extend_sign(bytes);
                }
                if is_uniform {
                    self.set_all(*result, active, value.bits);
                } else {
                    self.set_lane(*result, lane, value);
                }
            }
            if access.scope != Scope::None {
                self.observe(lane, location, access.acquires);
            }
        }
        Ok(Flow::Next)
    }

    #[inline]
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
        let (bytes, span) = (access.bytes, Span::of(access.bytes, values.len(), true));
        for lane in lanes::each(active) {
            let location = self.locate(lane, access.address.space, addresses[lane], span)?;
            let by = self.accessor(lane, access.scope);
            for (index, source) in values.iter().enumerate() {
                let (value, origin) = (self.value(*source, lane), self.frame().origin(*source));
                self.store_value(by, location.plus(index as u32 * bytes), bytes, value, origin)?;
            }
            if access.scope != Scope::None {
                self.publish(lane, location, access.scope, released.as_ref());
            }
        }
        Ok(Flow::Next)
    }

    /// A store that refuses to let arithmetic on unwritten values into global memory.
    #[inline]
    pub fn store_value(
        &mut self,
        by: Accessor,
        to: Location,
        bytes: u32,
        value: Value,
        origin: Origin,
    ) -> Result<()> {
        self.store(by, to, bytes, value)?;
        if value.cut(bytes).is_computed && matches!(to, Location::Global(_)) {
            return Err(self.unwritten(by.lane, origin, "goes into a result in global memory"));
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
