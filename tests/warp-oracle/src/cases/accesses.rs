//! Loads and stores of every width in every state space, and the conversion of addresses.

use crate::case::{Case, operand, ptx, registers};
use crate::values::{Random, bits};

const THREADS: u32 = 8;

/// A way to reach memory: the state space of the cell, and the one that the instruction names.
pub type Route = (&'static str, &'static str);

const WRITABLE: [Route; 8] = [
    ("global", ".global"),
    ("global", ""),
    ("shared", ".shared"),
    ("shared", ".shared::cta"),
    ("shared", ".shared::cluster"),
    ("shared", ""),
    ("local", ".local"),
    ("local", ""),
];

const READ_ONLY: [Route; 5] = [
    ("global", ".global.nc"),
    ("const", ".const"),
    ("const", ""),
    ("param", ".param"),
    ("param", ""),
];

const KINDS: [&[&str]; 5] = [
    &["b8", "u8", "s8"],
    &["b16", "u16", "s16"],
    &["b32", "u32", "s32", "f32"],
    &["b64", "u64", "s64", "f64"],
    &["b128"],
];

/// Gives each thread a cell with its 16 of these bytes. `%d30` is the cell's address in its own
/// state space, and `%d31` is the address for the instruction.
pub fn make_cells(case: &mut Case, (space, modifier): Route, bytes: &[u8]) {
    match space {
        "global" => {
            let offset = case.add_output(bytes);
            ptx!(case, "add.u64 %d30, %output, {offset};");
        }
        "shared" => {
            case.fill_tile(bytes);
            case.code("mov.u64 %d30, tile;");
        }
        "const" => {
            let values: Vec<_> = bytes.iter().map(u8::to_string).collect();
            case.variables = format!(".const .align 16 .b8 table[] = {{{}}};", values.join(", "));
            case.code("mov.u64 %d30, table;");
        }
        "param" => {
            assert_eq!(case.add_input(bytes), 0, "the parameter is the start of the input");
            case.code("mov.u64 %d30, bytes;");
        }
        _ => {
            let offset = case.add_input(bytes);
            ptx!(
                case,
                ".local .align 16 .b8 cell[16];
                mad.wide.u32 %d30, %thread, 16, %input;
                ld.global.v2.b64 {{%d28, %d29}}, [%d30+{offset}];
                st.local.v2.b64 [cell], {{%d28, %d29}};
                mov.u64 %d30, cell;"
            );
        }
    }
    if space != "local" {
        case.code("mad.wide.u32 %d30, %thread, 16, %d30;");
    }
    if modifier.is_empty() {
        ptx!(case, "cvta.{space}.u64 %d31, %d30;");
    } else {
        case.code("mov.u64 %d31, %d30;");
    }
}

/// Makes the content of the cells part of the answer.
pub fn save_cells(case: &mut Case, space: &str) {
    ptx!(case, "ld.{space}.v2.b64 {{%d28, %d29}}, [%d30];");
    case.save("%d28");
    case.save("%d29");
}

/// Starts a case that has cells of random bytes.
fn with_cells(name: String, route: Route) -> Case {
    let mut case = Case::new(name, 1, THREADS);
    let bytes = case.random().bytes(16 * THREADS as usize);
    make_cells(&mut case, route, &bytes);
    case
}

/// Loads or stores the end of the cell, with the opcode up to its vector size.
fn access(case: &mut Case, start: &str, space: &str, kind: &str, count: usize, width: u32) {
    let list = registers(width, 0..count);
    let size = if count == 1 { String::new() } else { format!(".v{count}") };
    let (opcode, value) = (format!("{start}{size}.{kind}"), operand(&list));
    let offset = 16 - count * bits(kind) as usize / 8;
    let halves = if width == 128 { registers(64, 0..2) } else { list };
    if start.starts_with("ld") {
        ptx!(case, "{opcode} {value}, [%d31+{offset}];");
        if width == 128 {
            case.code("mov.b128 {%d0, %d1}, %q0;");
        }
        for register in &halves {
            case.save(register);
        }
    } else {
        let mut random = Random::named(&format!("{opcode} {width}"));
        for register in &halves {
            case.give(register, |_| random.word());
        }
        if width == 128 {
            case.code("mov.b128 %q0, {%d0, %d1};");
        }
        ptx!(case, "{opcode} [%d31+{offset}], {value};");
        save_cells(case, space);
    }
}

