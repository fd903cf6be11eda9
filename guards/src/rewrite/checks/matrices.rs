//! Finds the matrices that one check of `wgmma` covers, and merges those whose descriptors differ
//! only by a constant in their start.
//!
//! A merged matrix is checked as the first one, moved by that constant. If the moved matrix lies
//! within a variable, its start stays within its field. So the two descriptors also have the same
//! strides and mode.

use crate::analysis::{RegionSet, Requirement};
use crate::plan::{Block, Value};
use crate::subset::function::{Joining, Kind, Line, Operand};
use crate::subset::products::Matrix;

/// The bits of a descriptor that hold its start, in units of 16 bytes.
pub const START: i64 = (1 << 14) - 1;
/// The most statements that are searched for products, and the most footprints in one check.
const MOST_SEARCHED: usize = 1024;
const MOST_FOOTPRINTS: usize = 64;
/// The most instructions that are followed back from a descriptor.
const MOST_STEPS: usize = 16;

/// The matrices whose starts lie `least..=greatest` units from that of `descriptor`.
pub struct Matrices {
    pub descriptor: Value,
    pub least: i64,
    pub greatest: i64,
    pub shape: Matrix,
    pub variables: RegionSet,
    parts: Parts,
}

#[derive(Default)]
pub struct Products {
    pub matrices: Vec<Matrices>,
    /// The index of the statement after the last product, or 0 if there is none.
    pub end: usize,
    /// The source line of the first product.
    pub line: Option<Line>,
}

impl Products {
    /// The products from `at` up to the next fence, as far as their descriptors can be computed at
    /// `at`.
    pub fn after(block: &Block, at: usize) -> Self {
        let mut products = Self::default();
        for later in at..block.statements.end.min(at + MOST_SEARCHED) {
            let Some(instruction) = block.analysis.function.instruction(later) else { continue };
            let is_another_fence = later > at && instruction.is_a_warpgroup_fence();
            if is_another_fence
                || instruction.kind == Kind::Calls
                || products.matrices.len() >= MOST_FOOTPRINTS
            {
                break;
            }
            for requirement in &block.analysis.requirements[later] {
                let Requirement::Matrix(shape, variables) = *requirement else { continue };
                let descriptor = block.value_at(shape.descriptor, later);
                if !block.is_computable(descriptor, at) {
                    return products;
                }
                let parts = Parts::of(block, descriptor);
                products.add(Matrices {
                    descriptor,
                    least: 0,
                    greatest: 0,
                    shape,
                    variables,
                    parts,
                });
            }
            if instruction.is_a_warpgroup_product() {
                products.end = later + 1;
                products.line = products.line.or(instruction.line);
            }
        }
        products
    }

    fn add(&mut self, new: Matrices) {
        for known in &mut self.matrices {
            if known.variables == new.variables
                && known.shape.lines == new.shape.lines
                && known.shape.is_transposed == new.shape.is_transposed
                && let Some((least, greatest)) = known.parts.distance_to(new.parts)
            {
                known.least = known.least.min(least);
                known.greatest = known.greatest.max(greatest);
                return;
            }
        }
        self.matrices.push(new);
    }
}

/// A descriptor as `(base + added) | set`. If there is a `high` word, that is only its low word, as
/// in CUTLASS. nvcc turns an addition into `or` where it knows the bits to be clear.
#[derive(Clone, Copy)]
struct Parts {
    base: Value,
    high: Option<Value>,
    added: i64,
    set: i64,
}

impl Parts {
    fn of(block: &Block, descriptor: Value) -> Self {
        let mut parts = Self { base: descriptor, high: None, added: 0, set: 0 };
        for _ in 0..MOST_STEPS {
            let Some(earlier) = parts.step_back(block) else { break };
            parts = earlier;
        }
        parts
    }

    /// The same descriptor, in terms of the input of the instruction that computes `base`.
    fn step_back(self, block: &Block) -> Option<Self> {
        let instruction = block.source(self.base)?;
        let input = |register| block.input(self.base, register);
        let is_bare = self.added == 0;
        match (instruction.condition, &*instruction.opcode, &instruction.operands[..]) {
            (
                None,
                "add.s32" | "add.s64",
                [_, Operand::Register(from), Operand::Integer(added)],
            ) if added.unsigned_abs() < 1 << 20 => {
                Some(Self { base: input(*from), added: self.added + added, ..self })
            }
            (None, "or.b32" | "or.b64", [_, Operand::Register(from), Operand::Integer(set)])
                if is_bare =>
            {
                Some(Self { base: input(*from), set: self.set | set, ..self })
            }
            (None, "mov.b64", [Operand::Register(_), Operand::Several(Joining::Vector, words)])
                if is_bare && self.set == 0 =>
            {
                let [Operand::Register(low), Operand::Register(high)] = words[..] else {
                    return None;
                };
                Some(Self { base: input(low), high: Some(input(high)), ..self })
            }
            _ => None,
        }
    }

    /// The least and the greatest distance from this descriptor's start to the other's, if that is
    /// all in which they differ.
    fn distance_to(self, other: Self) -> Option<(i64, i64)> {
        if self.base != other.base
            || self.high != other.high
            || (self.set ^ other.set) & !START != 0
        {
            return None;
        }
        let distance = other.added - self.added;
        if distance == 0 {
            Some((-(self.set & !other.set), other.set & !self.set))
        } else if (self.set | other.set) & START == 0 && distance.abs() <= START {
            Some((distance, distance))
        } else {
            None
        }
    }
}
