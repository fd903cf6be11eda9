use crate::{GPU, HOPPER, KERNEL, TOO_LARGE};
use std::fmt::{Debug, Display};
use std::hash::Hash;
use warpsmith_arch::{
    parse_target_list, Architecture, Code, ComputeCapability, CudaVersion, Dialect, Feature,
    ItemError, KernelLimits, Limiter, Limits, Occupancy, ParseError, Part, Product, Rule,
    Selection, Shape, Suffix, Target, TargetItem, Violation,
};

const _: () = {
    const fn value<T: Copy + Debug + Eq + Send + Sync>() {}
    const fn key<T: Copy + Debug + Hash + Eq>() {}
    const fn ordered<T: Copy + Debug + Hash + Ord>() {}
    const fn error<T: std::error::Error + Copy + Eq>() {}
    value::<(Limits, Occupancy, Product, Shape, Dialect, Selection, TargetItem, Violation)>();
    key::<(Feature, KernelLimits, Limiter, Part, Rule)>();
    ordered::<(Architecture, ComputeCapability, Suffix, Target, Code, CudaVersion)>();
    error::<ParseError>();
    error::<ItemError<'static>>();
};

#[test]
fn values_print_and_parse() {
    let target: Target = "sm_90a".parse().unwrap();
    let code: Code = "compute_100f".parse().unwrap();
    let version = CudaVersion::new(12, 8);
    let values: [&dyn Display; 7] =
        [&HOPPER, &target, &code, &version, &Architecture::Volta, &Feature::Fp8, &Limiter::Warps];
    let printed = values.map(ToString::to_string);
    assert_eq!(printed, ["9.0", "90a", "compute_100f", "12.8", "Volta", "fp8", "warps"]);
    assert_eq!((target.suffix, code.target().suffix), (Suffix::Specific, Suffix::Family));
    assert_eq!(Target::from(HOPPER), Target::new(90, Suffix::Plain));
    assert_eq!("sm_90".parse(), Ok(HOPPER));
    let errors = ["x", "8", "75a"].map(|text| text.parse::<Target>().unwrap_err());
    assert_eq!(errors, [ParseError::Malformed, ParseError::MajorOnly, ParseError::SuffixTooOld]);
    let explained = TOO_LARGE.describe("k", &KERNEL, Some(target)).to_string();
    assert!(explained.contains("641") && explained.contains("640"));
}

#[test]
fn tables_are_listed_and_searched() {
    assert!(ComputeCapability::all().rev().any(|known| known == HOPPER));
    assert_eq!(Architecture::from_name("hopper"), Some(Architecture::Hopper));
    assert!(Architecture::Hopper.capabilities().eq([HOPPER]));
    assert!(Product::all().count() > 100);
    let Product { name, capability, multiprocessors, .. } = Product::find("c2075").next().unwrap();
    assert_eq!((name, capability.number(), multiprocessors), ("Tesla C2075", 20, Some(14)));
    assert_eq!(CudaVersion::new(13, 0).driver_branch(), Some(580));
    assert_eq!(CudaVersion::of_driver_branch(580), Some(CudaVersion::new(13, 0)));
    assert_eq!(KernelLimits::default().largest_block(GPU), 1024);
}

#[test]
fn target_lists_are_read() {
    let list = "8.9+PTX;Ampere;Ampere+Tegra;native;portable;all;all-major";
    let items: Vec<TargetItem> =
        parse_target_list(list, Dialect::Standard).map(Result::unwrap).collect();
    let expected = [
        Selection::Target(Target::new(89, Suffix::Plain)),
        Selection::Architecture(Architecture::Ampere),
        Selection::Tegra(Architecture::Ampere),
        Selection::Native,
        Selection::Portable,
        Selection::All,
        Selection::AllMajor,
    ];
    assert!(items.iter().map(|item| item.selection).eq(expected));
    assert_eq!((items[0].machine_code, items[0].ptx), (true, Some(true)));
    let bad = parse_target_list("compute_80-real", Dialect::CMake).next().unwrap().unwrap_err();
    assert_eq!((bad.item, bad.cause), ("compute_80-real", ParseError::Contradictory));
}

#[test]
fn every_variant_is_there() {
    use Architecture::*;
    use Feature::*;
    use Rule::*;
    let architectures = [
        Tesla, Fermi, Kepler, Maxwell, Pascal, Volta, Turing, Ampere, Ada, Hopper, Blackwell, Rubin,
    ];
    assert!(architectures.is_sorted());
    assert!(architectures.iter().all(|known| Architecture::ALL.contains(known)));
    for feature in [
        DoublePrecision,
        WarpShuffle,
        UnifiedMemory,
        DynamicParallelism,
        Half,
        CooperativeLaunch,
        DoubleAtomicAdd,
        TensorCores,
        IndependentThreadScheduling,
        Bf16,
        Tf32,
        AsyncCopy,
        Fp8,
        Clusters,
        TensorMemoryAccelerator,
        DependentLaunch,
        Wgmma,
        Fp4,
    ] {
        assert!(Feature::ALL.contains(&feature));
        assert_eq!(HOPPER.supports(feature), feature != Fp4);
    }
    let rules = [
        TooSmall,
        AxisLimit,
        ThreadsPerBlock,
        LaunchBounds,
        RequiredShape,
        SharedMemory,
        NoClusters,
        ClusterSize,
        ClusterMissing,
        WholeClusters,
        Residency,
    ];
    assert!(!rules.contains(&TOO_LARGE.rule));
    assert!(
        ![Part::Grid, Part::TotalThreads, Part::Shared, Part::Cluster].contains(&TOO_LARGE.part)
    );
    let limiters = [Limiter::Warps, Limiter::Blocks, Limiter::SharedMemory, Limiter::Barriers];
    assert!(!limiters.contains(&KERNEL.occupancy(GPU, 128, 0).limiter));
}
