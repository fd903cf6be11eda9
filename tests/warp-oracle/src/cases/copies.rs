//! The asynchronous copies that need no tensor map.

use super::atomics::kind_of;
use crate::case::{Case, ptx};

/// The reductions that a bulk copy can apply to global memory.
const GLOBAL_REDUCTIONS: [&str; 27] = [
    "and.b32",
    "and.b64",
    "or.b32",
    "or.b64",
    "xor.b32",
    "xor.b64",
    "inc.u32",
    "dec.u32",
    "add.u32",
    "add.s32",
    "add.u64",
    "add.f32",
    "add.f64",
    "add.noftz.f16",
    "add.noftz.bf16",
    "min.u32",
    "min.s32",
    "min.u64",
    "min.s64",
    "min.f16",
    "min.bf16",
    "max.u32",
    "max.s32",
    "max.u64",
    "max.s64",
    "max.f16",
    "max.bf16",
];

/// The reductions that a bulk copy or `red.async` can apply to another block's shared memory.
pub const SHARED_REDUCTIONS: [&str; 12] = [
    "and.b32", "or.b32", "xor.b32", "inc.u32", "dec.u32", "add.u32", "add.s32", "add.u64",
    "min.u32", "min.s32", "max.u32", "max.s32",
];

/// Starts a case in which `%r0` and `%d0` are 16 bytes of shared and global memory for each thread.
fn per_thread(name: String) -> Case {
    let mut case = Case::new(name, 1, 64);
    let mut random = case.random();
    case.fill_tile(&random.bytes(1024));
    let offset = case.add_input(&random.bytes(1024));
    case.give("%d0", |thread| (offset + thread * 5 % 64 * 16) as u64);
    case.code("add.u64 %d0, %d0, %input; mad.lo.u32 %r0, %thread, 16, %tile;");
    case
}

fn small(cases: &mut Vec<Case>) {
    for (level, size) in [("ca", 4), ("ca", 8), ("ca", 16), ("cg", 16)] {
        let opcode = format!("cp.async.{level}.shared.global");
        for rest in ["", ", %r1", ", 3", ", %p0"] {
            let mut case = per_thread(format!("{opcode} {size}{rest}"));
            case.give("%r1", |thread| thread as u64 % (size + 1));
            case.give("%p0", |thread| thread as u64 % 3);
            ptx!(case, "{opcode} [%r0], [%d0], {size}{rest}; cp.async.wait_all;");
            case.save_tile(1024);
            cases.push(case);
        }
    }

    let mut case = per_thread("cp.async.wait_group".into());
    for offset in [0, 4, 8] {
        ptx!(case, "cp.async.ca.shared::cta.global.L2::128B [%r0+{offset}], [%d0+{offset}], 4;");
        case.code("cp.async.commit_group;");
    }
    for (pending, offset) in [(2, 0), (1, 4), (0, 8)] {
        ptx!(case, "cp.async.wait_group {pending}; ld.shared.b32 %r1, [%r0+{offset}];");
        case.save("%r1");
    }
    cases.push(case);

    for (modifier, arrival) in [(".noinc", ""), ("", "mbarrier.arrive.shared.b64 _, [%barrier];")] {
        let opcode = format!("cp.async.mbarrier.arrive{modifier}.shared.b64");
        let mut case = per_thread(opcode.clone());
        case.init_barrier(64);
        ptx!(case, "cp.async.cg.shared.global [%r0], [%d0], 16; {opcode} [%barrier]; {arrival}");
        case.wait();
        case.save_tile(1024);
        cases.push(case);
    }
}

/// Starts a case whose barrier expects this many bytes in each block. In a cluster, `%r0` and `%r1`
/// are the tile and the barrier of the other block.
pub fn expecting(mut case: Case, kind: &str, bytes: usize) -> Case {
    let tiles = case.random().elements(kind, 2048 * case.grid[0] as usize);
    case.fill_tile(&tiles);
    case.init_barrier(1);
    ptx!(case, "@%first mbarrier.arrive.expect_tx.shared.b64 _, [%barrier], {bytes};");
    if case.cluster.is_some() {
        case.code(
            "xor.b32 %r2, %block, 1;
            mapa.shared::cluster.u32 %r0, %tile, %r2;
            mapa.shared::cluster.u32 %r1, %barrier, %r2;",
        );
    }
    case
}

/// Ends a case that [`expecting`] started.
pub fn received(mut case: Case) -> Case {
    case.wait();
    case.synchronize();
    case.save_tile(2048);
    case
}

