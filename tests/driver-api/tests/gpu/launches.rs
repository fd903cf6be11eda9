//! The forms of a launch, the errors of those that are refused, occupancy and tensor maps.

use crate::support::*;
use CUfunction_attribute::*;
use std::ffi::c_void;
use std::ptr::without_provenance_mut;

/// Calls `with` on the configuration of a launch that has one axis.
fn configured(
    [grid, block, shared]: [u32; 3],
    cluster: Option<u32>,
    is_cooperative: bool,
    with: impl FnOnce(&CUlaunchConfig) -> CUresult,
) -> CUresult {
    let mut attributes: [CUlaunchAttribute; 2] = unsafe { std::mem::zeroed() };
    attributes[0].id = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    attributes[0].value.cooperative = is_cooperative.into();
    attributes[1].id = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    let value = &mut attributes[1].value;
    (value.clusterDim.x, value.clusterDim.y, value.clusterDim.z) = (cluster.unwrap_or(1), 1, 1);
    with(&CUlaunchConfig {
        gridDimX: grid,
        gridDimY: 1,
        gridDimZ: 1,
        blockDimX: block,
        blockDimY: 1,
        blockDimZ: 1,
        sharedMemBytes: shared,
        hStream: LEGACY,
        attrs: attributes.as_mut_ptr(),
        numAttrs: 1 + u32::from(cluster.is_some()),
    })
}

fn launch(function: CUfunction, sizes: [u32; 3], cluster: Option<u32>, together: bool) -> CUresult {
    configured(sizes, cluster, together, |config| {
        call!(cuLaunchKernelEx(config, function, null_mut(), null_mut()))
    })
}

#[test]
#[ignore = "needs a GPU"]
fn arguments_come_apart_or_in_one_buffer() {
    let gpu = Gpu::new();
    let (fill, mut words) = (gpu.function("fill"), [zeros(), 6]);
    let buffer = words.as_mut_ptr().cast();
    let launch = |apart: *mut *mut c_void, mut bytes: usize| {
        let key = without_provenance_mut;
        let mut extra = [key(1), buffer, key(2), (&raw mut bytes).cast(), key(0)];
        call!(cuLaunchKernel(fill, 1, 1, 1, 32, 1, 1, 0, LEGACY, apart, extra.as_mut_ptr()))
    };
    assert_eq!(launch(null_mut(), 12), SUCCESS);
    fails!(LAUNCH_OUT_OF_RESOURCES, { launch(null_mut(), 16) });
    fails!(INVALID_VALUE, { launch(null_mut(), 0) });
    fails!(INVALID_VALUE, { launch(pointers_to(&words).as_mut_ptr(), 12) });
    fails!(
        INVALID_VALUE,
        cuLaunchKernel(fill, 1, 1, 1, 1, 1, 1, 0, LEGACY, null_mut(), null_mut())
    );
    assert_eq!(read(words[0]), [6; LENGTH]);
}

#[test]
#[ignore = "needs a GPU"]
fn each_limit_has_its_error() {
    let gpu = Gpu::new();
    let (nothing, bounded) = (gpu.function("nothing"), gpu.function("bounded"));
    for sizes in [[0, 1, 0], [1 << 31, 1, 0], [1, 0, 0], [1, 1025, 0], [1, 1, 49153]] {
        fails!(INVALID_VALUE, { launch(nothing, sizes, None, false) });
    }
    fails!(INVALID_VALUE, { launch(bounded, [1, 129, 0], None, false) });
    fails!(INVALID_HANDLE, { launch(null_mut(), [1, 1, 0], None, false) });
    ok!(cuFuncSetAttribute(nothing, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 49153));
    assert_eq!(launch(nothing, [1, 1024, 49153], None, false), SUCCESS);

    let mut threads = 0;
    let blocks = made!(cuOccupancyMaxPotentialBlockSize(&raw mut threads, nothing, None, 0, 0));
    let (blocks, threads) = (blocks.unsigned_abs(), threads.unsigned_abs());
    ok!(cuLaunchCooperativeKernel(nothing, blocks, 1, 1, threads, 1, 1, 0, LEGACY, null_mut()));
    fails!(COOPERATIVE_LAUNCH_TOO_LARGE, { launch(nothing, [blocks + 1, threads, 0], None, true) });
    ok!(cuCtxSynchronize());
}

