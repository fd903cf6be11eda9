//! Writes the checks of `wgmma`: that each matrix descriptor stays within a shared variable, and
//! that a warpgroup is complete.
//!
//! A descriptor has a start, two strides and a swizzle mode, as "Matrix Descriptor Format" in the
//! PTX ISA manual says. The matrix consists of *core matrices* of 8 rows, whose addresses are sums
//! of the start and multiples of the strides. No term is negative, so the first and the last one
//! enclose all others. A swizzle then only exchanges chunks of 16 bytes within an aligned row of its
//! width, and the base offset only chooses how. So the footprint is widened to whole rows. An H200
//! gives all four warps the descriptors of the first, so each warp checks all 64 rows of A.
//!
//! ptxas serializes products that have a branch between them, unless a `wgmma.fence` follows the
//! branch. So all products that follow a fence are checked before it, as far as their descriptors
//! can be computed there. Any other product gets a fence of its own.

use super::super::rematerialize::Rematerializer;
use super::super::writer::{Writer, emit, predicate, value};
use super::matrices::{Matrices, Products, START};
use crate::analysis::{Region, Size, regions_in};
use crate::plan::Block;
use crate::subset::function::{Instruction, Register, Type};
use crate::subset::products::Matrix;
use warpsmith_arch::guards::{Misuse, NO_PLACE};

const WORD: Type = Type::B32;
/// A descriptor's start and strides count *units* of `1 << UNIT_BITS` bytes, and so does this file.
const UNIT_BITS: u32 = 4;

impl Writer<'_, '_> {
    /// Checks the products from the statement `at` on, and returns the index of the first statement
    /// that this does not cover. If `at` is a product, it is covered.
    pub(super) fn check_products(&mut self, block: &Block, at: usize) -> usize {
        let Products { matrices, end, line } = Products::after(block, at);
        if matrices.is_empty() {
            return at;
        }
        let mut rematerializer = Rematerializer::new(block, at);
        let mut fails = predicate!(self, "mov.pred", "0");
        for each in &matrices {
            let descriptor = rematerializer.value(self, each.descriptor);
            let is_within = self.are_in_a_variable(descriptor, each);
            fails = predicate!(self, "or.pred", "{fails}, !{is_within}");
        }
        self.stop_if(fails, NO_PLACE, Misuse::StrayMatrix.flags(), line);
        end
    }

    /// Mostly only a descriptor's start changes, so all other terms go to the variable's side of
    /// the comparisons, where ptxas computes them once. None comes near 2^31.
    fn are_in_a_variable(&mut self, descriptor: Register, matrices: &Matrices) -> Register {
        let [low, high] = [WORD; 2].map(|of| self.new_register(of));
        emit!(self, "mov.b64 {{{low}, {high}}}, {descriptor}");
        let start = value!(self, WORD, "and.b32", "{low}, {START}");
        let (width, span) = self.width_and_span(low, high, matrices.shape);
        let whole_rows = value!(self, WORD, "neg.s32", "{width}");
        let mut is_in_any = predicate!(self, "mov.pred", "0");
        for index in regions_in(matrices.variables) {
            let Region::Variable { symbol, size, .. } = self.analysis.regions.all[index] else {
                continue;
            };
            // A descriptor lacks the upper bits of an address, which tell its block in a cluster.
            let address = value!(self, WORD, "mov.u32", "{symbol}");
            let address =
                value!(self, WORD, "and.b32", "{address}, {}", ((START + 1) << UNIT_BITS) - 1);
            let bytes = match size {
                Size::Bytes(bytes) => value!(self, WORD, "mov.u32", "{bytes}"),
                Size::DynamicShared => value!(self, WORD, "mov.u32", "%dynamic_smem_size"),
            };
            // The variable counts from its first whole row to its last.
            let before = self.add_constant(address, -1);
            let before = value!(self, WORD, "shr.s32", "{before}, {UNIT_BITS}");
            let first = value!(self, WORD, "add.s32", "{before}, {width}");
            let first = value!(self, WORD, "and.b32", "{first}, {whole_rows}");
            let end = value!(self, WORD, "add.s32", "{address}, {bytes}");
            let end = value!(self, WORD, "shr.u32", "{end}, {UNIT_BITS}");
            let end = value!(self, WORD, "and.b32", "{end}, {whole_rows}");

            let lower = self.add_constant(first, -matrices.least);
            let upper = value!(self, WORD, "sub.s32", "{end}, {span}");
            let upper = self.add_constant(upper, -matrices.greatest);
            let is_above = self.compare_and(None, "ge", 's', start, &lower);
            let is_in_this = self.compare_and(Some(is_above), "lt", 's', start, &upper);
            is_in_any = predicate!(self, "or.pred", "{is_in_any}, {is_in_this}");
        }
        is_in_any
    }

