//! The instructions in which the threads of a warp or a block exchange registers.

use crate::case::{Case, ptx};
use crate::values::Range;

const WARPS: u32 = 16;

/// Starts a case in which `%r7` is each lane's member mask. The first half of the warps are whole,
/// and each of the others is split at random into two groups that run the instruction together.
fn grouped(name: &str) -> Case {
    let mut case = Case::new(name, WARPS, 32);
    let mut random = case.random();
    let mut group = u64::MAX;
    case.give("%r7", |thread| {
        if thread % 32 == 0 && thread / 32 >= WARPS as usize / 2 {
            group = random.word();
        }
        if group >> (thread % 32) & 1 == 1 { group } else { !group }
    });
    case
}

/// Gives the predicate `%p0` to no lane, to all, to a few or to half, in turn by block.
fn give_votes(case: &mut Case) {
    let (mut random, threads) = (case.random(), case.block[0] as usize);
    case.give("%p0", |thread| match thread / threads % 4 {
        0 => 0,
        1 => 1,
        2 => u64::from(random.below(24) == 0),
        _ => random.below(2),
    });
}

fn shuffle(mode: &str) -> Case {
    let mut case = Case::new(format!("shfl.sync.{mode}.b32"), WARPS, 32);
    let opcode = case.name.clone();
    let mut random = case.random();
    case.give("%r0", |_| random.word());
    // Any bits are valid as the lane, the clamp and the segment mask.
    case.give("%r1", |_| random.word());
    case.give("%r2", |_| random.word());
    ptx!(case, "{opcode} %r3|%p0, %r0, %r1, %r2, -1;");
    case.save("%r3");
    case.save("%p0");
    case.give("%r1", |thread| {
        [0, 1, 2, 3, 4, 7, 8, 15, 16, 17, 31, 32, 33, 5, 64, !0][thread / 32]
    });
    for width in [1, 2, 4, 8, 16, 32] {
        let control = (32 - width) << 8 | if mode == "up" { 0 } else { 31 };
        ptx!(case, "{opcode} %r3|%p0, %r0, %r1, {control}, -1;");
        case.save("%r3");
        case.save("%p0");
    }
    // Four tiles of 8 lanes shuffle at once, each with its own mask, and in place.
    case.give("%r7", |thread| 0xff << (thread & 24));
    ptx!(case, "{opcode} %r0, %r0, 3, {}, %r7;", if mode == "up" { 0x1800 } else { 0x181f });
    case.save("%r0");
    case
}

fn votes(cases: &mut Vec<Case>) {
    for (mode, result) in
        [("all.pred", "%p1"), ("any.pred", "%p1"), ("uni.pred", "%p1"), ("ballot.b32", "%r1")]
    {
        let mut case = grouped(&format!("vote.sync.{mode}"));
        give_votes(&mut case);
        for source in ["%p0", "!%p0"] {
            ptx!(case, "vote.sync.{mode} {result}, {source}, %r7;");
            case.save(result);
        }
        cases.push(case);
    }
    let mut case = Case::new("vote.sync.ballot.b32 in a short warp", 4, 45);
    give_votes(&mut case);
    case.code("vote.sync.ballot.b32 %r1, %p0, -1; vote.sync.all.pred %p1, %p0, -1;");
    case.save("%r1");
    case.save("%p1");
    cases.push(case);
}

fn matches(cases: &mut Vec<Case>) {
    for (bits, source) in [(32, "%r0"), (64, "%d0")] {
        for (mode, results) in [("any", "%r1"), ("all", "%r1"), ("all", "%r1|%p1")] {
            let opcode = format!("match.{mode}.sync.b{bits}");
            let mut case = grouped(&format!("{opcode} {results}"));
            let mut random = case.random();
            case.give(source, |thread| {
                let choices = 1 + thread as u64 / 32 % 3;
                random.below(choices) << (bits - 2) | random.below(choices.div_ceil(2))
            });
            ptx!(case, "{opcode} {results}, {source}, %r7;");
            for register in results.split('|') {
                case.save(register);
            }
            cases.push(case);
        }
    }
}

