//! Decodes and computes `wgmma.mma_async`, in which four warps add `A * B` to D.
//!
//! Each warp has 16 rows of A and of D, in the registers that `mma` would use for them, and reads
//! all of B. So this module knows only one warp's part.

use super::descriptor::LINE_BYTES;
use super::fragment::{Fragment, Role};
use super::opcode::Element::{self, Bit, Float, Signed, Unsigned};
use super::opcode::Shape;
use super::product;
use super::sums::{self, Method};
use crate::arithmetic::float::{BF16, E4M3, E5M2, F16, F32};
use crate::modifiers::Modifiers;
use crate::operation::Lanes;

/// The rows of A and D that belong to one warp.
pub const ROWS_PER_WARP: u32 = 16;

pub struct WarpgroupProduct {
    method: Method,
    /// The type of A's elements. B's have the same size.
    factor: Element,
    a: Fragment,
    d: Fragment,
}

/// Decodes the opcode of a dense `wgmma.mma_async`. `None` if PTX has no such form.
pub fn decode_warpgroup(opcode: &str) -> Option<WarpgroupProduct> {
    let mut opcode = Modifiers::of_matrix(opcode)?;
    let shape = opcode.shape()?;
    let [d, a, b] = [opcode.element()?, opcode.element()?, opcode.element()?];
    let method = match [d, a, b] {
        [Float(sums @ (F16 | F32)), Float(a @ (E4M3 | E5M2)), Float(b @ (E4M3 | E5M2))] => {
            Method::EightBit { sums, factors: [a, b] }
        }
        [_, Signed(4) | Unsigned(4), _] => return None,
        _ => product::method(&mut opcode, [d, a, b, d], shape.k)?,
    };
    let is_float = matches!(a, Float(_));
    let is_known = shape.m == 64
        && shape.k * a.bits() == 8 * LINE_BYTES as usize
        && (8..=256).contains(&shape.n)
        && shape.n.is_multiple_of(if is_float || shape.n < 32 { 8 } else { 16 })
        && !matches!(method, Method::Count { is_xor: true } | Method::Double(_));
    if !is_known || !opcode.take("mma_async") || !opcode.are_all_taken() {
        return None;
    }
    let shape = Shape { m: ROWS_PER_WARP as usize, ..shape };
    let (factor, a) = (a, Fragment::of_mma(Role::A, shape, a));
    Some(WarpgroupProduct { method, factor, a, d: Fragment::of_mma(Role::Sum, shape, d) })
}

impl WarpgroupProduct {
    /// The columns of B and D.
    pub fn columns(&self) -> u32 {
        self.d.length as u32
    }

    /// The registers of D.
    pub fn accumulators(&self) -> usize {
        self.d.registers
    }

    /// The bytes of an element of A or B. Single bits count in words of 32.
    pub fn element_bytes(&self) -> u32 {
        if self.factor == Bit { 4 } else { self.factor.bits() as u32 / 8 }
    }

    /// Whether the instruction has operands that negate A and B.
    pub fn can_negate(&self) -> bool {
        matches!(self.factor, Float(_))
    }

    /// Whether it has operands that transpose the matrices in shared memory.
    pub fn can_transpose(&self) -> bool {
        matches!(self.factor, Float(F16 | BF16))
    }

    /// The elements of A, row after row, from its four registers.
    pub fn rows_of_a(&self, registers: &[&Lanes]) -> Vec<u64> {
        self.a.read(registers)
    }

    /// Adds the product of A's rows and B's columns, or its negative, to the registers of D.
    pub fn compute(&self, [mut a, b]: [Vec<u64>; 2], negates: bool, d: &mut [Lanes]) {
        if negates {
            let sign = 1 << (self.a.bits - 1);
            a.iter_mut().for_each(|element| *element ^= sign);
        }
        self.update(d, |sums| self.method.add_products(a, b, self.a.length, sums));
    }

    /// Does the same for the bits that nothing has written.
    pub fn spread(&self, [a, b]: [Vec<u64>; 2], d: &mut [Lanes]) {
        self.update(d, |sums| sums::spread(&a, &b, self.a.length, sums, self.d.mask()));
    }

    fn update(&self, registers: &mut [Lanes], change: impl FnOnce(&mut [u64])) {
        let mut sums = self.d.read(&Vec::from_iter(&*registers));
        change(&mut sums);
        registers.fill(Lanes::default());
        self.d.write(&sums, registers);
    }
}