fn bulk_to_shared(cases: &mut Vec<Case>) {
    let signal = "mbarrier::complete_tx::bytes";
    for space in ["shared::cluster", "shared::cta"] {
        let opcode = format!("cp.async.bulk.{space}.global.{signal}");
        let mut case = expecting(Case::new(&opcode, 1, 32), "b64", 32 * 48);
        let offset = case.add_input(&case.random().bytes(2048));
        ptx!(
            case,
            "mad.lo.u32 %r0, %thread, 64, %tile; mad.wide.u32 %d0, %thread, 48, %input;
            cp.async.bulk.prefetch.L2.global [%d0+{offset}], 48;
            {opcode} [%r0], [%d0+{offset}], 48, [%barrier];"
        );
        cases.push(received(case));
    }

    let opcode = format!("cp.async.bulk.shared::cluster.global.{signal}.multicast::cluster");
    let mut case = expecting(Case::cluster(&opcode, 2, 32), "b64", 1024);
    let offset = case.add_input(&case.random().bytes(1024));
    ptx!(
        case,
        "mad.lo.u32 %r0, %block, 1024, %tile; mad.wide.u32 %d0, %block, 512, %input;
        mov.b16 %h0, 3;
        @%first {opcode} [%r0], [%d0+{offset}], 512, [%barrier], %h0;"
    );
    cases.push(received(case));

    let route = format!("async.bulk.shared::cluster.shared::cta.{signal}");
    let mut opcodes = vec![(format!("cp.{route}"), "b64")];
    for operation in SHARED_REDUCTIONS {
        opcodes.push((format!("cp.reduce.{route}.{operation}"), kind_of(operation)));
    }
    for (opcode, kind) in opcodes {
        let mut case = expecting(Case::cluster(&opcode, 2, 32), kind, 1008);
        ptx!(case, "@%first {opcode} [%r0+1024], [%tile+16], 1008, [%r1];");
        cases.push(received(case));
    }
}

fn bulk_to_global(cases: &mut Vec<Case>) {
    let route = "async.bulk.global.shared::cta.bulk_group";
    let mut opcodes = vec![(format!("cp.{route}"), "b64")];
    for operation in GLOBAL_REDUCTIONS {
        opcodes.push((format!("cp.reduce.{route}.{operation}"), kind_of(operation)));
    }
    for (opcode, kind) in opcodes {
        let mut case = Case::new(&opcode, 1, 32);
        let mut random = case.random();
        case.fill_tile(&random.elements(kind, 4096));
        let offset = case.add_output(&random.elements(kind, 4096)) + 32;
        ptx!(
            case,
            "fence.proxy.async; bar.sync 0;
            @%first {opcode} [%output+{offset}], [%tile+16], 4048;
            cp.async.bulk.commit_group;
            cp.async.bulk.wait_group.read 0;
            cp.async.bulk.wait_group 0;"
        );
        cases.push(case);
    }
}

/// A cache policy is one more operand, which must not be taken for a size or a mask.
fn with_cache_policy() -> Case {
    let mut case = per_thread("cp.async and cp.async.bulk with a cache policy".into());
    let offset = case.add_output(&[0; 1024]);
    case.init_barrier(64);
    ptx!(
        case,
        "createpolicy.fractional.L2::evict_first.b64 %d1, 1.0;
        cp.async.ca.shared.global.L2::cache_hint [%r0], [%d0], 8, %d1;
        cp.async.ca.shared.global.L2::cache_hint [%r0+8], [%d0], 8, 5, %d1;
        mbarrier.arrive.expect_tx.shared.b64 _, [%barrier], 16;
        cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint \
            [%r0+1024], [%d0], 16, [%barrier], %d1;
        cp.async.wait_all;"
    );
    case.wait();
    case.save_tile(2048);
    ptx!(
        case,
        "fence.proxy.async; bar.sync 0;
        @%first cp.async.bulk.global.shared::cta.bulk_group.L2::cache_hint \
            [%output+{offset}], [%tile+512], 1024, %d1;
        cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
    );
    case
}

/// The cases of `cp.async`, `cp.async.bulk` and `cp.reduce.async.bulk`.
pub fn cases() -> Vec<Case> {
    let mut cases = vec![with_cache_policy()];
    small(&mut cases);
    bulk_to_shared(&mut cases);
    bulk_to_global(&mut cases);
    cases
}
