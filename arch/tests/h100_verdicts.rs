//! These tests replay against the rules the launches that an H100 with driver 580 accepted and
//! refused.

use warpsmith_arch::{Code, ComputeCapability, KernelLimits, Limits, Rule, Shape};

const HOPPER: ComputeCapability = ComputeCapability::new(9, 0);
const H100: &Limits = HOPPER.limits().unwrap();
const PLAIN: KernelLimits = KernelLimits::NONE;

fn kernel(describe: impl FnOnce(&mut KernelLimits)) -> KernelLimits {
    let mut kernel = PLAIN;
    describe(&mut kernel);
    kernel
}

fn block(kernel: &KernelLimits, sizes: [u32; 3]) -> Option<Rule> {
    kernel.check_block(H100, &Shape::of(sizes)).err().map(|broken| broken.rule)
}

fn grid(kernel: &KernelLimits, sizes: [u32; 3]) -> Option<Rule> {
    kernel.check_grid(H100, &Shape::of(sizes), None).err().map(|broken| broken.rule)
}

fn cluster(kernel: &KernelLimits, blocks: Option<u32>) -> Option<Rule> {
    let shape = blocks.map(|blocks| Shape::of([blocks, 1, 1]));
    kernel.check_cluster(H100, shape.as_ref()).err().map(|broken| broken.rule)
}

#[test]
fn blocks() {
    for accepted in [[1024, 1, 1], [1, 1024, 1], [1, 1, 64], [32, 32, 1]] {
        assert_eq!(block(&PLAIN, accepted), None);
    }
    assert_eq!(block(&PLAIN, [1025, 1, 1]), Some(Rule::ThreadsPerBlock));
    assert_eq!(block(&PLAIN, [32, 32, 2]), Some(Rule::ThreadsPerBlock));
    assert_eq!(block(&PLAIN, [1, 1, 65]), Some(Rule::AxisLimit));
    assert_eq!(block(&PLAIN, [0, 1, 1]), Some(Rule::TooSmall));
}

#[test]
fn products_do_not_overflow() {
    assert_eq!(block(&PLAIN, [65536, 65536, 1]), Some(Rule::ThreadsPerBlock));
    assert!(PLAIN.check_block(H100, &Shape::new(i128::MAX, i128::MAX, 2)).is_err());
    assert!(PLAIN.check_block(H100, &Shape::new(-2, -2, 1)).is_err());
}

#[test]
fn grids() {
    for accepted in [[(1 << 31) - 1, 1, 1], [1, 65535, 1], [1, 1, 65535]] {
        assert_eq!(grid(&PLAIN, accepted), None);
    }
    for refused in [[1 << 31, 1, 1], [1, 65536, 1], [1, 1, 65536]] {
        assert_eq!(grid(&PLAIN, refused), Some(Rule::AxisLimit));
    }
    assert_eq!(grid(&PLAIN, [0, 1, 1]), Some(Rule::TooSmall));
}

#[test]
fn launch_bounds_limit_only_the_product() {
    let bounded = kernel(|kernel| kernel.max_threads = Some(256));
    for accepted in [[256, 1, 1], [16, 16, 1], [1, 256, 1]] {
        assert_eq!(block(&bounded, accepted), None);
    }
    for refused in [[257, 1, 1], [16, 16, 2]] {
        assert_eq!(block(&bounded, refused), Some(Rule::LaunchBounds));
    }
}

#[test]
fn registers() {
    for (registers, largest) in [(72, 896), (96, 640), (128, 512), (168, 384)] {
        let hungry = kernel(|kernel| kernel.registers = registers);
        assert_eq!(block(&hungry, [largest, 1, 1]), None);
        assert_eq!(block(&hungry, [largest + 1, 1, 1]), Some(Rule::Registers));
    }
}

#[test]
fn a_violation_says_what_would_fit() {
    let hungry = kernel(|kernel| kernel.registers = 96);
    let violation = hungry.check_block(H100, &Shape::new(682, 1, 1)).unwrap_err();
    let sentence = violation.describe("attend", &hungry, Some(HOPPER.into())).to_string();
    assert!(sentence.starts_with(
        "block of 682 threads is over the 640 that attend allows (96 registers per thread) on sm_90"
    ));
}

#[test]
fn shared_memory() {
    for (static_shared, unasked, opted_in) in [(0, 49152, 232_448), (16384, 32768, 216_064)] {
        let kernel = kernel(|kernel| kernel.static_shared = static_shared);
        assert_eq!(H100.shared_per_block - static_shared, unasked);
        assert_eq!(kernel.check_shared(H100, opted_in), Ok(()));
        assert_eq!(kernel.check_shared(H100, opted_in + 1).unwrap_err().rule, Rule::SharedMemory);
    }
}

#[test]
fn clusters() {
    let pairs = kernel(|kernel| kernel.required_cluster = Some([2, 1, 1]));
    assert_eq!(grid(&pairs, [2, 1, 1]), None);
    assert_eq!(grid(&pairs, [3, 1, 1]), Some(Rule::WholeClusters));
    assert_eq!(cluster(&pairs, Some(2)), None);
    assert_eq!(cluster(&pairs, Some(4)), Some(Rule::RequiredShape));
    assert_eq!(cluster(&PLAIN, Some(7)), None);
    assert_eq!(cluster(&PLAIN, Some(9)), Some(Rule::ClusterSize));
    assert_eq!(
        cluster(&kernel(|kernel| kernel.needs_cluster = true), None),
        Some(Rule::ClusterMissing)
    );
    assert_eq!(
        cluster(&kernel(|kernel| kernel.max_cluster_blocks = Some(4)), Some(8)),
        Some(Rule::LaunchBounds)
    );
}

#[test]
fn a_fixed_block_size_makes_the_grid_count_clusters() {
    let fixed = kernel(|kernel| {
        kernel.required_block = Some([64, 1, 1]);
        kernel.required_cluster = Some([2, 1, 1]);
        kernel.grid_counts_clusters = true;
    });
    assert_eq!(
        [64, 1, 32].map(|x| block(&fixed, [x, 1, 1])),
        [None, None, Some(Rule::RequiredShape)]
    );
    assert_eq!(grid(&fixed, [3, 1, 1]), None);
    assert!(fixed.check_cooperative(&Shape::new(528, 1, 1), 1056).is_ok());
    assert!(fixed.check_cooperative(&Shape::new(529, 1, 1), 1056).is_err());
    let one = Shape::new(1, 1, 1);
    assert_eq!(fixed.covering_grid(&Shape::new(129, 1, 1), &one, None), Ok(Shape::new(2, 1, 1)));
}

#[test]
fn images() {
    let runs = |codes: &[&str]| {
        let codes: Vec<Code> = codes.iter().map(|code| code.parse().unwrap()).collect();
        Code::best_for(&codes, HOPPER).map(|index| codes[index].to_string())
    };
    assert_eq!(runs(&["sm_90", "compute_90"]).as_deref(), Some("sm_90"));
    assert_eq!(runs(&["sm_90a", "sm_100", "compute_100"]).as_deref(), Some("sm_90a"));
    assert_eq!(runs(&["sm_80", "compute_80"]).as_deref(), Some("compute_80"));
    assert_eq!(runs(&["sm_80"]), None);
    assert_eq!(runs(&["sm_100", "compute_100"]), None);
}