/// Accesses each type of one width, in each vector size and each register that can hold it.
fn widths(name: &str, route: Route, kinds: &[&str]) -> Case {
    let (space, modifier) = route;
    let size = bits(kinds[0]);
    let mut case = with_cells(format!("{name}{modifier} of {size} bits in {space} memory"), route);
    for kind in kinds {
        for count in [1, 2, 4] {
            for width in [16, 32, 64, 128] {
                let may_widen = width > size && width < 128 && !kind.starts_with('f');
                if (width == size || may_widen) && count * size <= 128 {
                    let start = format!("{name}{modifier}");
                    access(&mut case, &start, space, kind, count as usize, width);
                }
            }
        }
    }
    case
}

fn qualifiers(cases: &mut Vec<Case>) {
    for start in [
        "ld.weak.global",
        "ld.volatile.global",
        "ld.volatile.shared",
        "ld.relaxed.cta.shared",
        "ld.relaxed.gpu.global",
        "ld.acquire.cluster.shared::cluster",
        "ld.acquire.sys.global",
        "ld.global.ca",
        "ld.global.cg",
        "ld.global.cs",
        "ld.global.lu",
        "ld.global.cv",
        "ld.global.L1::evict_last",
        "ld.global.nc.L1::no_allocate.L2::256B",
        "st.weak.global",
        "st.volatile.global",
        "st.volatile.shared",
        "st.relaxed.cta.shared",
        "st.release.gpu.global",
        "st.global.wb",
        "st.global.cg",
        "st.global.cs",
        "st.global.wt",
        "st.global.L1::evict_first",
    ] {
        let route = if start.contains("shared") { WRITABLE[2] } else { WRITABLE[0] };
        let mut case = with_cells(start.into(), route);
        access(&mut case, start, route.0, "s16", 1, 32);
        access(&mut case, start, route.0, "b32", 4, 32);
        cases.push(case);
    }

    let mut case = with_cells("ld and st with a cache policy".into(), WRITABLE[0]);
    case.code(
        "createpolicy.fractional.L2::evict_last.b64 %d0, 1.0;
        prefetch.global.L2 [%d31];
        ld.global.L2::cache_hint.b32 %r0, [%d31], %d0;
        st.global.L2::cache_hint.b32 [%d31+4], %r0, %d0;
        atom.global.add.L2::cache_hint.u32 %r0, [%d31+8], %r0, %d0;
        red.global.add.L2::cache_hint.u32 [%d31+12], %r0, %d0;",
    );
    cases.push(case);

    let mut case = Case::new("ldu.global", 1, THREADS);
    let offset = case.add_input(&case.random().bytes(16));
    ptx!(case, "add.u64 %d31, %input, {offset};");
    access(&mut case, "ldu.global", "global", "s8", 1, 32);
    access(&mut case, "ldu.global", "global", "b32", 4, 32);
    cases.push(case);
}

/// Asks which space a generic address is in, and converts it back to read the cell.
fn spaces(space: &'static str) -> Case {
    let mut case = with_cells(format!("isspacep and cvta of {space} memory"), (space, ""));
    // The emulator keeps constants among the global allocations, so it cannot tell those two apart.
    for asked in ["global", "shared", "shared::cta", "shared::cluster", "local", "param"] {
        if asked != "global" || space != "const" {
            ptx!(case, "isspacep.{asked} %p0, %d31;");
            case.save("%p0");
        }
    }
    ptx!(case, "cvta.to.{space}.u64 %d30, %d31;");
    save_cells(&mut case, space);
    case
}

/// The cases of `ld`, `ldu`, `st`, `cvta` and `isspacep`.
pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for kinds in KINDS {
        for route in WRITABLE {
            cases.push(widths("ld", route, kinds));
            cases.push(widths("st", route, kinds));
        }
        for route in READ_ONLY {
            cases.push(widths("ld", route, kinds));
        }
    }
    qualifiers(&mut cases);
    cases.extend(["global", "shared", "local", "const", "param"].map(spaces));
    cases
}
