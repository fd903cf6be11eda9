//! Writes the check that goes before a group of accesses, or before a single access.
//!
//! ```text
//! setp.ge.s64 above, address, start;
//! setp.lt.and.s64 passes, address, end, above;
//! @!passes bra failed;
//! ld.global.u32 x, [address];
//! ```
//!
//! `bounds` writes the comparisons, and `failure` the branch and what follows it. This module gives
//! them each access's footprint, and a footprint that was too small would be a hole.
//!
//! The files beside this one write the checks of an instruction's other [`Requirement`]s.

mod copies;
mod handles;
mod matrices;
mod other_blocks;
mod products;

use super::bounds::Footprint;
use super::writer::{Writer, emit, predicate, predication, value};
use crate::analysis::{Reach, Requirement, UnprovenAccess};
use crate::plan::Block;
use crate::subset::accesses::{Count, Extent, Word};
use crate::subset::function::{Condition, Instruction, Operand, Register, Type};
use copies::Tile;
use warpsmith_arch::guards::{Misuse, NO_PLACE};

/// A matrix's stride must be fewer elements than this, or the offsets that ptxas computes within
/// the matrix could wrap.
const STRIDE_LIMIT: u32 = 1 << 23;
/// A bulk copy or a tile must have fewer bytes than this, which no shared variable has.
const BULK_LIMIT: u32 = 1 << 28;

/// The extent of a single access, with registers for what is known only at run time.
#[derive(Default)]
struct DynamicExtent {
    /// The size in bytes of the access, or of its last element if it has a `spread`.
    width: u32,
    /// The distance in bytes from the first element to the last. It is below 2^30 if `is_valid`.
    spread: Option<Register>,
    /// A predicate that must hold for `spread` to be trusted.
    is_valid: Option<Register>,
    /// A condition, beside the instruction's own, without which the access is not made.
    condition: Option<Condition>,
    /// An alignment that the access needs, and that the GPU does not enforce.
    alignment: Option<u32>,
}

/// What the checks before earlier statements of a basic block have established.
#[derive(Default)]
pub struct Established {
    /// Whether all lanes of the warp were seen to be present, and no check has come since.
    pub is_warp_complete: bool,
    /// The products of a warpgroup before the statement with this index have been checked.
    products_end: usize,
}

impl Writer<'_, '_> {
    /// Writes the checks of the statement `at` that `plan` does not place. Every copy of every
    /// instruction needs this call, after its other checks.
    pub fn check_operands(&mut self, block: &Block, at: usize, established: &mut Established) {
        let Some(instruction) = block.analysis.function.instruction(at) else { return };
        if instruction.is_of_a_warpgroup() {
            return self.check_warpgroup(block, at, instruction, established);
        }
        let mut tile = None;
        for requirement in &block.analysis.requirements[at] {
            match requirement {
                Requirement::Map { used, maps, is_certain } => {
                    tile = Some(self.check_map(instruction, *used, *maps, *is_certain));
                }
                Requirement::Blocks(mask) => self.check_blocks(instruction, mask),
                Requirement::Handle(used, references) => {
                    self.check_handle(instruction, *used, *references)
                }
                Requirement::Literal(pointer, literals) => {
                    self.check_literal(instruction, *pointer, *literals)
                }
                Requirement::Access(access, reach) => {
                    self.check_access(instruction, access, *reach, tile)
                }
                Requirement::Matrix(..) | Requirement::WholeWarpgroup => {
                    unreachable!("only the instructions of a warpgroup have these")
                }
            }
            established.is_warp_complete = false;
        }
        if !established.is_warp_complete && instruction.is_a_matrix_access() {
            self.check_warp_is_complete(instruction.condition);
            established.is_warp_complete = instruction.condition.is_none();
        }
    }

