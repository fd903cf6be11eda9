//! The emulator must accept exactly those matrix instructions that the test `gpu` runs.

use std::collections::BTreeSet;
use warp_oracle::cases::products::{self, fragment_registers};
use warp_oracle::cases::{fragments, warpgroups};
use warpsmith_emulator::matrix::{decode, decode_transfer, decode_warpgroup};
use warpsmith_emulator::operation::Form;

const SUMS: [&str; 4] = ["f16", "f32", "f64", "s32"];

const FACTORS: [&str; 12] =
    ["f16", "bf16", "tf32", "f32", "f64", "e4m3", "e5m2", "s8", "u8", "s4", "u4", "b1"];

fn shapes() -> Vec<[u32; 3]> {
    let mut shapes = Vec::new();
    for [m, n] in [[8, 8], [16, 8], [16, 16], [32, 8], [8, 32]] {
        shapes.extend([4, 8, 16, 32, 64, 128, 256].map(|k| [m, n, k]));
    }
    shapes
}

fn decodes(opcode: &str, [d, a, b, c]: [usize; 4]) -> bool {
    decode(Form { opcode, results: &vec![""; d], sources: &vec![""; a + b + c] }).is_some()
}

/// Adds the spellings with this shape and these types that the emulator accepts.
fn accepted_products([m, n, k]: [u32; 3], kinds: [&str; 4], found: &mut BTreeSet<String>) {
    let ([d, a, b, c], shape) = (kinds, format!("m{m}n{n}k{k}"));
    let counts = |copies: u32| {
        [(m * n, d), (m * k, a), (k * n, b), (m * n, c)]
            .map(|(elements, kind)| fragment_registers(copies * elements, kind))
    };
    let is_f16 = a == "f16" && b == "f16";
    let of_mma = counts(if is_f16 && k == 4 { 4 } else { 1 });
    let (mut of_wmma, types) = (counts(1), kinds.join("."));
    let mut wmma_types = types.clone();
    if is_f16 {
        (of_wmma[1], of_wmma[2], wmma_types) = (8, 8, format!("{d}.{c}"));
    }
    let bitwise = if a == "b1" { &[".xor.popc", ".and.popc"][..] } else { &[""] };
    for operation in bitwise {
        let spell = |layouts: &str, rounding: &str, saturation: &str| {
            let mma = format!("{shape}.{layouts}{rounding}{saturation}.{types}{operation}");
            let wmma = format!("{layouts}.{shape}{rounding}.{wmma_types}{saturation}");
            [
                (format!("mma.sync.aligned.{mma}"), of_mma),
                (format!("wmma.mma{operation}.sync.aligned.{wmma}"), of_wmma),
            ]
        };
        // Each instruction has this plain form, so the others need not be tried without it.
        if !spell("row.col", "", "").iter().any(|(opcode, counts)| decodes(opcode, *counts)) {
            continue;
        }
        for layouts in ["row.col", "row.row", "col.col", "col.row"] {
            for rounding in ["", ".rn", ".rz", ".rm", ".rp"] {
                for saturation in ["", ".satfinite"] {
                    for (opcode, counts) in spell(layouts, rounding, saturation) {
                        if decodes(&opcode, counts) {
                            found.insert(opcode);
                        }
                    }
                }
            }
        }
    }
}

#[track_caller]
fn assert_same(accepted: &BTreeSet<String>, compared: &BTreeSet<String>) {
    let odd: Vec<_> = accepted.symmetric_difference(compared).collect();
    assert!(odd.is_empty(), "these forms are either only accepted or only compared: {odd:#?}");
}

#[test]
fn each_product_that_is_accepted_is_compared() {
    let mut accepted = BTreeSet::new();
    for shape in shapes() {
        for a in FACTORS {
            for b in FACTORS {
                for d in SUMS {
                    for c in SUMS {
                        accepted_products(shape, [d, a, b, c], &mut accepted);
                    }
                }
            }
        }
    }
    assert_same(&accepted, &products::forms().into_iter().map(|form| form.opcode).collect());
}

#[test]
fn each_product_of_a_warpgroup_that_is_accepted_has_a_form_that_is_compared() {
    let mut accepted = BTreeSet::new();
    for (a, b) in FACTORS.into_iter().flat_map(|a| FACTORS.map(|b| (a, b))) {
        for (d, k) in SUMS.into_iter().flat_map(|d| [4, 8, 16, 32, 64, 256].map(|k| (d, k))) {
            for suffix in ["", ".satfinite", ".and.popc", ".xor.popc"] {
                let spell =
                    |n| format!("wgmma.mma_async.sync.aligned.m64n{n}k{k}.{d}.{a}.{b}{suffix}");
                if decode_warpgroup(&spell(8)).is_some() {
                    let opcodes = (0..300).step_by(4).map(spell);
                    accepted.extend(opcodes.filter(|opcode| decode_warpgroup(opcode).is_some()));
                }
            }
        }
    }
    let mut compared = BTreeSet::new();
    for form in warpgroups::forms() {
        compared.extend(form.widths().into_iter().map(|n| form.opcode(n)));
    }
    assert_same(&accepted, &compared);
}

#[test]
fn each_transfer_of_wmma_that_is_accepted_is_compared() {
    let mut accepted = BTreeSet::new();
    for [m, n, k] in shapes() {
        for name in ["load.a", "load.b", "load.c", "store.d"] {
            for layout in ["row", "col"] {
                for kind in FACTORS.into_iter().chain(["s32"]) {
                    let opcode = format!("wmma.{name}.sync.aligned.{layout}.m{m}n{n}k{k}.{kind}");
                    if [1, 2, 4, 8].iter().any(|&count| decode_transfer(&opcode, count).is_some()) {
                        accepted.insert(opcode);
                    }
                }
            }
        }
    }
    let names = fragments::cases().into_iter().map(|case| case.name);
    assert_same(&accepted, &names.filter(|name| name.starts_with("wmma")).collect());
}