fn reductions(cases: &mut Vec<Case>) {
    for operation in [
        "add.u32", "add.s32", "min.u32", "min.s32", "max.u32", "max.s32", "and.b32", "or.b32",
        "xor.b32",
    ] {
        let mut case = grouped(&format!("redux.sync.{operation}"));
        let mut random = case.random();
        case.give("%r0", |thread| match thread / 32 % 4 {
            0 => 1 << random.below(32),
            1 => !(1 << random.below(32)),
            2 => random.packed("s32", Range::Mixed, 32),
            _ => random.word(),
        });
        ptx!(case, "redux.sync.{operation} %r1, %r0, %r7;");
        case.save("%r1");
        cases.push(case);
    }
}

fn membership(cases: &mut Vec<Case>) {
    let mut case = grouped("elect.sync");
    case.code("elect.sync %r1|%p1, %r7; elect.sync _|%p2, -1;");
    for register in ["%r1", "%p1", "%p2"] {
        case.save(register);
    }
    cases.push(case);

    let mut case = Case::new("activemask.b32", 4, 45);
    case.code("activemask.b32 %r1;");
    case.save("%r1");
    give_votes(&mut case);
    case.code("@%p0 exit; activemask.b32 %r1;");
    case.save("%r1");
    cases.push(case);

    // Since Volta, the lanes of a mask may meet in different copies of an instruction.
    let mut case = Case::new("shfl.sync.bfly.b32 from two branches", 4, 32);
    give_votes(&mut case);
    case.code(
        "@%p0 bra OTHER;
        shfl.sync.bfly.b32 %r1, %thread, 1, 31, -1;
        bra JOIN;
        OTHER:
        add.u32 %r2, %thread, 100;
        shfl.sync.bfly.b32 %r1, %r2, 2, 31, -1;
        JOIN:
        bar.warp.sync -1;",
    );
    case.save("%r1");
    cases.push(case);
}

fn barriers(cases: &mut Vec<Case>) {
    for (operation, kind, result) in
        [("popc", "u32", "%r1"), ("and", "pred", "%p1"), ("or", "pred", "%p1")]
    {
        for opcode in [
            format!("bar.red.{operation}.{kind}"),
            format!("bar.cta.red.{operation}.{kind}"),
            format!("barrier.red.{operation}.{kind}"),
            format!("barrier.cta.red.{operation}.aligned.{kind}"),
        ] {
            let mut case = Case::new(&opcode, 4, 128);
            give_votes(&mut case);
            // In the last form, each pair of warps has its own barrier.
            case.give("%r0", |thread| 2 + thread as u64 / 64 % 2);
            for operands in ["0, %p0", "1, !%p0", "%r0, 64, %p0"] {
                ptx!(case, "{opcode} {result}, {operands};");
                case.save(result);
            }
            cases.push(case);
        }
    }
    let mut case = Case::new("bar.red.popc.u32 in a short warp", 4, 45);
    give_votes(&mut case);
    case.code("bar.red.popc.u32 %r1, 0, %p0;");
    case.save("%r1");
    cases.push(case);

    let mut case = Case::new("bar.arrive", 1, 64);
    case.code(
        "and.b32 %r0, %thread, 31; mad.lo.u32 %r0, %r0, 4, %tile;
        setp.lt.u32 %p0, %thread, 32;
        @%p0 bra CONSUME;
        st.shared.b32 [%r0], %thread;
        bar.arrive 1, 64;
        ret;
        CONSUME:
        bar.sync 1, 64;
        ld.shared.b32 %r1, [%r0];",
    );
    case.save("%r1");
    cases.push(case);
}

/// The cases of `shfl`, `vote`, `match`, `redux`, `elect`, `activemask` and `bar`.
pub fn cases() -> Vec<Case> {
    let mut cases = Vec::from(["up", "down", "bfly", "idx"].map(shuffle));
    votes(&mut cases);
    matches(&mut cases);
    reductions(&mut cases);
    membership(&mut cases);
    barriers(&mut cases);
    cases
}