    fn check_warpgroup(
        &mut self,
        block: &Block,
        at: usize,
        instruction: &Instruction,
        established: &mut Established,
    ) {
        // Where paths meet, ptxas reserves the registers of all products that are in flight on any
        // of them. So the checks of each stage get alarm code of their own.
        if instruction.ends_a_stage() {
            self.write_alarm();
            self.alarm = None;
        }
        if let [.., Requirement::WholeWarpgroup] = block.analysis.requirements[at][..] {
            self.check_block_has_the_warpgroup(instruction);
        }
        let is_unchecked = instruction.is_a_warpgroup_product() && at >= established.products_end;
        if is_unchecked || instruction.is_a_warpgroup_fence() {
            established.products_end = self.check_products(block, at);
        }
        let starts_products = instruction.is_a_warpgroup_fence() && at < established.products_end;
        if is_unchecked || starts_products || instruction.stem() == "setmaxnreg" {
            self.check_lanes_are_together(instruction);
        }
        if is_unchecked {
            emit!(self, "wgmma.fence.sync.aligned");
        }
        established.is_warp_complete = false;
    }

    /// Ends the thread if an instruction is executed although `fails` holds.
    fn forbid(
        &mut self,
        instruction: &Instruction,
        mut fails: Register,
        misuse: Misuse,
        place: u32,
    ) {
        if let Some(condition) = instruction.condition {
            fails = predicate!(self, "and.pred", "{fails}, {condition}");
        }
        self.stop_if(fails, place, misuse.flags(), instruction.line);
    }

    /// Checks an access just before its instruction. The check passes if the access is not made.
    pub fn check_single(&mut self, instruction: &Instruction, access: &UnprovenAccess) {
        self.check_access(instruction, access, Reach::REGIONS, None);
    }

    /// `tile` is what the check of the instruction's tensor map gave, if it has one.
    fn check_access(
        &mut self,
        instruction: &Instruction,
        access: &UnprovenAccess,
        reach: Reach,
        tile: Option<Tile>,
    ) {
        let DynamicExtent { width, spread, mut is_valid, condition, alignment } =
            self.dynamic_extent(instruction, access, tile);
        let mut diagnostic = self.diagnostic(access, width, instruction.line);
        if reach.other_blocks {
            let (own, end) = (self.own_address(instruction, access), width.into());
            diagnostic.footprint =
                Footprint { low: own, start: 0, high: own, end, ..diagnostic.footprint };
        }
        if let Some(spread) = spread {
            let (address, bits) = (diagnostic.footprint.low, access.register.of.bits());
            let distance = value!(self, address.of, "cvt.u{bits}.u32", "{spread}");
            diagnostic.footprint.high =
                value!(self, address.of, "add.s{bits}", "{address}, {distance}");
            diagnostic.spread = Operand::Register(spread);
            // The spread is below 2^30, so `high` has not wrapped if the address is below `limit`.
            let limit = 1_i64 << (bits - 2);
            is_valid = Some(self.compare_and(is_valid, "lt", 's', address, &limit));
        }
        let mut passes = self.is_within(diagnostic.footprint, diagnostic.candidates, is_valid);
        if reach.grid_barrier {
            let is_the_barrier = self.is_the_grid_barrier(instruction, access);
            passes = predicate!(self, "or.pred", "{passes}, {is_the_barrier}");
        }
        let conditions = [instruction.condition, condition];
        for condition in conditions {
            let Some(Condition { predicate, is_negated }) = condition else { continue };
            let is_skipped =
                if is_negated { predicate } else { predicate!(self, "not.pred", "{predicate}") };
            passes = predicate!(self, "or.pred", "{passes}, {is_skipped}");
        }
        if let Some(alignment) = alignment {
            self.trap_if_misaligned(access, alignment, conditions);
        }
        self.stop_unless(passes, &[diagnostic]);
    }

    /// Stops the rest of a warp that comes to a matrix access without all its lanes. The GPU may
    /// take an address from a lane that a check has stopped, and the PTX ISA manual says under
    /// `stmatrix` that an exited lane makes the behavior undefined. `condition` is the access's.
    fn check_warp_is_complete(&mut self, condition: Option<Condition>) {
        let when = predication(condition);
        let lanes = value!(self, Type::B32, "mov.b32", "-1");
        let is_present = predicate!(self, "mov.pred", "-1");
        emit!(self, "{when}vote.sync.ballot.b32 {lanes}, {is_present}, -1");
        let lacks_a_lane = predicate!(self, "setp.ne.b32", "{lanes}, -1");
        self.stop_if(lacks_a_lane, NO_PLACE, Misuse::BrokenWarp.flags(), None);
    }

