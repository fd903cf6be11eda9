//! Every form of `mma` and `wmma.mma`.

use crate::case::{Case, ptx, registers, vector};
use crate::values::{Range, bits};

/// The families of A, B and C for each warp of a launch.
pub const RANGES: [[Range; 3]; 20] = {
    use Range::*;
    [
        [Narrow, Narrow, Narrow],
        [Narrow, Narrow, Huge],
        [Wide, Wide, Zero],
        [Wide, Wide, Wide],
        [Full, Full, Full],
        [Finite, Finite, Finite],
        [Tiny, Narrow, Tiny],
        [Tiny, Huge, Wide],
        [Tiny, Tiny, Zero],
        [RootOfTiny, RootOfTiny, Zero],
        [RootOfTiny, RootOfTiny, Tiny],
        [RootOfHuge, RootOfHuge, Huge],
        [Huge, Huge, Narrow],
        [Sparse, Sparse, Sparse],
        [Sparse, Huge, Sparse],
        [Zero, Huge, Tiny],
        [MinusZero, Full, Zero],
        [FewEdges, FewEdges, FewEdges],
        [Sparse, FewEdges, Mixed],
        [Mixed, Mixed, Mixed],
    ]
};

const LAYOUTS: [&str; 4] = ["row.col", "row.row", "col.col", "col.row"];
const ROUNDINGS: [&str; 5] = ["", ".rn", ".rz", ".rm", ".rp"];
const SATURATIONS: [&str; 2] = ["", ".satfinite"];

/// The shapes of `wmma` for elements of 8 and 16 bits.
pub const WMMA_SHAPES: [[u32; 3]; 3] = [[16, 16, 16], [32, 8, 16], [8, 32, 16]];

