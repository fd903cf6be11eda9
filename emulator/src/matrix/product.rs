//! Decodes `mma` and `wmma.mma`, which compute `D = A * B + C`.

use super::fragment::{Fragment, Role};
use super::opcode::Element::{self, Bit, Float, Signed, Unsigned};
use super::opcode::{Layout, Shape};
use super::sums::{self, Method};
use crate::arithmetic::float::{BF16, E4M3, E5M2, F16, F32, F64, Rounding, TF32};
use crate::modifiers::Modifiers;
use crate::operation::{Lanes, Literal, Operation};
use std::sync::Arc;

const ROLES: [Role; 4] = [Role::Sum, Role::A, Role::B, Role::Sum];

pub struct Product {
    method: Method,
    /// The types of D, A, B and C.
    elements: [Element; 4],
    /// The fragments of D, A, B and C, for each product that the warp computes.
    parts: Vec<[Fragment; 4]>,
}

pub fn mma(opcode: &mut Modifiers) -> Option<Product> {
    let shape = opcode.shape()?;
    let layouts = [opcode.layout()?, opcode.layout()?];
    let elements = [opcode.element()?, opcode.element()?, opcode.element()?, opcode.element()?];
    let [d, a, _, c] = elements;
    if shape == (Shape { m: 8, n: 8, k: 4 }) && a == Float(F16) {
        return quad_pairs(layouts, elements);
    }
    // The shapes of a type differ in how many tiles, each 128 bits wide, make up a row of A.
    let is_known = match (shape.m, shape.n, shape.k * a.bits(), a) {
        (8, 8, 256, Float(F64)) | (16, 8, 256 | 512 | 1024, Float(F64)) => true,
        (_, _, _, Float(F64)) => false,
        (8, 8, 128, Signed(_) | Unsigned(_) | Bit) | (16, 8, 128 | 256, _) => true,
        _ => false,
    };
    if !is_known || layouts != [Layout::Row, Layout::Column] || d != c {
        return None;
    }
    let method = method(opcode, elements, shape.k)?;
    let fragments = [0, 1, 2, 3].map(|at| Fragment::of_mma(ROLES[at], shape, elements[at]));
    Some(Product { method, elements, parts: vec![fragments] })
}

fn quad_pairs(layouts: [Layout; 2], elements: [Element; 4]) -> Option<Product> {
    let [Float(d), Float(F16), Float(F16), Float(c)] = elements else { return None };
    if !matches!((d, c), (F16, F16) | (F32, F16 | F32)) {
        return None;
    }
    let layouts = [Layout::Row, layouts[0], layouts[1], Layout::Row];
    let mut parts = Vec::new();
    for quad in 0..4 {
        let fragment =
            |at: usize| Fragment::of_quad_pair(ROLES[at], layouts[at], elements[at], quad);
        parts.push([0, 1, 2, 3].map(fragment));
    }
    Some(Product { method: Method::WithoutTensorCore { d, c }, elements, parts })
}

pub fn wmma(opcode: &mut Modifiers) -> Option<Product> {
    let shape = opcode.shape()?;
    // The layouts say how the fragments were loaded, which leaves no trace in the registers.
    let layouts = [opcode.layout()?, opcode.layout()?];
    let (d, second) = (opcode.element()?, opcode.element()?);
    let elements = match opcode.element() {
        Some(_) if second == Float(F16) => return None,
        Some(b) => [d, second, b, opcode.element()?],
        None => [d, Float(F16), Float(F16), second],
    };
    let [_, a, b, _] = elements;
    if a != b || a.bits() < 8 && layouts != [Layout::Row, Layout::Column] {
        return None;
    }
    // ptxas adds `tf32` in two steps of four here, although `mma` can add all eight at once.
    let method = method(opcode, elements, if a == Float(TF32) { 4 } else { shape.k })?;
    let fragment = |at: usize| Fragment::of_wmma(ROLES[at], shape, elements[at]);
    let parts = vec![[fragment(0)?, fragment(1)?, fragment(2)?, fragment(3)?]];
    Some(Product { method, elements, parts })
}

/// `step` is how many floating-point products a tensor core adds at once.
pub fn method(opcode: &mut Modifiers, elements: [Element; 4], step: usize) -> Option<Method> {
    Some(match elements {
        [Float(d @ (F16 | F32)), Float(F16), Float(F16), Float(c @ (F16 | F32))] => {
            Method::TensorCore { d, factors: F16, c, step }
        }
        [Float(F32), Float(factors @ (BF16 | TF32)), b, Float(F32)] if b == Float(factors) => {
            Method::TensorCore { d: F32, factors, c: F32, step }
        }
        [Float(sums @ (F16 | F32)), Float(a @ (E4M3 | E5M2)), Float(b @ (E4M3 | E5M2)), _] => {
            Method::widened(sums, [a, b])
        }
        [Float(F64), Float(F64), Float(F64), Float(F64)] => {
            Method::Double(opcode.rounding().unwrap_or(Rounding::NearestEven))
        }
        [Signed(32), Bit, Bit, Signed(32)] if opcode.take("popc") => {
            Method::Count { is_xor: opcode.choose(&[("xor", true), ("and", false)])? }
        }
        [
            Signed(32),
            a @ (Signed(4 | 8) | Unsigned(4 | 8)),
            b @ (Signed(_) | Unsigned(_)),
            Signed(32),
        ] if a.bits() == b.bits() => {
            let sign = |element| if let Signed(bits) = element { 1 << (bits - 1) } else { 0 };
            Method::Integer { signs: [sign(a), sign(b)], saturates: opcode.take("satfinite") }
        }
        _ => return None,
    })
}

impl Product {
    /// Also returns the number of results.
    pub fn into_operation(self) -> (usize, Operation) {
        let mut sources = Vec::new();
        for (fragment, element) in self.parts[0].iter().zip(self.elements).skip(1) {
            let literal = match element {
                Float(F32) => Literal::F32,
                Float(F64) => Literal::F64,
                _ => Literal::Bits,
            };
            sources.resize(sources.len() + fragment.registers, literal);
        }
        let results = self.parts[0][0].registers;
        let product = Arc::new(self);
        let same = Arc::clone(&product);
        let operation = Operation {
            sources,
            reads_carry: false,
            writes_carry: false,
            only_moves_bits: false,
            compute: Box::new(move |sources, results| product.compute(sources, results)),
            spread: Box::new(move |_, unwritten, results| same.spread(unwritten, results)),
        };
        (results, operation)
    }

    fn compute(&self, sources: &[&Lanes], results: &mut [Lanes]) {
        results.fill(Lanes::default());
        for fragments @ [d, a, ..] in &self.parts {
            let [a_lines, b_lines, mut sums] = read(fragments, sources);
            self.method.add_products(a_lines, b_lines, a.length, &mut sums);
            d.write(&sums, results);
        }
    }

    fn spread(&self, unwritten: &[&Lanes], results: &mut [Lanes]) {
        results.fill(Lanes::default());
        for fragments @ [d, a, ..] in &self.parts {
            let [a_lines, b_lines, mut sums] = read(fragments, unwritten);
            sums::spread(&a_lines, &b_lines, a.length, &mut sums, d.mask());
            d.write(&sums, results);
        }
    }
}

/// The elements of A, B and C.
fn read([_, a, b, c]: &[Fragment; 4], sources: &[&Lanes]) -> [Vec<u64>; 3] {
    let after_a = &sources[a.registers..];
    [a.read(sources), b.read(after_a), c.read(&after_a[b.registers..])]
}
