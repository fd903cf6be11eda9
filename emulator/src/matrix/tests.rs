//! What a comparison with a GPU cannot show: unwritten bits, refusals and broken rules.

use super::{decode, decode_transfer};
use crate::operation::{Form, Lanes, Operation};

fn operation(opcode: &str, results: usize, sources: usize) -> Option<Operation> {
    decode(Form { opcode, results: &vec![""; results], sources: &vec![""; sources] })
}

/// The registers and lanes of the results that one unwritten bit of a source spoils.
fn spoiled(
    operation: &Operation,
    results: usize,
    [source, lane, bit]: [usize; 3],
) -> Vec<(usize, usize, u64)> {
    let mut unwritten = vec![Lanes::default(); operation.sources.len()];
    unwritten[source][lane] = 1 << bit;
    let unwritten: Vec<_> = unwritten.iter().collect();
    let mut registers = vec![[u64::MAX; 32]; results];
    (operation.spread)(&unwritten, &unwritten, &mut registers);
    let mut found = Vec::new();
    for (register, lanes) in registers.iter().enumerate() {
        for (lane, &bits) in lanes.iter().enumerate() {
            if bits != 0 {
                found.push((register, lane, bits));
            }
        }
    }
    found
}

fn broken_rule(opcode: &str, registers: usize, addresses: &Lanes, stride: u64) -> Option<String> {
    let transfer = decode_transfer(opcode, registers).unwrap();
    (transfer.pieces)(addresses, stride, &mut Vec::new()).err()
}

#[test]
fn an_unwritten_element_spoils_only_its_row_its_column_or_its_sum() {
    let mma = operation("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16", 2, 8).unwrap();
    // The second register of lane 5 is in row 9 of A.
    let row: Vec<_> = (4..8).map(|lane| (1, lane, 0xffff_ffff)).collect();
    assert_eq!(spoiled(&mma, 2, [1, 5, 3]), row);
    // Lane 13 is in column 3 of B.
    let column: Vec<_> = (0..16).map(|row| (row / 8, row % 8 * 4 + 1, 0xffff_0000)).collect();
    assert_eq!(spoiled(&mma, 2, [5, 13, 20]), column);
    assert_eq!(spoiled(&mma, 2, [6, 30, 0]), [(0, 30, 0xffff)]);
    assert_eq!(spoiled(&mma, 2, [0, 0, 40]), []);
}

#[test]
fn the_repeated_registers_of_wmma_may_be_unwritten() {
    let wmma = operation("wmma.mma.sync.aligned.row.col.m16n16k16.f32.f32", 8, 24).unwrap();
    assert_eq!(spoiled(&wmma, 8, [3, 0, 0]).len(), 16);
    assert_eq!(spoiled(&wmma, 8, [4, 0, 0]), []);
}

#[test]
fn movmatrix_moves_unwritten_bits_with_their_element() {
    let transposition = operation("movmatrix.sync.aligned.m8n8.trans.b16", 1, 1).unwrap();
    // Row 2, column 3 goes to row 3, column 2.
    assert_eq!(spoiled(&transposition, 1, [0, 9, 17]), [(0, 13, 2)]);
}

#[test]
fn other_instructions_modifiers_and_operands_are_refused() {
    let known = "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32";
    assert!(operation(known, 4, 10).is_some());
    assert!(operation(known, 4, 9).is_none() && operation(known, 2, 10).is_none());
    for opcode in [
        "mma.sp.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32",
        "mma.sync.aligned.m16n8k16.row.col.kind::f8f6f4.f32.f16.f16.f32",
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32.f32",
        "mma.sync.aligned.m0n0k0.row.col.f32.f16.f16.f32",
        "mma.aligned.m16n8k16.row.col.f32.f16.f16.f32",
        "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16",
    ] {
        assert!(operation(opcode, 4, 10).is_none(), "{opcode}");
    }
    for (opcode, registers) in [
        ("ldmatrix.sync.aligned.m8n8.x4.shared.b16", 2),
        ("ldmatrix.sync.aligned.m8n8.x1.global.b16", 1),
        ("ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8", 2),
        ("wmma.load.a.sync.aligned.col.m8n8k32.s4", 1),
        ("wmma.load.a.sync.aligned.row.m16n16k16.local.f16", 8),
        ("wmma.store.c.sync.aligned.row.m16n16k16.f32", 8),
    ] {
        assert!(decode_transfer(opcode, registers).is_none(), "{opcode}");
    }
}

#[test]
fn ldmatrix_checks_only_the_addresses_that_it_uses() {
    let mut addresses = [0; 32];
    addresses[16] = 24;
    assert_eq!(broken_rule("ldmatrix.sync.aligned.m8n8.x2.b16", 2, &addresses, 0), None);
    assert_eq!(
        broken_rule("ldmatrix.sync.aligned.m8n8.x4.b16", 4, &addresses, 0).unwrap(),
        "the address of lane 16 must be aligned to 16 bytes, and is 8 past that"
    );
}

#[test]
fn wmma_says_which_rule_its_operands_break() {
    let rule = |addresses, stride| {
        broken_rule("wmma.load.a.sync.aligned.row.m16n16k16.f16", 8, &addresses, stride)
    };
    assert_eq!(rule([16; 32], 24), None);
    assert_eq!(
        rule([0; 32], 20).unwrap(),
        "the stride is 20 elements, and must be a multiple of 8"
    );
    assert!(rule([8; 32], 16).unwrap().starts_with("the address must be aligned to 16 bytes"));
    let apart = std::array::from_fn(|lane| lane as u64 / 16 * 512);
    assert!(rule(apart, 16).unwrap().contains("lane 16"));
}
