//! Signs in the front end's messages that a kernel's code depends on which others were compiled.

use std::collections::HashMap;

/// Makes the front end say what it inlines, and at what cost. The PTX stays the same.
pub const REMARKS: &str = "--optimization-info=inline";
/// The inliner has a budget for each caller, about 80,000 in these units, and one for the file that
/// is 25 times that. Near either, it matters who else calls a function. These are half of each.
const MOST_FOR_A_CALLER: i64 = 40_000;
const MOST_FOR_A_FILE: i64 = 1_000_000;
/// It takes a multiple of this off the cost of a function's only call.
const BONUS: i64 = 5000;

/// Whether the inliner stayed well within its budgets in all these runs, taken as one.
pub fn inlined_freely<'a>(outputs: impl Iterator<Item = &'a str>) -> bool {
    // A function that several runs have is optimized once in the whole file.
    let mut costs: HashMap<&str, i64> = HashMap::new();
    for output in outputs {
        let Some(of_run) = costs_by_caller(output) else { return false };
        for (caller, cost) in of_run {
            costs.entry(caller).and_modify(|known| *known = cost.max(*known)).or_insert(cost);
        }
    }
    costs.values().all(|cost| *cost < MOST_FOR_A_CALLER)
        && costs.values().sum::<i64>() < MOST_FOR_A_FILE
}

/// `None` if a call was left for its size.
fn costs_by_caller(output: &str) -> Option<HashMap<&str, i64>> {
    let mut costs = HashMap::new();
    for remark in output.lines().filter(|line| line.starts_with("remark")) {
        if remark.contains(" too big ") {
            return None;
        }
        if let Some((call, rest)) = remark.split_once(" with cost=")
            && let Some(Ok(cost)) = rest.split(' ').next().map(str::parse::<i64>)
        {
            let caller = call.rsplit(' ').next().unwrap_or_default();
            *costs.entry(caller).or_default() += without_bonus(cost).max(0);
        }
    }
    Some(costs)
}

/// Even without one, a small function's cost may be a little below zero.
fn without_bonus(cost: i64) -> i64 {
    const LEAST: i64 = -1000;
    if cost < LEAST { (cost - LEAST).rem_euclid(BONUS) + LEAST } else { cost }
}

/// Whether a warning came from after the C++ was read. A run that skips its kernel would lose it.
pub fn has_warned(output: &str) -> bool {
    output.lines().any(|line| {
        (line.contains("warning") || line.contains("Warning"))
            && !line.contains("warning #")
            && ![" ", "nvcc", "ptxas", "Remark", "remark"]
                .iter()
                .any(|start| line.starts_with(start))
    })
}

#[test]
fn runs_that_share_a_function_count_its_inlining_once() {
    let remark = |caller: &str, cost: i64| {
        format!("remark: a.cu:1:2: f inlined into {caller} with cost={cost} (threshold=1125)\n")
    };
    let run = remark("helper", 30_000) + &remark("helper", -15_025).repeat(9);
    assert!(inlined_freely([&*run, &run].into_iter()));
    assert!(!inlined_freely([&*run.repeat(2)].into_iter()));
    let many: String = (0..40).map(|kernel| remark(&format!("k{kernel}"), 30_000)).collect();
    assert!(!inlined_freely([&*many].into_iter()));
}
