//! Writes the checks of a texture's or surface's handle, and of the pointer for a `%s`.

use super::super::bounds::{Footprint, offset_of_buffer};
use super::super::writer::{Writer, predicate, value};
use crate::analysis::{Candidates, RegionSet, regions_in};
use crate::subset::function::{Instruction, Register, Space, Type};
use crate::subset::handles::HandleUse;
use std::mem::offset_of;
use warpsmith_arch::guards::{Bounds, Misuse, NO_PLACE, Referent};

impl Writer<'_, '_> {
    /// Checks that a handle is in the range that the launch allows for one of these references.
    pub(super) fn check_handle(
        &mut self,
        instruction: &Instruction,
        used: HandleUse,
        references: RegionSet,
    ) {
        let end =
            if used.is_write { offset_of!(Bounds, write_end) } else { offset_of!(Bounds, end) };
        let mut is_unknown = predicate!(self, "mov.pred", "-1");
        for reference in regions_in(references) {
            let start = self.load_passed(offset_of_buffer(reference) + offset_of!(Bounds, start));
            let end = self.load_passed(offset_of_buffer(reference) + end);
            let is_above = self.compare_and(None, "ge", 's', used.handle, &start);
            let is_this = self.compare_and(Some(is_above), "lt", 's', used.handle, &end);
            is_unknown = predicate!(self, "and.pred", "{is_unknown}, !{is_this}");
        }
        let misuse = match used.to {
            Referent::Texture => Misuse::UnknownTexture,
            _ => Misuse::UnknownSurface,
        };
        self.forbid(instruction, is_unknown, misuse, NO_PLACE);
    }

    /// Checks that a pointer leads into one of these literals. Each ends with a NUL, so `printf`
    /// reads no further, wherever in the literal it starts.
    pub(super) fn check_literal(
        &mut self,
        store: &Instruction,
        pointer: Register,
        literals: RegionSet,
    ) {
        let footprint = Footprint {
            low: pointer,
            start: 0,
            high: pointer,
            end: 1,
            space: Space::Generic,
            is_write: false,
        };
        let is_within = self.is_within(footprint, Candidates::AnyOf(literals), None);
        let is_outside = predicate!(self, "not.pred", "{is_within}");
        self.forbid(store, is_outside, Misuse::NotALiteral, NO_PLACE);
    }
}
