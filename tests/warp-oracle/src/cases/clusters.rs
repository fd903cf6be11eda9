//! The instructions that reach another block's shared memory, and the special registers.

use super::atomics::kind_of;
use super::copies::{SHARED_REDUCTIONS, expecting, received};
use crate::case::{Case, operand, ptx, registers};
use crate::values::{Range, bits};

/// Each block reads, writes and adds to the tile of the next block in its cluster.
fn neighbours(space: &str, width: u32) -> Case {
    let mut case = Case::cluster(format!("mapa{space}.u{width}"), 4, 32);
    case.grid[0] = 8;
    let tiles = case.random().bytes(8 * 512);
    case.fill_tile(&tiles);
    let address = if width == 32 { "%r8" } else { "%d8" };
    case.code(match (space, width) {
        ("", _) => "cvta.shared.u64 %d8, tile; mad.wide.u32 %d8, %thread, 16, %d8;",
        (_, 64) => "mov.u64 %d8, tile; mad.wide.u32 %d8, %thread, 16, %d8;",
        _ => "mad.lo.u32 %r8, %thread, 16, %tile;",
    });
    case.synchronize();
    ptx!(
        case,
        "getctarank{space}.u{width} %r0, {address};
        add.u32 %r1, %r0, 1; and.b32 %r1, %r1, 3;
        mapa{space}.u{width} {address}, {address}, %r1;
        getctarank{space}.u{width} %r1, {address};
        ld{space}.b32 %r2, [{address}];
        st{space}.b32 [{address}+4], %block;
        atom{space}.add.u32 %r3, [{address}+8], %r2;
        red{space}.max.s32 [{address}+12], %r2;"
    );
    for register in ["%r0", "%r1", "%r2", "%r3"] {
        case.save(register);
    }
    if space.is_empty() {
        case.code(
            "isspacep.shared::cluster %p0, %d8; isspacep.shared::cta %p1, %d8;
            cvta.to.shared::cluster.u64 %d9, %d8; ld.shared::cluster.b32 %r2, [%d9];
            cvta.shared::cluster.u64 %d9, %d9; setp.eq.u64 %p2, %d8, %d9;",
        );
        for register in ["%p0", "%p1", "%p2", "%r2"] {
            case.save(register);
        }
    }
    case.code("barrier.cluster.arrive.release.aligned; barrier.cluster.wait.acquire.aligned;");
    case.save_tile(512);
    case
}

/// Each thread sends values to the other block, and counts their bytes on that block's barrier.
fn send(opcode: &str, count: usize) -> Case {
    let kind = kind_of(opcode);
    let bytes = 64 * count * bits(kind) as usize / 8;
    let mut case = expecting(Case::cluster(opcode, 2, 64), kind, bytes);
    let mut random = case.random();
    let values = registers(bits(kind), 8..8 + count);
    for register in &values {
        case.give(register, |_| random.packed(kind, Range::Mixed, bits(kind)));
    }
    ptx!(case, "mad.lo.u32 %r0, %thread, 16, %r0; {opcode} [%r0], {}, [%r1];", operand(&values));
    received(case)
}

/// Each thread writes to the other block, and then arrives at that block's barrier.
fn remote_arrival(operation: &str, count: &str) -> Case {
    let opcode = format!("mbarrier.{operation}.release.cluster.shared::cluster.b64");
    let mut case = Case::cluster(&opcode, 2, 32);
    case.init_barrier(32);
    ptx!(
        case,
        "xor.b32 %r2, %block, 1;
        mad.lo.u32 %r3, %thread, 4, %tile;
        mapa.shared::cluster.u32 %r0, %r3, %r2;
        mapa.shared::cluster.u32 %r1, %barrier, %r2;
        mad.lo.u32 %r4, %block, 100, %thread;
        st.shared::cluster.b32 [%r0], %r4;
        {opcode} _, [%r1]{count};"
    );
    if !count.is_empty() {
        ptx!(case, "mbarrier.complete_tx.relaxed.cluster.shared::cluster.b64 [%r1]{count};");
    }
    case.wait();
    case.code("ld.shared.b32 %r4, [%r3];");
    case.save("%r4");
    case.synchronize();
    case
}

fn special_register(name: &str, cluster: Option<[u32; 3]>) -> Case {
    let title = format!("{name} {} clusters", if cluster.is_some() { "with" } else { "without" });
    let mut case = Case::new(title, 1, 1);
    (case.grid, case.block, case.cluster) = ([4, 3, 4], [5, 3, 3], cluster);
    case.dynamic_shared = 1234;
    if name == "%is_explicit_cluster" {
        ptx!(case, "mov.pred %p0, {name};");
        case.save("%p0");
    } else if let Some(vector) = name.strip_suffix(".xyz") {
        for axis in ["x", "y", "z"] {
            ptx!(case, "mov.u32 %r0, {vector}.{axis};");
            case.save("%r0");
        }
    } else {
        ptx!(case, "mov.u32 %r0, {name};");
        case.save("%r0");
    }
    case
}

/// The cases of the special registers whose values the manual defines.
pub fn special_registers() -> Vec<Case> {
    let mut cases = Vec::new();
    for name in [
        "%tid.xyz",
        "%ntid.xyz",
        "%laneid",
        "%lanemask_eq",
        "%lanemask_le",
        "%lanemask_lt",
        "%lanemask_ge",
        "%lanemask_gt",
        "%dynamic_smem_size",
        "WARP_SZ",
    ] {
        cases.push(special_register(name, None));
    }
    for name in [
        "%ctaid.xyz",
        "%nctaid.xyz",
        "%clusterid.xyz",
        "%nclusterid.xyz",
        "%cluster_ctaid.xyz",
        "%cluster_nctaid.xyz",
        "%cluster_ctarank",
        "%cluster_nctarank",
        "%is_explicit_cluster",
    ] {
        for cluster in [None, Some([2, 1, 2]), Some([2, 3, 1])] {
            let mut case = special_register(name, cluster);
            if let Some([x, y, z]) = cluster {
                case.name += &format!(" of {x}x{y}x{z}");
            }
            cases.push(case);
        }
    }
    cases
}

/// The cases of `mapa`, `getctarank`, `st.async`, `red.async` and arrivals from another block.
pub fn cases() -> Vec<Case> {
    let mut cases = vec![
        neighbours(".shared::cluster", 32),
        neighbours(".shared::cluster", 64),
        neighbours("", 64),
    ];
    let route = "shared::cluster.mbarrier::complete_tx::bytes";
    for (count, shape) in
        [(1, "b32"), (1, "f32"), (1, "b64"), (2, "v2.b32"), (4, "v4.s32"), (2, "v2.f64")]
    {
        cases.push(send(&format!("st.async.weak.{route}.{shape}"), count));
    }
    for operation in SHARED_REDUCTIONS {
        cases.push(send(&format!("red.async.relaxed.cluster.{route}.{operation}"), 1));
    }
    for (operation, count) in [("arrive", ""), ("arrive_drop", ""), ("arrive.expect_tx", ", 8")] {
        cases.push(remote_arrival(operation, count));
    }
    cases
}
