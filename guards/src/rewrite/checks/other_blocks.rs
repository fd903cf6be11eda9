//! Writes what a check needs for the two kinds of memory that blocks share: the shared memory of a
//! cluster, and the barrier of `grid.sync()`.
//!
//! All blocks of a cluster have the same shared variables at the same offsets. So an address in
//! another block is checked as the address that corresponds to it in the thread's own block. That
//! is done only if `mapa` maps the own address back to the very same one, for a rank that the
//! cluster has. The argument thus needs no knowledge of the bits in such an address. If the other block
//! has exited, the GPU faults.
//!
//! The barrier is one word of the driver's, which only a cooperative launch may use. Whatever a
//! kernel leaves in it harms no other kernel: the driver clears it for each launch on a stream, and
//! gives each node of a graph a cleared word of its own.

use super::super::writer::{Writer, predicate, value};
use crate::analysis::{Region, UnprovenAccess};
use crate::subset::function::{Instruction, Register, Space, Type};
use std::mem::offset_of;
use warpsmith_arch::guards::{Head, Misuse, NO_PLACE};

/// The offset of the barrier in `grid_workspace`, in `cooperative_groups/details/driver_abi.h`.
const GRID_BARRIER_OFFSET: i64 = 4;

impl Writer<'_, '_> {
    /// Returns the address in the thread's own block that corresponds to that of an access, with the
    /// offset added. Any address that is not in another block stays as it is.
    pub(super) fn own_address(
        &mut self,
        instruction: &Instruction,
        access: &UnprovenAccess,
    ) -> Register {
        let address = self.add_constant(access.register, access.offset);
        let any_shared = self.analysis.regions.all.iter().find_map(|region| match region {
            Region::Variable { symbol, space: Space::Shared, .. } => Some(*symbol),
            _ => None,
        });
        let Some(variable) = any_shared else { return address };
        let (of, bits) = (address.of, address.of.bits());
        let mut anchor = value!(self, of, "mov.u{bits}", "{variable}");
        let (space, is_shared) = if access.space.is_generic() {
            anchor = value!(self, of, "cvta.shared.u64", "{anchor}");
            ("", predicate!(self, "isspacep.shared::cluster", "{address}"))
        } else {
            (".shared::cluster", predicate!(self, "mov.pred", "-1"))
        };
        let rank = value!(self, Type::B32, "getctarank{space}.u{bits}", "{address}");
        let blocks = value!(self, Type::B32, "mov.u32", "%cluster_nctarank");
        let is_beyond = self.compare_and(Some(is_shared), "ge", 'u', rank, &blocks);
        self.forbid(instruction, is_beyond, Misuse::NoSuchBlock, NO_PLACE);

        // `mapa` need not give a variable's usual address, even for the own block's rank.
        let own_rank = value!(self, Type::B32, "mov.u32", "%cluster_ctarank");
        let mapped = value!(self, of, "mapa{space}.u{bits}", "{address}, {own_rank}");
        let mapped_anchor = value!(self, of, "mapa{space}.u{bits}", "{anchor}, {own_rank}");
        let distance = value!(self, of, "sub.s{bits}", "{mapped}, {mapped_anchor}");
        let own = value!(self, of, "add.s{bits}", "{anchor}, {distance}");
        let back = value!(self, of, "mapa{space}.u{bits}", "{own}, {rank}");
        let corresponds = self.compare_and(Some(is_shared), "eq", 'b', back, &address);
        value!(self, of, "selp.b{bits}", "{own}, {address}, {corresponds}")
    }

    /// Returns a predicate that holds if an access of 4 bytes is to the barrier of `grid.sync()`.
    /// Stops a thread that makes one in a launch that is not cooperative.
    pub(super) fn is_the_grid_barrier(
        &mut self,
        instruction: &Instruction,
        access: &UnprovenAccess,
    ) -> Register {
        let high = value!(self, Type::B32, "mov.u32", "%envreg1");
        let low = value!(self, Type::B32, "mov.u32", "%envreg2");
        let workspace = value!(self, Type::B64, "mov.b64", "{{{low}, {high}}}");
        let exists = predicate!(self, "setp.ne.b64", "{workspace}, 0");
        let barrier = self.add_constant(workspace, GRID_BARRIER_OFFSET - access.offset);
        let is_the_barrier = self.compare_and(Some(exists), "eq", 'b', access.register, &barrier);
        let is_cooperative = self.load_passed(offset_of!(Head, is_cooperative));
        let is_stale = self.compare_and(Some(is_the_barrier), "eq", 'b', is_cooperative, &0);
        self.forbid(instruction, is_stale, Misuse::NotCooperative, NO_PLACE);
        is_the_barrier
    }
}
