//! `atom` and `red`.

use super::accesses::{Route, make_cells, save_cells};
use crate::case::{Case, operand, ptx, registers};
use crate::values::{Range, bits};

const THREADS: u32 = 256;

const ROUTES: [Route; 4] =
    [("global", ".global"), ("global", ""), ("shared", ".shared"), ("shared", "")];

/// The operations whose final value does not depend on the order of the threads.
const COMMUTATIVE: [&str; 17] = [
    "and.b32", "and.b64", "or.b32", "or.b64", "xor.b32", "xor.b64", "add.u32", "add.s32",
    "add.u64", "min.u32", "min.s32", "min.u64", "min.s64", "max.u32", "max.s32", "max.u64",
    "max.s64",
];

const ORDERED: [&str; 8] = [
    "inc.u32",
    "dec.u32",
    "add.f32",
    "add.f64",
    "add.noftz.f16",
    "add.noftz.f16x2",
    "add.noftz.bf16",
    "add.noftz.bf16x2",
];

const ONLY_ATOM: [&str; 7] =
    ["exch.b32", "exch.b64", "exch.b128", "cas.b16", "cas.b32", "cas.b64", "cas.b128"];

/// The last part of an opcode.
pub fn kind_of(opcode: &str) -> &str {
    opcode.rsplit('.').next().unwrap_or(opcode)
}

/// Each thread applies the operation to a cell of its own, so the order does not matter.
fn apart(name: &str, route: Route, operation: &str, count: usize) -> Case {
    let (space, modifier) = route;
    let opcode = format!("{name}{modifier}.{operation}");
    let mut case = Case::new(format!("{opcode} in {space} memory"), 1, THREADS);
    let mut random = case.random();
    let kind = kind_of(operation);
    let width = bits(kind) * if kind.ends_with("x2") { 2 } else { 1 };
    make_cells(&mut case, route, &random.elements(kind, 16 * THREADS as usize));
    let (results, values) = (registers(width, 0..count), registers(width, 8..8 + count));
    let mut sources = operand(&values);
    let parts = if width == 128 { registers(64, 8..10) } else { values };
    for register in &parts {
        case.give(register, |_| random.packed(kind, Range::Mixed, width.min(64)));
    }
    if width == 128 {
        sources = "%q1".into();
        case.code("mov.b128 %q1, {%d8, %d9};");
    }
    if operation.starts_with("cas") {
        // Each half of the expected value is right in half of the threads.
        case.give("%d18", |_| random.below(2) << random.below(width.min(64).into()));
        case.give("%d19", |_| random.below(2));
        ptx!(case, "ld.{space}.v2.b64 {{%d16, %d17}}, [%d30];");
        case.code("xor.b64 %d16, %d16, %d18; xor.b64 %d17, %d17, %d19;");
        case.code("cvt.u16.u64 %h16, %d16; cvt.u32.u64 %r16, %d16; mov.b128 %q2, {%d16, %d17};");
        let expected = if width == 128 { "%q2".into() } else { operand(&registers(width, 16..17)) };
        sources = format!("{expected}, {sources}");
    }
    if name.starts_with("red") {
        ptx!(case, "{opcode} [%d31], {sources};");
    } else {
        ptx!(case, "{opcode} {}, [%d31], {sources};", operand(&results));
        if width == 128 {
            case.code("mov.b128 {%d0, %d1}, %q0;");
        }
        for register in if width == 128 { registers(64, 0..2) } else { results } {
            case.save(&register);
        }
    }
    save_cells(&mut case, space);
    case
}

/// The threads apply each commutative operation to a few cells that they all share.
fn contended(route: Route) -> Case {
    let (space, modifier) = route;
    let mut case = Case::new(format!("atom{modifier} and red contend in {space} memory"), 1, 64);
    let mut random = case.random();
    make_cells(&mut case, route, &random.bytes(16 * 64));
    case.give("%d0", |thread| (16 * random.below(16)).wrapping_sub(16 * thread as u64));
    case.code("add.u64 %d31, %d31, %d0;");
    for operation in COMMUTATIVE {
        let value = if operation.ends_with("64") { "%d1" } else { "%r1" };
        case.give(value, |_| random.word());
        ptx!(case, "red{modifier}.{operation} [%d31], {value};");
        ptx!(case, "atom{modifier}.{operation} {value}, [%d31+8], {value}; bar.sync 0;");
        save_cells(&mut case, space);
        case.code("bar.sync 0;");
    }
    case
}

/// The cases of `atom` and `red`.
pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for route in ROUTES {
        for operation in COMMUTATIVE.into_iter().chain(ORDERED) {
            cases.push(apart("atom", route, operation, 1));
            if !route.1.is_empty() {
                cases.push(apart("red", route, operation, 1));
            }
        }
        for operation in ONLY_ATOM {
            cases.push(apart("atom", route, operation, 1));
        }
        cases.push(contended(route));
    }
    for name in ["atom", "red"] {
        for count in [2, 4] {
            cases.push(apart(name, ROUTES[0], &format!("add.v{count}.f32"), count));
        }
        for operation in ["add", "min", "max"] {
            for kind in ["f16", "bf16"] {
                for (count, pair) in [(2, ""), (4, ""), (8, ""), (2, "x2"), (4, "x2")] {
                    let operation = format!("{operation}.noftz.v{count}.{kind}{pair}");
                    cases.push(apart(name, ROUTES[0], &operation, count));
                }
            }
        }
    }
    for name in [
        "atom.relaxed.cta",
        "atom.acquire.gpu",
        "atom.release.sys",
        "atom.acq_rel.cluster",
        "red.release.gpu",
    ] {
        cases.push(apart(name, ROUTES[0], "add.u32", 1));
        cases.push(apart(name, ("shared", ".shared::cluster"), "add.u32", 1));
    }
    cases
}
