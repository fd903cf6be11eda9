//! Every dense form of `wgmma`, with random descriptors.

use super::products::{RANGES, fragment_registers};
use crate::case::{Case, ptx, vector};
use crate::values::{Random, Range, bits};

/// The bytes of the tile in which the random descriptors stay.
const ROOM: usize = 24 << 10;

/// The types of a `wgmma`, and the modifiers that follow them.
#[derive(Clone, Copy)]
pub struct Form {
    /// The types of D, A and B.
    kinds: [&'static str; 3],
    suffix: &'static str,
}

impl Form {
    /// The opcode for this many columns.
    pub fn opcode(self, n: u32) -> String {
        let (k, kinds, suffix) = (256 / bits(self.kinds[1]), self.kinds.join("."), self.suffix);
        format!("wgmma.mma_async.sync.aligned.m64n{n}k{k}.{kinds}{suffix}")
    }

    /// The numbers of columns that the PTX manual gives the form.
    pub fn widths(self) -> Vec<u32> {
        (8..=256).step_by(8).filter(|n| self.is_float() || *n < 32 || n % 16 == 0).collect()
    }

    fn is_float(self) -> bool {
        self.kinds[0] != "s32"
    }

    fn can_transpose(self) -> bool {
        bits(self.kinds[1]) == 16
    }
}

/// Every form that the PTX manual has.
pub fn forms() -> Vec<Form> {
    let mut all = vec![Form { kinds: ["s32", "b1", "b1"], suffix: ".and.popc" }];
    for [d, a] in [["f16", "f16"], ["f32", "f16"], ["f32", "bf16"], ["f32", "tf32"]] {
        all.push(Form { kinds: [d, a, a], suffix: "" });
    }
    for [a, b] in [[0, 0], [0, 1], [1, 0], [1, 1]] {
        let (floats, integers) = (["e4m3", "e5m2"], ["s8", "u8"]);
        for (d, suffix) in [("f16", ""), ("f32", ".satfinite")] {
            all.push(Form { kinds: [d, floats[a], floats[b]], suffix: "" });
            all.push(Form { kinds: ["s32", integers[a], integers[b]], suffix });
        }
    }
    all
}

/// Builds a case in which each block is one or more warpgroups that add to the same D.
struct Builder {
    case: Case,
    random: Random,
    form: Form,
    n: u32,
    accumulators: Vec<String>,
}

impl Builder {
    /// Each block gets `bytes` in its tile, and an entry of `ranges` for A's registers, the tile and
    /// D. The tile's start is in `%d0`, as a descriptor counts it.
    fn new(mut case: Case, form: Form, n: u32, ranges: &[[Range; 3]], bytes: usize) -> Self {
        let (mut random, [d, a, b]) = (case.random(), form.kinds);
        let threads = case.block[0] as usize;
        let mut tiles = Vec::new();
        for [_, range, _] in ranges {
            for _ in 0..bytes / 8 {
                tiles.extend(random.packed(b, *range, 64).to_le_bytes());
            }
        }
        case.tile_bytes = bytes;
        case.fill_tile(&tiles);
        case.code("fence.proxy.async; bar.sync 0; .reg .b32 %sum<128>;");
        case.code("bfe.u32 %r4, %tile, 4, 14; cvt.u64.u32 %d0, %r4;");
        for register in ["%r0", "%r1", "%r2", "%r3"] {
            case.give(register, |thread| random.packed(a, ranges[thread / threads][0], 32));
        }
        let accumulators: Vec<_> =
            (0..fragment_registers(16 * n, d)).map(|index| format!("%sum{index}")).collect();
        for (index, register) in accumulators.iter().enumerate() {
            match index.checked_sub(4) {
                Some(earlier) => ptx!(case, "xor.b32 {register}, %sum{earlier}, {index};"),
                None => {
                    case.give(register, |thread| random.packed(d, ranges[thread / threads][2], 32));
                }
            }
        }
        Self { case, random, form, n, accumulators }
    }

