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

use super::super::bounds::Footprint;
use super::super::rematerialize::Rematerializer;
use super::super::writer::{Writer, emit, predicate, value};
use crate::analysis::{Candidates, Region, RegionSet, Requirement, regions_in};
use crate::plan::{Block, Value};
use crate::subset::function::{Instruction, Joining, Kind, Operand, Register, Space, Type};
use crate::subset::products::Matrix;
use warpsmith_arch::guards::{Misuse, NO_PLACE};

/// A descriptor's start and strides count units of this many bytes.
const UNIT: i64 = 16;
/// The bits of a shared address that a descriptor's start has.
const ADDRESS_MASK: i64 = (1 << 18) - 1;
/// The mask of the start or a stride, in bytes.
const FIELD: i64 = ADDRESS_MASK + 1 - UNIT;
/// The most statements that are searched for products, and the most footprints in one check.
const MOST_SEARCHED: usize = 1024;
const MOST_FOOTPRINTS: usize = 64;

/// A descriptor without the constant that is added to it.
#[derive(Clone, Copy, PartialEq)]
enum Base {
    Whole(Value),
    /// The constant is added to the low word alone, as CUTLASS does.
    Words {
        low: Value,
        high: Value,
    },
}

/// The matrices whose descriptors are `base + least..=base + greatest`.
///
/// They are checked as the matrix of `base`, moved by these many units. If that lies within a
/// variable, each start stays within its field, so all the descriptors have the strides and the
/// mode of `base`.
struct Matrices {
    base: Base,
    least: i64,
    greatest: i64,
    shape: Matrix,
    variables: RegionSet,
}

impl Writer<'_, '_> {
    /// Checks the products from the statement `at` on, and returns the index of the first statement
    /// that this does not cover. If `at` is a product, it is covered.
    pub(super) fn check_products(&mut self, block: &Block, at: usize) -> usize {
        let (all, end, first_product) = following_products(block, at);
        if all.is_empty() {
            return at;
        }
        let mut rematerializer = Rematerializer::new(block, at);
        let mut passes = predicate!(self, "mov.pred", "-1");
        for matrices in &all {
            let words = match matrices.base {
                Base::Words { low, high } => {
                    [low, high].map(|word| rematerializer.value(self, word))
                }
                Base::Whole(descriptor) => {
                    let descriptor = rematerializer.value(self, descriptor);
                    let [low, high] = [Type::B32; 2].map(|of| self.new_register(of));
                    emit!(self, "mov.b64 {{{low}, {high}}}, {descriptor}");
                    [low, high]
                }
            };
            let (first, last) = self.footprint(words, matrices);
            let is_within = self.is_in_a_variable(first, last, matrices.variables);
            passes = predicate!(self, "and.pred", "{passes}, {is_within}");
        }
        let fails = predicate!(self, "not.pred", "{passes}");
        let line = first_product.and_then(|product| product.line);
        self.stop_if(fails, NO_PLACE, Misuse::StrayMatrix.flags(), line);
        end
    }

    /// Returns the first and the last byte that the matrices may have, as 18-bit addresses.
    fn footprint(
        &mut self,
        [low, high]: [Register; 2],
        matrices: &Matrices,
    ) -> (Register, Register) {
        const WORD: Type = Type::B32;
        let [start, leading, stride] =
            [("shl", low, 4), ("shr", low, 12), ("shl", high, 4)].map(|(shift, word, bits)| {
                let shifted = value!(self, WORD, "{shift}.b32", "{word}, {bits}");
                value!(self, WORD, "and.b32", "{shifted}, {FIELD}")
            });
        // The modes 1, 2 and 3 have rows of 128, 64 and 32 bytes. Mode 0 has no swizzle.
        let mode = value!(self, WORD, "shr.u32", "{high}, 30");
        let is_swizzled = predicate!(self, "setp.ne.u32", "{mode}, 0");
        let width = value!(self, WORD, "shr.u32", "256, {mode}");
        let width = value!(self, WORD, "selp.b32", "{width}, {UNIT}, {is_swizzled}");

        // This is the distance from the start to the last row of the last core matrix. Each core
        // matrix has 8 lines, and two of them make up the depth.
        let cores = i64::from(matrices.shape.lines / 8);
        let across = value!(self, WORD, "mul.lo.u32", "{stride}, {}", cores - 1);
        let plain = value!(self, WORD, "add.u32", "{across}, {leading}");
        let swizzled = if matrices.shape.is_transposed {
            // A row holds `width / 16` core matrices, and the strides have swapped their roles.
            let shift = value!(self, WORD, "sub.u32", "4, {mode}");
            let steps = value!(self, WORD, "shr.u32", "{}, {shift}", cores - 1);
            let row = value!(self, WORD, "min.u32", "{width}, {}", cores * UNIT);
            let beyond_first = value!(self, WORD, "mad.lo.u32", "{steps}, {leading}, {row}");
            let end = value!(self, WORD, "add.u32", "{beyond_first}, {stride}");
            self.add_constant(end, -UNIT)
        } else {
            // One row holds the whole depth, so the leading stride is not used.
            self.add_constant(across, UNIT)
        };
        let last_core = value!(self, WORD, "selp.b32", "{swizzled}, {plain}, {is_swizzled}");
        let span = value!(self, WORD, "mad.lo.u32", "{width}, 7, {last_core}");

        let within_row = self.add_constant(width, -1);
        let whole_rows = value!(self, WORD, "not.b32", "{within_row}");
        let first = self.add_constant(start, matrices.least * UNIT);
        let last = value!(self, WORD, "add.s32", "{start}, {span}");
        let last = self.add_constant(last, matrices.greatest * UNIT);
        let first = value!(self, WORD, "and.b32", "{first}, {whole_rows}");
        (first, value!(self, WORD, "or.b32", "{last}, {within_row}"))
    }

