//! Which lane, register and bits hold each element of a matrix.
//!
//! A matrix is seen as *lines*: the rows of A, C and D, and the columns of B. So each result is the
//! sum of the products of a line of A with a line of B.

use super::opcode::{Element, Layout, Shape};
use crate::arithmetic::float::{BF16, F16, F32, F64, TF32};
use crate::operation::{Lanes, WARP};

/// The part that a matrix has in `D = A * B + C`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    A,
    B,
    /// C or D.
    Sum,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub lane: u8,
    pub register: u8,
    pub bit: u8,
}

impl Place {
    /// The place of a lane's element, counted through all of that lane's registers.
    fn new(lane: usize, index: usize, bits: usize) -> Self {
        let (bit, width) = (index * bits, bits.max(32));
        Self { lane: lane as u8, register: (bit / width) as u8, bit: (bit % width) as u8 }
    }
}

pub struct Fragment {
    /// The elements in a line.
    pub length: usize,
    /// The bits of an element. Single bits are never needed alone, so 32 of them count as one.
    pub bits: usize,
    /// The registers of each lane that hold different elements.
    pub distinct: usize,
    /// The registers of the operand. Those past the distinct ones repeat them.
    pub registers: usize,
    /// The place of each element, line after line.
    pub places: Vec<Place>,
}

impl Fragment {
    /// A fragment of `mma`, as the PTX manual draws it.
    pub fn of_mma(role: Role, shape: Shape, element: Element) -> Self {
        Self::tiled(role, shape, element, role != Role::B)
    }

    /// A fragment of `wmma`. `None` if that shape has no such matrix.
    ///
    /// ptxas turns `wmma.mma` into `mma` instructions of 16 by 8, and the fragments are theirs, one
    /// after the other. It computes a result of 8 by 32 as its transpose, with A and B exchanged.
    pub fn of_wmma(role: Role, shape: Shape, element: Element) -> Option<Self> {
        use Element::{Bit, Float, Signed, Unsigned};
        let (factors, sums): (&[Element], &[Element]) = match (shape.m, shape.n, shape.k) {
            (16, 16, 16) | (32, 8, 16) | (8, 32, 16) => (
                &[Float(F16), Float(BF16), Signed(8), Unsigned(8)],
                &[Float(F16), Float(F32), Signed(32)],
            ),
            (16, 16, 8) => (&[Float(TF32)], &[Float(F32)]),
            (8, 8, 4) => (&[Float(F64)], &[Float(F64)]),
            (8, 8, 32) => (&[Signed(4), Unsigned(4)], &[Signed(32)]),
            (8, 8, 128) => (&[Bit], &[Signed(32)]),
            _ => return None,
        };
        if !(if role == Role::Sum { sums } else { factors }).contains(&element) {
            return None;
        }
        let mut fragment = match (role, shape.n) {
            (Role::Sum, 32) => {
                Self::of_mma(role, Shape { m: 32, n: 8, ..shape }, element).transposed()
            }
            (Role::B, 32) => Self::tiled(role, shape, element, true),
            _ => Self::of_mma(role, shape, element),
        };
        // Volta needed eight registers for `f16`, and PTX has kept them.
        if role != Role::Sum && element == Float(F16) {
            fragment.registers = 8;
        }
        Some(fragment)
    }

    /// A matrix is cut into tiles of 8 lines. Four lanes share each line of a tile, and each takes
    /// a register's worth of it, or two elements of a sum. The tiles fill the registers along the
    /// lines, but with `pairs_tiles` each is followed by the one below it.
    fn tiled(role: Role, shape: Shape, element: Element, pairs_tiles: bool) -> Self {
        let (lines, mut length) = match role {
            Role::A => (shape.m, shape.k),
            Role::B => (shape.n, shape.k),
            Role::Sum => (shape.m, shape.n),
        };
        let mut bits = element.bits();
        if element == Element::Bit {
            (length, bits) = (length / 32, 32);
        }
        let adjacent = if role == Role::Sum { 2 } else { (32 / bits).max(1) };
        let across = length / (4 * adjacent);
        let stacked = if pairs_tiles && lines > 8 { 2 } else { 1 };
        Self::with_places(lines, length, bits, |line, position| {
            let (down, along) = (line / 8, position / (4 * adjacent));
            let tile = (down / stacked * across + along) * stacked + down % stacked;
            (line % 8 * 4 + position / adjacent % 4, tile * adjacent + position % adjacent)
        })
    }

    /// A fragment of `mma.m8n8k4` with `f16`. A warp computes four such products, each in a quad of
    /// lanes and the quad that is 16 lanes higher.
    pub fn of_quad_pair(role: Role, layout: Layout, element: Element, quad: usize) -> Self {
        let (length, bits) = (if role == Role::Sum { 8 } else { 4 }, element.bits());
        let mut fragment = Self::with_places(8, length, bits, |line, position| {
            let (lane, index) = match (role, layout) {
                (Role::Sum, _) if bits == 32 => (line & 1 | position & 2, line & 2 | position & 5),
                (Role::A, Layout::Column) | (Role::B, Layout::Row) => (position, line % 4),
                _ => (line % 4, position),
            };
            (line / 4 * 16 + 4 * quad + lane, index)
        });
        fragment.distinct = length * bits / 32;
        fragment.registers = fragment.distinct;
        fragment
    }

    /// `place` gives the lane of the element at a line and a position, and its index in that lane.
    fn with_places(
        lines: usize,
        length: usize,
        bits: usize,
        place: impl Fn(usize, usize) -> (usize, usize),
    ) -> Self {
        let mut places = Vec::with_capacity(lines * length);
        for line in 0..lines {
            for position in 0..length {
                let (lane, index) = place(line, position);
                places.push(Place::new(lane, index, bits));
            }
        }
        let distinct = places.len() * bits / bits.max(32) / WARP;
        Self { length, bits, distinct, registers: distinct, places }
    }

    pub fn lines(&self) -> usize {
        self.places.len() / self.length
    }

    /// The same registers, with the lines running the other way.
    pub fn transposed(self) -> Self {
        let mut places = Vec::with_capacity(self.places.len());
        for position in 0..self.length {
            places.extend(self.places[position..].iter().step_by(self.length));
        }
        Self { length: self.lines(), places, ..self }
    }

    /// The bits of each element, line after line.
    pub fn read(&self, registers: &[&Lanes]) -> Vec<u64> {
        let mask = self.mask();
        let read = |place: &Place| {
            registers[usize::from(place.register)][usize::from(place.lane) % WARP] >> place.bit
                & mask
        };
        self.places.iter().map(read).collect()
    }

    /// Puts the elements in registers whose bits are still zero.
    pub fn write(&self, elements: &[u64], registers: &mut [Lanes]) {
        for (place, element) in self.places.iter().zip(elements) {
            registers[usize::from(place.register)][usize::from(place.lane) % WARP] |=
                element << place.bit;
        }
    }

    /// All bits of an element.
    pub fn mask(&self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }
}
