//! Writes the checks of what a bulk copy takes beside its addresses: its tensor map, its alignment
//! and its multicast mask.
//!
//! A tensor map holds the address and the shape of its tensor, and the GPU keeps every copy within
//! that shape, whatever the coordinates. So the global side of a copy is safe if the map is one that
//! the runtime made for a borrowed buffer. The twin ensures that by the map's address, which must be
//! exactly that of a reference in the kernel's parameters, where no instruction can write. The
//! runtime's [`TensorMapBounds`] give the rest: the copy's rank and direction, and the size of a
//! tile in shared memory.

use super::super::bounds::offset_of_buffer;
use super::super::writer::{Writer, predicate, value};
use crate::analysis::{RegionSet, UnprovenAccess, regions_in};
use crate::subset::copies::MapUse;
use crate::subset::function::{Instruction, Operand, Register, Symbol, Type};
use std::mem::offset_of;
use warpsmith_arch::guards::{Misuse, NO_PLACE, TensorMapBounds};

/// The size and the addresses of a bulk copy must be multiples of this.
const BULK_UNIT: u32 = 16;

/// Two 32-bit registers with the fields of the same names in [`TensorMapBounds`].
#[derive(Clone, Copy)]
pub struct Tile {
    pub bytes: Register,
    pub alignment: Register,
}

impl Writer<'_, '_> {
    /// Checks that a map is one of `maps` and allows this use, and returns the shape of its tiles.
    pub(super) fn check_map(
        &mut self,
        instruction: &Instruction,
        used: MapUse,
        maps: RegionSet,
        is_certain: bool,
    ) -> Tile {
        const FIELDS: [usize; 4] = [
            offset_of!(TensorMapBounds, load_ranks),
            offset_of!(TensorMapBounds, store_ranks),
            offset_of!(TensorMapBounds, tile_bytes),
            offset_of!(TensorMapBounds, tile_alignment),
        ];
        let mut is_known = predicate!(self, "mov.pred", "0");
        let mut selected = FIELDS.map(|_| value!(self, Type::B64, "mov.b64", "0"));
        for map in regions_in(maps) {
            let is_this = if is_certain {
                predicate!(self, "mov.pred", "-1")
            } else {
                let reference = self.analysis.regions.references[map];
                let parameter =
                    value!(self, Type::B64, "mov.u64", "{}", Symbol::Own(reference.parameter));
                let generic = value!(self, Type::B64, "cvta.param.u64", "{parameter}");
                let address = self.add_constant(generic, reference.offset.into());
                predicate!(self, "setp.eq.b64", "{}, {address}", used.address)
            };
            is_known = predicate!(self, "or.pred", "{is_known}, {is_this}");
            for (field, offset) in selected.iter_mut().zip(FIELDS) {
                let own = self.load_passed(offset_of_buffer(map) + offset);
                *field = value!(self, Type::B64, "selp.b64", "{own}, {field}, {is_this}");
            }
        }
        if !is_certain {
            let is_unknown = predicate!(self, "not.pred", "{is_known}");
            self.forbid(instruction, is_unknown, Misuse::UnknownMap, NO_PLACE);
        }
        let [load_ranks, store_ranks, bytes, alignment] = selected;
        if let Some(rank) = used.rank {
            let place = if maps.is_power_of_two() { maps.trailing_zeros() } else { NO_PLACE };
            let rules = [(load_ranks, Misuse::WrongRank), (store_ranks, Misuse::ReadOnlyMap)];
            for (ranks, misuse) in &rules[..1 + usize::from(used.is_store)] {
                let bit = value!(self, Type::B64, "and.b64", "{ranks}, {}", 1 << rank);
                let is_forbidden = predicate!(self, "setp.eq.b64", "{bit}, 0");
                self.forbid(instruction, is_forbidden, *misuse, place);
            }
        }
        Tile {
            bytes: value!(self, Type::B32, "cvt.sat.u32.u64", "{bytes}"),
            alignment: self.low_word(alignment),
        }
    }

    pub(super) fn check_tile_alignment(
        &mut self,
        instruction: &Instruction,
        access: &UnprovenAccess,
        tile: Tile,
    ) {
        let address = self.low_word(access.register);
        let address = self.add_constant(address, access.offset);
        let mask = self.add_constant(tile.alignment, -1);
        let low_bits = value!(self, Type::B32, "and.b32", "{address}, {mask}");
        let is_misaligned = predicate!(self, "setp.ne.b32", "{low_bits}, 0");
        self.forbid(instruction, is_misaligned, Misuse::MisalignedTile, NO_PLACE);
    }

    /// PTX leaves a misaligned bulk copy undefined, and the GPU does not refuse every one.
    pub(super) fn check_bulk_alignment(
        &mut self,
        instruction: &Instruction,
        access: &UnprovenAccess,
        count: Register,
    ) {
        let address = self.low_word(access.register);
        let address = self.add_constant(address, access.offset);
        let both = value!(self, Type::B32, "or.b32", "{address}, {count}");
        let low_bits = value!(self, Type::B32, "and.b32", "{both}, {}", BULK_UNIT - 1);
        let is_misaligned = predicate!(self, "setp.ne.b32", "{low_bits}, 0");
        self.forbid(instruction, is_misaligned, Misuse::MisalignedCopy, NO_PLACE);
    }

    /// Checks that a multicast's mask has bits only for the blocks of the cluster.
    pub(super) fn check_blocks(&mut self, instruction: &Instruction, mask: &Operand) {
        let mask = value!(self, Type::B16, "mov.b16", "{mask}");
        let blocks = value!(self, Type::B32, "mov.u32", "%cluster_nctarank");
        let beyond = value!(self, Type::B16, "shr.u16", "{mask}, {blocks}");
        let names_others = predicate!(self, "setp.ne.b16", "{beyond}, 0");
        self.forbid(instruction, names_others, Misuse::NoSuchBlock, NO_PLACE);
    }

    fn low_word(&mut self, register: Register) -> Register {
        match register.of.bits() {
            64 => value!(self, Type::B32, "cvt.u32.u64", "{register}"),
            _ => register,
        }
    }
}