    /// Runs one product, with the descriptors in `%d1` and `%d2`. `signs` scale A and B.
    fn multiply(&mut self, is_a_shared: bool, adds: &str, signs: [i32; 2]) {
        let a = if is_a_shared { "%d1" } else { "{%r0, %r1, %r2, %r3}" };
        let mut operands = format!("{}, {a}, %d2, {adds}", vector(&self.accumulators));
        if self.form.is_float() {
            operands += &format!(", {}, {}", signs[0], signs[1]);
        }
        if self.form.can_transpose() {
            for _ in 0..1 + u32::from(is_a_shared) {
                operands += &format!(", {}", self.random.below(2));
            }
        }
        ptx!(
            self.case,
            "wgmma.fence.sync.aligned;
            {} {operands};
            wgmma.commit_group.sync.aligned;",
            self.form.opcode(self.n)
        );
    }

    /// Gives a register a descriptor with any start, strides and unused bits, within [`ROOM`].
    fn describe(&mut self, register: &str, swizzle: u64) {
        const UNUSED: u64 = 3 << 14 | 3 << 30 | 7 << 46 | 0x3ff << 52;
        let random = &mut self.random;
        let strides = random.below(32) << 16 | random.below(32) << 32;
        let base_offset = random.below(2) * random.below(8);
        let fields = random.below(256) | strides | base_offset << 49 | swizzle << 62;
        ptx!(self.case, "add.u64 {register}, %d0, {:#x};", fields | random.word() & UNUSED);
    }

    fn finish(mut self) -> Case {
        self.case.code("wgmma.wait_group.sync.aligned 0;");
        for register in &self.accumulators {
            self.case.save(register);
        }
        self.case
    }
}

/// Shows the rounding, with a block for each family of values.
fn rounding(form: Form, adds: &str, signs: [i32; 2]) -> Case {
    // For integers, only the first two families differ.
    let ranges = &RANGES[..if form.is_float() { RANGES.len() } else { 2 }];
    let name = format!("{} with the scales {adds} and {signs:?}", form.opcode(8));
    let mut builder = Builder::new(Case::new(name, ranges.len() as u32, 128), form, 8, ranges, 256);
    builder.case.code("add.u64 %d2, %d0, 0x80000;");
    builder.multiply(false, adds, signs);
    builder.finish()
}

/// Shows which bytes the descriptors reach, in a product for each kind of swizzling.
fn layouts(form: Form, n: u32) -> Case {
    let threads = if n == 16 { 256 } else { 128 };
    let case = Case::new(format!("{} with random descriptors", form.opcode(n)), 1, threads);
    let mut builder = Builder::new(case, form, n, &[[Range::Narrow; 3]], ROOM);
    // The first product of a second warpgroup replaces D.
    builder.case.code("setp.lt.u32 %p0, %thread, 128;");
    for swizzle in 0..4 {
        let of_a = builder.random.below(5);
        builder.describe("%d1", of_a % 4);
        builder.describe("%d2", swizzle);
        let signs = [(); 2].map(|()| 1 - 2 * builder.random.below(2) as i32);
        builder.multiply(of_a < 4, if swizzle == 0 { "%p0" } else { "1" }, signs);
    }
    builder.finish()
}

/// Cases for each form, and for each number of columns.
pub fn cases() -> Vec<Case> {
    let (mut cases, forms) = (Vec::new(), forms());
    for (index, &form) in forms.iter().enumerate() {
        cases.push(rounding(form, "1", [1, 1]));
        if form.kinds[1] == form.kinds[2] {
            cases.push(rounding(
                form,
                ["0", "1"][index % 2],
                [[-1, 1], [1, -1], [-1, -1]][index % 3],
            ));
        }
        let widths = form.widths();
        cases.push(layouts(form, widths[7 * index % widths.len()]));
    }
    // Only types of 16 bits can be transposed, so they have the most layouts.
    let of_16_bits: Vec<_> = forms.into_iter().filter(|form| form.can_transpose()).collect();
    for (form, n) in of_16_bits.iter().cycle().zip((8..=256).step_by(8)) {
        cases.push(layouts(*form, n));
    }
    cases
}