    fn dynamic_extent(
        &mut self,
        instruction: &Instruction,
        access: &UnprovenAccess,
        tile: Option<Tile>,
    ) -> DynamicExtent {
        let fixed = |width| DynamicExtent { width, ..DynamicExtent::default() };
        let only_if = |predicate| Some(Condition { predicate, is_negated: false });
        match access.extent {
            Extent::Aligned(bytes) | Extent::Clipped(Word { bytes, .. }) => fixed(bytes),
            Extent::InLanes { bytes, lanes } => {
                let lane = value!(self, Type::B32, "mov.u32", "%laneid");
                let takes_part = predicate!(self, "setp.lt.u32", "{lane}, {lanes}");
                DynamicExtent { condition: only_if(takes_part), ..fixed(bytes) }
            }
            Extent::Unless { bytes, predicate, is_negated } => DynamicExtent {
                condition: Some(Condition { predicate, is_negated: !is_negated }),
                alignment: Some(bytes),
                ..fixed(bytes)
            },
            Extent::Counted { count, most } => {
                let count = self.count_in_register(count);
                DynamicExtent {
                    condition: only_if(predicate!(self, "setp.ne.u32", "{count}, 0")),
                    is_valid: Some(predicate!(self, "setp.le.u32", "{count}, {most}")),
                    spread: Some(self.add_constant(count, -1)),
                    alignment: Some(most),
                    width: 1,
                }
            }
            Extent::Matrix { lines, length, element_bytes, stride } => {
                let stride = self.count_in_register(stride);
                let is_valid = predicate!(self, "setp.lt.u32", "{stride}, {STRIDE_LIMIT}");
                let (across, along) = ((lines - 1) * element_bytes, (length - 1) * element_bytes);
                let spread = value!(self, Type::B32, "mad.lo.u32", "{stride}, {across}, {along}");
                DynamicExtent {
                    spread: Some(spread),
                    is_valid: Some(is_valid),
                    ..fixed(element_bytes)
                }
            }
            Extent::Bulk(count) => {
                let count = self.count_in_register(count);
                self.check_bulk_alignment(instruction, access, count);
                let is_not_empty = predicate!(self, "setp.ne.u32", "{count}, 0");
                DynamicExtent { condition: only_if(is_not_empty), ..self.bulk_extent(count) }
            }
            Extent::Tile => {
                let tile = tile.expect("a map's requirement comes before its tile's");
                self.check_tile_alignment(instruction, access, tile);
                self.bulk_extent(tile.bytes)
            }
        }
    }

    fn bulk_extent(&mut self, bytes: Register) -> DynamicExtent {
        let spread = self.add_constant(bytes, -1);
        let is_valid = predicate!(self, "setp.lt.u32", "{spread}, {BULK_LIMIT}");
        DynamicExtent {
            width: 1,
            spread: Some(spread),
            is_valid: Some(is_valid),
            ..DynamicExtent::default()
        }
    }

    /// A `cp.async` that fills with zeros keeps its count in the low bits of its source address, so
    /// the GPU cannot tell that the address is misaligned. The twin therefore tests the alignment
    /// itself, and traps.
    fn trap_if_misaligned(
        &mut self,
        access: &UnprovenAccess,
        alignment: u32,
        conditions: [Option<Condition>; 2],
    ) {
        let address = self.add_constant(access.register, access.offset);
        let low_bits = value!(self, Type::B64, "and.b64", "{address}, {}", alignment - 1);
        let mut traps = predicate!(self, "setp.ne.b64", "{low_bits}, 0");
        for condition in conditions {
            let Some(condition) = condition else { continue };
            traps = predicate!(self, "and.pred", "{traps}, {condition}");
        }
        if !self.has_products {
            return emit!(self, "@{traps} trap");
        }
        let misaligned = self.new_label();
        emit!(self, "@{traps} bra {misaligned}");
        self.in_cold_code(&mut |writer| {
            writer.write_label(misaligned);
            writer.fault();
        });
    }

    fn count_in_register(&mut self, count: Count) -> Register {
        match count {
            Count::Register(register) => register,
            Count::Constant(count) => value!(self, Type::B32, "mov.u32", "{count}"),
        }
    }
}