#[test]
#[ignore = "needs a GPU of capability 9.0 or later"]
fn hopper_clusters_divide_the_grid_and_are_portable_unless_allowed() {
    let gpu = Gpu::new();
    let nothing = gpu.function("nothing");
    let with = |grid, cluster| launch(nothing, [grid, 32, 0], Some(cluster), false);
    assert_eq!(with(16, 8), SUCCESS);
    for (grid, cluster) in [(3, 2), (4, 0), (9, 9)] {
        fails!(INVALID_CLUSTER_SIZE, { with(grid, cluster) });
    }
    ok!(cuFuncSetAttribute(nothing, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
    assert_eq!(with(9, 9), SUCCESS);
    fails!(INVALID_CLUSTER_SIZE, { with(17, 17) });
    ok!(cuCtxSynchronize());
}

#[test]
#[ignore = "needs a GPU of capability 9.0 or later"]
fn hopper_occupancy() {
    extern "C" fn per_thread(threads: i32) -> usize {
        threads as usize * 256
    }
    let gpu = Gpu::new();
    let nothing = gpu.function("nothing");
    let count = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
    let multiprocessors = made!(cuDeviceGetAttribute(count, 0));
    let blocks = |threads, shared| {
        made!(cuOccupancyMaxActiveBlocksPerMultiprocessor(nothing, threads, shared))
    };
    assert_eq!(
        [blocks(256, 0), blocks(32, 40_000), blocks(32, 60_000), blocks(2000, 0)],
        [8, 5, 0, 0]
    );
    assert_eq!(made!(cuOccupancyAvailableDynamicSMemPerBlock(nothing, 5, 128)), 46592);

    let suggest = |shared_for, limit| {
        let mut threads = 0;
        let grid = made!(cuOccupancyMaxPotentialBlockSize(
            &raw mut threads,
            nothing,
            shared_for,
            0,
            limit
        ));
        (grid / multiprocessors, threads)
    };
    assert_eq!(suggest(None, 100), (32, 64));
    assert_eq!(suggest(Some(per_thread), 0), (9, 96));

    let (mut clusters, mut largest) = (0, 0);
    configured([2, 32, 0], Some(2), false, |config| {
        ok!(cuOccupancyMaxActiveClusters(&raw mut clusters, nothing, config));
        call!(cuOccupancyMaxPotentialClusterSize(&raw mut largest, nothing, config))
    });
    assert_eq!((clusters, largest), (4 * multiprocessors, 8));
}

#[test]
#[ignore = "needs a GPU of capability 9.0 or later"]
fn hopper_tensor_maps_are_checked() {
    let _gpu = Gpu::new();
    #[repr(align(128))]
    struct Map([u8; 128]);
    let (mut map, buffer) = (Map([0; 128]), zeros());
    let map = map.0.as_mut_ptr().cast::<CUtensorMap>();
    let encode = |rank, address: u64| {
        call!(cuTensorMapEncodeTiled(
            map,
            CUtensorMapDataType::CU_TENSOR_MAP_DATA_TYPE_INT32,
            rank,
            address as *mut c_void,
            [8, 4].as_ptr(),
            [32].as_ptr(),
            [4, 2].as_ptr(),
            [1, 1].as_ptr(),
            CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
            CUtensorMapSwizzle::CU_TENSOR_MAP_SWIZZLE_NONE,
            CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_NONE,
            CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE
        ))
    };
    fails!(INVALID_VALUE, { encode(0, buffer) });
    fails!(INVALID_VALUE, { encode(2, buffer + 4) });
    assert_eq!(encode(2, buffer), SUCCESS);
    ok!(cuTensorMapReplaceAddress(map, zeros() as *mut c_void));
}

#[test]
#[ignore = "needs a GPU"]
fn printf_reaches_the_standard_output() {
    let said = alone(&[], || {
        assert_eq!(Gpu::new().try_launch("say", 1, LEGACY, &[17]), SUCCESS);
        ok!(cuCtxSynchronize());
    });
    assert!(said.is_none_or(|said| said.contains("the kernel says 17\n")));
}