    /// For the two words of a descriptor, returns the width of a row, and the distance from the
    /// start to the last unit of the matrix before it is swizzled.
    fn width_and_span(
        &mut self,
        low: Register,
        high: Register,
        shape: Matrix,
    ) -> (Register, Register) {
        let leading = value!(self, WORD, "shr.u32", "{low}, 16");
        let [leading, stride] =
            [leading, high].map(|word| value!(self, WORD, "and.b32", "{word}, {START}"));
        // The modes 1, 2 and 3 have rows of 8, 4 and 2 units. Mode 0 has no swizzle.
        let mode = value!(self, WORD, "shr.u32", "{high}, 30");
        let is_swizzled = predicate!(self, "setp.ne.u32", "{mode}, 0");
        let width = value!(self, WORD, "shr.u32", "16, {mode}");
        let width = value!(self, WORD, "selp.b32", "{width}, 1, {is_swizzled}");

        // These are the distances from the start to the last core matrix. Each has 8 lines, and two
        // of them make up the depth.
        let cores = shape.lines / 8;
        let across = value!(self, WORD, "mul.lo.u32", "{stride}, {}", cores - 1);
        let plain = value!(self, WORD, "add.u32", "{across}, {leading}");
        let swizzled = if shape.is_transposed {
            // A row holds `width` core matrices, and the strides have swapped their roles.
            let shift = value!(self, WORD, "sub.u32", "4, {mode}");
            let steps = value!(self, WORD, "shr.u32", "{}, {shift}", cores - 1);
            let row = value!(self, WORD, "min.u32", "{width}, {cores}");
            let end_of_row = value!(self, WORD, "mad.lo.u32", "{steps}, {leading}, {row}");
            let end = value!(self, WORD, "add.u32", "{end_of_row}, {stride}");
            self.add_constant(end, -1)
        } else {
            // One row holds the whole depth, so the leading stride is not used.
            self.add_constant(across, 1)
        };
        let last_core = value!(self, WORD, "selp.b32", "{swizzled}, {plain}, {is_swizzled}");
        (width, value!(self, WORD, "mad.lo.u32", "{width}, 7, {last_core}"))
    }

    /// Stops a thread unless its whole warp is here with it, since the instruction takes its
    /// descriptors from one lane, and may write the registers of all. A warp that a check has
    /// stopped leaves the others of its group waiting until it has made the kernel fault.
    pub(super) fn check_lanes_are_together(&mut self, instruction: &Instruction) {
        emit!(self, "bar.warp.sync -1");
        let lanes = self.new_register(Type::B32);
        emit!(self, "activemask.b32 {lanes}");
        let lacks_a_lane = predicate!(self, "setp.ne.b32", "{lanes}, -1");
        self.forbid(instruction, lacks_a_lane, Misuse::BrokenWarpgroup, NO_PLACE);
    }

    pub(super) fn check_block_has_the_warpgroup(&mut self, instruction: &Instruction) {
        let mut index = value!(self, Type::B32, "mov.u32", "0");
        let mut threads = value!(self, Type::B32, "mov.u32", "1");
        for axis in ["z", "y", "x"] {
            let length = value!(self, Type::B32, "mov.u32", "%ntid.{axis}");
            let position = value!(self, Type::B32, "mov.u32", "%tid.{axis}");
            index = value!(self, Type::B32, "mad.lo.u32", "{index}, {length}, {position}");
            threads = value!(self, Type::B32, "mul.lo.u32", "{threads}, {length}");
        }
        let last = value!(self, Type::B32, "or.b32", "{index}, 127");
        let is_cut_off = predicate!(self, "setp.ge.u32", "{last}, {threads}");
        self.forbid(instruction, is_cut_off, Misuse::BrokenWarpgroup, NO_PLACE);
    }
}
