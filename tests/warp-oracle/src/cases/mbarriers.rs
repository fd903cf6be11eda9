//! The counts and phases of an mbarrier. The bits of its state are opaque, and are never saved.

use crate::case::{Case, ptx};

/// Each script is a list of steps on a barrier of three arrivals. A step is an opcode after
/// `mbarrier.`, and its count if it has one.
const SCRIPTS: [(&str, &[&str]); 10] = [
    ("arrive", &["arrive"; 7]),
    ("arrive with counts", &["arrive 2", "arrive 1", "arrive 3", "arrive.release.cta 3"]),
    ("arrive.relaxed", &["arrive.relaxed.cta"; 4]),
    (
        "arrive.noComplete",
        &["arrive.noComplete 1", "arrive.noComplete 1", "arrive", "arrive.noComplete 2"],
    ),
    (
        "arrive_drop",
        &["arrive_drop", "arrive", "arrive", "arrive", "arrive_drop", "arrive", "arrive"],
    ),
    ("arrive_drop.noComplete", &["arrive_drop.noComplete 2", "arrive", "arrive", "arrive"]),
    ("expect_tx", &["expect_tx 48", "arrive 3", "complete_tx 32", "complete_tx 16", "arrive 3"]),
    ("complete_tx first", &["arrive", "complete_tx 16", "expect_tx 16", "arrive 2"]),
    (
        "arrive.expect_tx",
        &["arrive 2", "arrive.expect_tx 64", "complete_tx 64", "arrive.expect_tx 0"],
    ),
    (
        "arrive_drop.expect_tx",
        &["arrive_drop.expect_tx 16", "arrive 2", "complete_tx 16", "arrive 2"],
    ),
];

/// Runs a script in one thread, and tests the barrier in every way after each step.
fn script(name: &str, steps: &[&str], space: &str) -> Case {
    let mut case = Case::new(format!("mbarrier{space}: {name}"), 1, 1);
    case.code("cvta.shared.u64 %d0, barrier;");
    let address = if space.is_empty() { "[%d0]" } else { "[%barrier]" };
    // The barrier has had another life, of which nothing may remain.
    ptx!(
        case,
        "mbarrier.init{space}.b64 {address}, 1;
        mbarrier.arrive{space}.b64 _, {address};
        mbarrier.inval{space}.b64 {address};
        mbarrier.init{space}.b64 {address}, 3;"
    );
    for step in steps {
        let (opcode, count) = match step.split_once(' ') {
            Some((opcode, count)) => (opcode, format!(", {count}")),
            None => (*step, String::new()),
        };
        if opcode.starts_with("arrive") {
            ptx!(case, "mbarrier.{opcode}{space}.b64 %d1, {address}{count};");
            ptx!(case, "mbarrier.test_wait{space}.b64 %p0, {address}, %d1;");
            ptx!(case, "mbarrier.try_wait{space}.b64 %p1, {address}, %d1, 100;");
            case.save("%p0");
            case.save("%p1");
        } else {
            ptx!(case, "mbarrier.{opcode}.relaxed.cta{space}.b64 {address}{count};");
        }
        if opcode.ends_with("noComplete") {
            case.code("mbarrier.pending_count.b64 %r0, %d1;");
            case.save("%r0");
        }
        ptx!(case, "mbarrier.test_wait.parity{space}.b64 %p0, {address}, 0;");
        ptx!(case, "mbarrier.try_wait.parity{space}.b64 %p1, {address}, 1, 100;");
        case.save("%p0");
        case.save("%p1");
    }
    case
}

/// The threads of a block pass values around a ring, with the barrier in place of `bar.sync`.
fn ring() -> Case {
    let mut case = Case::new("mbarrier as a block's barrier", 2, 80);
    let mut random = case.random();
    case.init_barrier(80);
    case.give("%r0", |_| random.word());
    case.give("%r2", |thread| (thread as u64 + 37) % 80 * 4);
    case.code("mad.lo.u32 %r1, %thread, 4, %tile; add.u32 %r2, %r2, %tile;");
    for access in ["st.shared.b32 [%r1], %r0;", "ld.shared.b32 %r0, [%r2];"].repeat(3) {
        let label = case.label();
        ptx!(
            case,
            "{access}
            mbarrier.arrive.shared.b64 %d0, [%barrier];
            {label}:
            mbarrier.test_wait.shared.b64 %p0, [%barrier], %d0;
            @!%p0 bra {label};"
        );
    }
    case.save("%r0");
    case
}

/// The cases of `mbarrier` within one block.
pub fn cases() -> Vec<Case> {
    let mut cases = vec![ring()];
    for (name, steps) in SCRIPTS {
        for space in [".shared", ".shared::cta", ""] {
            cases.push(script(name, steps, space));
        }
    }
    cases
}