    fn is_in_a_variable(
        &mut self,
        first: Register,
        last: Register,
        variables: RegionSet,
    ) -> Register {
        let mut is_in_any = predicate!(self, "mov.pred", "0");
        for index in regions_in(variables) {
            let Region::Variable { symbol, .. } = self.analysis.regions.all[index] else {
                continue;
            };
            // In a cluster, the upper bits of a variable's address tell its block.
            let address = value!(self, Type::B32, "mov.u32", "{symbol}");
            let upper_bits = value!(self, Type::B32, "and.b32", "{address}, {}", !ADDRESS_MASK);
            let low = value!(self, Type::B32, "add.s32", "{upper_bits}, {first}");
            let high = value!(self, Type::B32, "add.s32", "{upper_bits}, {last}");
            let footprint =
                Footprint { low, start: 0, high, end: 1, space: Space::Shared, is_write: false };
            let is_in_this = self.is_within(footprint, Candidates::One(index), None);
            is_in_any = predicate!(self, "or.pred", "{is_in_any}, {is_in_this}");
        }
        is_in_any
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

/// The matrices of the products from `at` on whose descriptors can be computed there, up to the next
/// fence. Also returns the index after the last such product, and the first product.
fn following_products<'s, 'a>(
    block: &Block<'s, 'a>,
    at: usize,
) -> (Vec<Matrices>, usize, Option<&'s Instruction<'a>>) {
    let (mut all, mut end, mut first) = (Vec::<Matrices>::new(), at, None);
    for later in at..block.statements.end.min(at + MOST_SEARCHED) {
        let Some(instruction) = block.analysis.function.instruction(later) else { continue };
        let is_another_fence = later > at && instruction.is_a_warpgroup_fence();
        if is_another_fence || instruction.kind == Kind::Calls || all.len() >= MOST_FOOTPRINTS {
            break;
        }
        for requirement in &block.analysis.requirements[later] {
            let Requirement::Matrix(shape, variables) = *requirement else { continue };
            let descriptor = block.value_at(shape.descriptor, later);
            if !block.is_computable(descriptor, at) {
                return (all, end, first);
            }
            let (base, offset) = match split(block, descriptor, at) {
                // A greater offset changes more than the start.
                (_, offset) if offset.abs() * UNIT > ADDRESS_MASK => (Base::Whole(descriptor), 0),
                parts => parts,
            };
            let is_alike = |known: &&mut Matrices| {
                (known.base, known.variables) == (base, variables)
                    && (known.shape.lines, known.shape.is_transposed)
                        == (shape.lines, shape.is_transposed)
            };
            match all.iter_mut().find(is_alike) {
                Some(known) => {
                    known.least = known.least.min(offset);
                    known.greatest = known.greatest.max(offset);
                }
                None => {
                    all.push(Matrices { base, least: offset, greatest: offset, shape, variables })
                }
            }
        }
        if instruction.is_a_warpgroup_product() {
            (end, first) = (later + 1, first.or(Some(instruction)));
        }
    }
    (all, end, first)
}

/// Splits a descriptor that can be computed before the statement `at` into a base that can too, and
/// a constant.
fn split(block: &Block, descriptor: Value, at: usize) -> (Base, i64) {
    let (whole, offset) = block.fold_offset(descriptor, 0, at);
    if let Some(join) = block.instruction(whole)
        && let ("mov.b64", None, [_, Operand::Several(Joining::Vector, words)]) =
            (&*join.opcode, join.condition, &join.operands[..])
        && let [Operand::Register(low), Operand::Register(high)] = words[..]
        && low.of.is_integer()
        && high.of.is_integer()
    {
        let (low, high) = (block.input(whole, low), block.input(whole, high));
        if block.is_computable(low, at) && block.is_computable(high, at) {
            let (low, offset) = block.fold_offset(low, offset, at);
            return (Base::Words { low, high }, offset);
        }
    }
    (Base::Whole(whole), offset)
}
