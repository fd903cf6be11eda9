//! Every item of `warpsmith-arch`. What is `const` there is used in a constant here.
#![cfg_attr(not(test), no_std)]

#[cfg(test)]
mod at_run_time;

use warpsmith_arch::{
    Architecture, Code, ComputeCapability, CudaVersion, Feature, KernelLimits, Limiter, Limits,
    Occupancy, Part, Rule, Shape, Suffix, Target, Violation,
};

pub const HOPPER: ComputeCapability = ComputeCapability { major: 9, minor: 0 };
pub const GPU: &Limits = HOPPER.limits().unwrap();
pub const KERNEL: KernelLimits = {
    let mut kernel = KernelLimits::NONE;
    kernel.registers = 96_u32;
    kernel.static_shared = 1024_u32;
    kernel.barriers = 1_u32;
    kernel.max_threads = None::<u32>;
    kernel.required_block = None::<[u32; 3]>;
    kernel.required_cluster = None::<[u32; 3]>;
    kernel.max_cluster_blocks = Some(4_u32);
    kernel.needs_cluster = false;
    kernel.grid_counts_clusters = false;
    kernel
};
pub const TOO_LARGE: Violation = match KERNEL.check_block(GPU, &Shape::new(641, 1, 1)) {
    Err(violation) => violation,
    Ok(()) => panic!(),
};

const _: () = {
    assert!(ComputeCapability::new(8, 9).number() == 89 && HOPPER.is_valid());
    assert!(ComputeCapability::from_number(87).is_tegra() && HOPPER.alias().is_none());
    assert!(matches!(HOPPER.architecture(), Some(Architecture::Hopper)));
    assert!(HOPPER.supports(Feature::Clusters) && !Feature::Clusters.name().is_empty());
    assert!(Architecture::Volta.name().len() == 5 && Suffix::Family.as_str().len() == 1);
    let CudaVersion { major, minor } = CudaVersion::from_number(12080);
    assert!(major == CudaVersion::new(12, 8).major && minor == 8);

    let Target { capability, suffix } = Target::new(80, Suffix::Plain);
    let ampere = Target { capability, suffix };
    let codes = [Code::Machine(ampere), Code::Ptx(ampere)];
    assert!(
        codes[1].is_ptx() && !codes[0].runs_on(HOPPER) && codes[0].target().capability.major == 8
    );
    assert!(matches!(Code::best_for(&codes, HOPPER), Some(1_usize)));

    assert!(matches!(
        GPU,
        Limits {
            capability: ComputeCapability { major: 9, minor: 0 },
            architecture: Architecture::Hopper,
            cores_per_sm: Some(128_u32),
            warp_schedulers: 4_u32,
            threads_per_block: 1024_u32,
            block: [1024_u32, 1024, 64],
            grid: [2147483647_u32, 65535, 65535],
            threads_per_sm: 2048_u32,
            blocks_per_sm: 32_u32,
            registers_per_sm: 65536_u32,
            registers_per_block: 65536_u32,
            registers_per_thread: 255_u32,
            shared_per_sm: 233472_u32,
            shared_per_block: 49152_u32,
            shared_per_block_opt_in: 232448_u32,
            shared_reserved_per_block: 1024_u32,
            blocks_per_cluster: 8_u32,
            first_toolkit: Some(CudaVersion { major: 11, minor: 8 }),
            last_toolkit: None,
            ..
        }
    ));
    assert!(GPU.warps_per_sm() * Limits::WARP_SIZE == 2048);
    assert!(Limits::or_guess(HOPPER).threads_per_block == Limits::WIDEST.threads_per_block);

    assert!(KERNEL.largest_block(GPU) == 640 && KERNEL.largest_dynamic_shared(GPU) == 231424);
    assert!(matches!(KERNEL.suggested_block(GPU, 0), Some(640_u32)));
    let occupancy: Occupancy = KERNEL.occupancy(GPU, 128, 0);
    let Occupancy { blocks: 5_u32, warps: 20_u32, max_warps: 64_u32, limiter, .. } = occupancy
    else {
        panic!()
    };
    assert!(matches!(limiter, Limiter::Registers) && occupancy.fraction() == 0.3125);

    assert!(matches!(
        TOO_LARGE,
        Violation {
            part: Part::Block,
            rule: Rule::Registers,
            axis: None::<usize>,
            value: 641_i128,
            limit: 640_u32,
            ..
        }
    ));
    let (pair, grid) = (Shape::of([2, 1, 1]), Shape::new(4, 1, 1));
    assert!(KERNEL.check_block(GPU, &Shape::UNKNOWN).is_ok() && !grid.is_empty());
    assert!(KERNEL.check_shared(GPU, -1_i128).is_err());
    assert!(KERNEL.check_cluster(GPU, Some(&pair)).is_ok());
    assert!(KERNEL.check_grid(GPU, &grid, Some(&pair)).is_ok());
    assert!(KERNEL.check_cooperative(&grid, 3_u32).is_err());
    assert!(KERNEL.covering_grid(&grid, &pair, None).is_ok());
};
