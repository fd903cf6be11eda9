//! The instructions that move fragments: `wmma.load`, `wmma.store`, `ldmatrix`, `stmatrix` and
//! `movmatrix`.

use super::products::{WMMA_SHAPES, fragment_registers};
use crate::case::{Case, TILE, ptx, registers, vector};
use crate::values::bits;

/// A form of `wmma.load` or `wmma.store`.
struct Transfer {
    /// The opcode up to the state space.
    start: String,
    kind: &'static str,
    registers: usize,
    /// The elements of a row, or of a column if the layout is `col`.
    leading: u32,
}

fn add_transfers(
    all: &mut Vec<Transfer>,
    shape: [u32; 3],
    factors: &[&'static str],
    sums: &[&'static str],
) {
    let [m, n, k] = shape;
    for (name, rows, columns, kinds) in [
        ("load.a", m, k, factors),
        ("load.b", k, n, factors),
        ("load.c", m, n, sums),
        ("store.d", m, n, sums),
    ] {
        for &kind in kinds {
            for (layout, leading) in [("row", columns), ("col", rows)] {
                if bits(kind) < 8 && leading != k {
                    continue;
                }
                let is_repeated = kind == "f16" && matches!(name, "load.a" | "load.b");
                let registers =
                    if is_repeated { 8 } else { fragment_registers(rows * columns, kind) };
                let start = format!("wmma.{name}.sync.aligned.{layout}.m{m}n{n}k{k}");
                all.push(Transfer { start, kind, registers, leading });
            }
        }
    }
}

/// Runs a form in global, shared and generic memory, with and without a stride.
fn wmma(form: &Transfer) -> Case {
    let Transfer { start, kind, .. } = form;
    let mut case = Case::new(format!("{start}.{kind}"), 1, 32);
    let mut random = case.random();
    let fragment = registers(bits(kind).max(32), 8..8 + form.registers);
    let list = vector(&fragment);
    let is_store = start.contains("store");
    let padded = (form.leading * bits(kind) + 1).next_multiple_of(256) / bits(kind);
    case.give("%r0", |_| padded.into());
    case.code("cvta.shared.u64 %d1, tile;");
    case.fill_tile(&random.bytes(TILE));
    if is_store {
        for register in &fragment {
            case.give(register, |_| random.word());
        }
        let offset = case.add_output(&[0; TILE]);
        ptx!(case, "add.u64 %d0, %output, {offset};");
    } else {
        let offset = case.add_input(&random.bytes(TILE));
        ptx!(case, "add.u64 %d0, %input, {offset};");
    }
    for (space, address, stride) in [
        (".global", "%d0+32", ", %r0".into()),
        (".shared", "%tile+64", format!(", {padded}")),
        (".shared::cta", "%tile+2560", String::new()),
        ("", "%d1+1024", String::new()),
    ] {
        if is_store {
            ptx!(case, "{start}{space}.{kind} [{address}], {list}{stride};");
            case.save_tile(TILE);
        } else {
            ptx!(case, "{start}{space}.{kind} {list}, [{address}]{stride};");
            for register in &fragment {
                case.save(register);
            }
        }
    }
    case
}

fn rows(opcode: &str, count: usize) -> Case {
    let mut case = Case::new(format!("{opcode}.b16"), 1, 32);
    let mut random = case.random();
    let fragment = registers(32, 8..8 + count);
    let list = vector(&fragment);
    case.fill_tile(&random.bytes(2048));
    case.give("%r0", |lane| (lane as u64 * 5 + 3) % 32 * 48);
    case.code("cvta.shared.u64 %d0, tile; mad.wide.u32 %d0, %r0, 1, %d0; add.u32 %r0, %r0, %tile;");
    for (space, address) in [(".shared", "%r0"), (".shared::cta", "%r0+16"), ("", "%d0+32")] {
        if opcode.starts_with("st") {
            for register in &fragment {
                case.give(register, |_| random.word());
            }
            ptx!(case, "{opcode}{space}.b16 [{address}], {list};");
        } else {
            ptx!(case, "{opcode}{space}.b16 {list}, [{address}];");
            for register in &fragment {
                case.save(register);
            }
        }
    }
    case.save_tile(2048);
    case
}

/// A case for each form.
pub fn cases() -> Vec<Case> {
    let mut transfers = Vec::new();
    for shape in WMMA_SHAPES {
        add_transfers(&mut transfers, shape, &["f16", "bf16", "s8", "u8"], &["f16", "f32", "s32"]);
    }
    add_transfers(&mut transfers, [16, 16, 8], &["tf32"], &["f32"]);
    add_transfers(&mut transfers, [8, 8, 4], &["f64"], &["f64"]);
    add_transfers(&mut transfers, [8, 8, 32], &["s4", "u4"], &["s32"]);
    add_transfers(&mut transfers, [8, 8, 128], &["b1"], &["s32"]);
    let mut cases: Vec<_> = transfers.iter().map(wmma).collect();
    for name in ["ldmatrix", "stmatrix"] {
        for count in [1, 2, 4] {
            for transpose in ["", ".trans"] {
                cases.push(rows(&format!("{name}.sync.aligned.m8n8.x{count}{transpose}"), count));
            }
        }
    }
    let mut case = Case::new("movmatrix.sync.aligned.m8n8.trans.b16", 1, 32);
    let mut random = case.random();
    case.give("%r0", |_| random.word());
    ptx!(case, "{} %r0, %r0;", case.name);
    case.save("%r0");
    cases.push(case);
    cases
}