/// An instruction that multiplies matrices.
pub struct Product {
    /// The opcode with its modifiers.
    pub opcode: String,
    /// The element type and the number of registers of D, A, B and C.
    pub fragments: [(&'static str, usize); 4],
}

/// How many registers of each lane hold this many elements.
pub fn fragment_registers(elements: u32, kind: &str) -> usize {
    (elements * bits(kind) / 32 / bits(kind).max(32)) as usize
}

fn product(opcode: String, [m, n, k]: [u32; 3], kinds: [&'static str; 4]) -> Product {
    let mut fragments = [("", 0); 4];
    for (index, elements) in [m * n, m * k, k * n, m * n].into_iter().enumerate() {
        fragments[index] = (kinds[index], fragment_registers(elements, kinds[index]));
    }
    Product { opcode, fragments }
}

fn mma(shape: [u32; 3], option: &str, kinds: [&'static str; 4], suffix: &str) -> Product {
    let ([m, n, k], types) = (shape, kinds.join("."));
    let opcode = format!("mma.sync.aligned.m{m}n{n}k{k}.row.col{option}.{types}{suffix}");
    product(opcode, shape, kinds)
}

fn pairs(kinds: [&'static str; 2]) -> [[&'static str; 2]; 4] {
    let [a, b] = kinds;
    [[a, a], [a, b], [b, a], [b, b]]
}

fn float_mma(all: &mut Vec<Product>) {
    for layouts in LAYOUTS {
        for [d, c] in [["f16", "f16"], ["f32", "f16"], ["f32", "f32"]] {
            let opcode = format!("mma.sync.aligned.m8n8k4.{layouts}.{d}.f16.f16.{c}");
            // A warp computes four of these products at once.
            all.push(product(opcode, [16, 16, 8], [d, "f16", "f16", c]));
        }
    }
    for k in [8, 16] {
        for [sum, factor] in [["f16", "f16"], ["f32", "f16"], ["f32", "bf16"]] {
            all.push(mma([16, 8, k], "", [sum, factor, factor, sum], ""));
        }
        all.push(mma([16, 8, k / 2], "", ["f32", "tf32", "tf32", "f32"], ""));
        for [a, b] in pairs(["e4m3", "e5m2"]) {
            for sum in ["f16", "f32"] {
                all.push(mma([16, 8, 2 * k], "", [sum, a, b, sum], ""));
            }
        }
    }
    for shape in [[8, 8, 4], [16, 8, 4], [16, 8, 8], [16, 8, 16]] {
        for rounding in ROUNDINGS {
            all.push(mma(shape, rounding, ["f64"; 4], ""));
        }
    }
}

fn integer_mma(all: &mut Vec<Product>) {
    for [m, n, k] in [[8, 8, 16], [16, 8, 16], [16, 8, 32]] {
        for saturation in SATURATIONS {
            for (k, kinds) in [(k, ["s8", "u8"]), (2 * k, ["s4", "u4"])] {
                for [a, b] in pairs(kinds) {
                    all.push(mma([m, n, k], saturation, ["s32", a, b, "s32"], ""));
                }
            }
        }
        for operation in [".xor.popc", ".and.popc"] {
            all.push(mma([m, n, 8 * k], "", ["s32", "b1", "b1", "s32"], operation));
        }
    }
}

fn wmma(all: &mut Vec<Product>) {
    let mut add = |operation: &str, layouts: &str, shape: [u32; 3], rest: String, kinds| {
        let [m, n, k] = shape;
        let opcode = format!("wmma.mma{operation}.sync.aligned.{layouts}.m{m}n{n}k{k}{rest}");
        let mut form = product(opcode, shape, kinds);
        if kinds[1] == "f16" {
            (form.fragments[1].1, form.fragments[2].1) = (8, 8);
        }
        all.push(form);
    };
    for layouts in LAYOUTS {
        for shape in WMMA_SHAPES {
            for [d, c] in pairs(["f16", "f32"]) {
                add("", layouts, shape, format!(".{d}.{c}"), [d, "f16", "f16", c]);
            }
            add("", layouts, shape, ".f32.bf16.bf16.f32".into(), ["f32", "bf16", "bf16", "f32"]);
            for kind in ["s8", "u8"] {
                for saturation in SATURATIONS {
                    let rest = format!(".s32.{kind}.{kind}.s32{saturation}");
                    add("", layouts, shape, rest, ["s32", kind, kind, "s32"]);
                }
            }
        }
        add("", layouts, [16, 16, 8], ".f32.tf32.tf32.f32".into(), ["f32", "tf32", "tf32", "f32"]);
        for rounding in ROUNDINGS {
            add("", layouts, [8, 8, 4], format!("{rounding}.f64.f64.f64.f64"), ["f64"; 4]);
        }
    }
    for kind in ["s4", "u4"] {
        for saturation in SATURATIONS {
            let rest = format!(".s32.{kind}.{kind}.s32{saturation}");
            add("", "row.col", [8, 8, 32], rest, ["s32", kind, kind, "s32"]);
        }
    }
    for operation in [".xor.popc", ".and.popc"] {
        let kinds = ["s32", "b1", "b1", "s32"];
        add(operation, "row.col", [8, 8, 128], ".s32.b1.b1.s32".into(), kinds);
    }
}

/// Every form that the PTX manual gives an H100.
pub fn forms() -> Vec<Product> {
    let mut all = Vec::new();
    float_mma(&mut all);
    integer_mma(&mut all);
    wmma(&mut all);
    all
}

/// Runs a form with a warp for each entry of `ranges`.
pub fn case(form: &Product, ranges: &[[Range; 3]]) -> Case {
    let mut case = Case::new(&form.opcode, ranges.len() as u32, 32);
    let mut random = case.random();
    let mut fragments = Vec::new();
    for (index, (kind, count)) in form.fragments.into_iter().enumerate() {
        let width = bits(kind).max(32);
        let fragment = registers(width, 8 * index..8 * index + count);
        if index > 0 {
            for register in &fragment {
                case.give(register, |thread| {
                    random.packed(kind, ranges[thread / 32][index - 1], width)
                });
            }
        }
        fragments.push(fragment);
    }
    let operands: Vec<_> = fragments.iter().map(|fragment| vector(fragment)).collect();
    ptx!(case, "{} {};", form.opcode, operands.join(", "));
    for register in &fragments[0] {
        case.save(register);
    }
    case
}

/// Each sum is of two products. The first is on the edge between zero and the smallest subnormal
/// sum. The second is far smaller, by a factor that grows with the row and the column, and tips the
/// result only if the tensor core keeps it. The warps try each combination of signs.
fn faintest(opcode: &str, results: usize, [a, b]: [fn(u64) -> u64; 2]) -> Case {
    let mut case = Case::new(format!("{opcode} of the faintest products"), 4, 32);
    let spread = |thread: usize, pair: fn(u64) -> u64| match thread % 4 {
        0 => pair(thread as u64 % 32 / 4),
        _ => 0,
    };
    case.give("%r8", |thread| spread(thread, a) | [0, 1 << 15, 1 << 31, 0x8000_8000][thread / 32]);
    case.give("%r9", |thread| spread(thread, b));
    let (sums, zeros) = (registers(32, 0..results), vector(&vec!["%r10".into(); results]));
    ptx!(case, "mov.b32 %r10, 0; {opcode} {}, {{%r8, %r10}}, {{%r9}}, {zeros};", vector(&sums));
    for register in &sums {
        case.save(register);
    }
    case
}

/// A case for each form.
pub fn cases() -> Vec<Case> {
    let mut cases = vec![
        // The first product is 2^-25, and the second is from 2^-34 to 2^-48.
        faintest(
            "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16",
            2,
            [|row| 3 << 10 | 1 << (16 + row), |column| 2 << 10 | 1 << (16 + column)],
        ),
        // The first product is 2^-149, and the second is from 2^-150 to 2^-164.
        faintest(
            "mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32",
            4,
            [|row| 52 << 7 | (52 - row) << 23, |column| 53 << 7 | (52 - column) << 23],
        ),
    ];
    for form in forms() {
        // For integers, only the first two families differ.
        let warps = if form.fragments[0].0 == "s32" { 2 } else { RANGES.len() };
        cases.push(case(&form, &RANGES[..warps]));
    }
    cases
}
