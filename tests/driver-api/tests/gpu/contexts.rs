//! Starting the driver, devices and contexts.

use crate::support::*;
use CUdevice_attribute::*;
use std::ffi::{CStr, c_char, c_void};
use warpsmith::arch::ComputeCapability;

#[test]
#[ignore = "needs a GPU"]
fn calls_need_the_driver_started_and_a_context() {
    alone(&[], || {
        assert!(made!(cuDriverGetVersion()) >= 12000);
        fails!(NOT_INITIALIZED, cuDeviceGetCount(unused()));
        fails!(INVALID_VALUE, cuInit(1));
        ok!(cuInit(0));
        assert_eq!(made!(cuCtxGetCurrent()), null_mut());
        fails!(INVALID_CONTEXT, cuMemAlloc_v2(unused(), 4));
        fails!(INVALID_CONTEXT, cuStreamSynchronize(LEGACY));
        fails!(INVALID_CONTEXT, cuCtxPopCurrent_v2(unused()));
        fails!(INVALID_CONTEXT, cuDevicePrimaryCtxRelease_v2(0));
        fails!(INVALID_DEVICE, cuDeviceGet(unused(), 99));
        fails!(INVALID_VALUE, cuDeviceGet(null_mut(), 0));
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_hidden_gpu_is_no_device() {
    alone(&[("CUDA_VISIBLE_DEVICES", "")], || {
        fails!(NO_DEVICE, cuInit(0));
        fails!(NOT_INITIALIZED, cuDeviceGetCount(unused()));
    });
}

#[test]
#[ignore = "needs a GPU"]
fn attributes_are_the_limits_of_the_capability() {
    let _gpu = Gpu::new();
    let get = |attribute| made!(cuDeviceGetAttribute(attribute, 0)).unsigned_abs();
    let major = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    let capability =
        ComputeCapability::new(major, get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    let limits = capability.limits().unwrap();
    for (attribute, expected) in [
        (CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, limits.threads_per_block),
        (CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, limits.block[2]),
        (CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, limits.grid[0]),
        (CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, limits.shared_per_block),
        (CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, limits.shared_per_block_opt_in),
        (CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, limits.shared_per_sm),
        (CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, limits.shared_reserved_per_block),
        (CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, limits.threads_per_sm),
        (CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, limits.blocks_per_sm),
        (CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, limits.registers_per_sm),
        (CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, (limits.blocks_per_cluster > 0).into()),
        (CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32),
        (CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY, 65536),
        (CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 1),
        (CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 1),
    ] {
        assert_eq!(get(attribute), expected, "{attribute:?}");
    }
    fails!(INVALID_DEVICE, cuDeviceGetAttribute(unused(), CU_DEVICE_ATTRIBUTE_WARP_SIZE, 99));
}

#[test]
#[ignore = "needs a GPU"]
fn errors_have_names_and_texts() {
    type Describe = unsafe extern "C" fn(u32, *mut *const c_char) -> CUresult;
    let describe = |function, status| {
        let mut text = null();
        let is_known = unsafe { by_name::<Describe>(function)(status, &raw mut text) } == SUCCESS;
        is_known.then(|| unsafe { CStr::from_ptr(text) })
    };
    assert_eq!(describe("cuGetErrorName", 700), Some(c"CUDA_ERROR_ILLEGAL_ADDRESS"));
    assert_eq!(describe("cuGetErrorName", 214), Some(c"CUDA_ERROR_ECC_UNCORRECTABLE"));
    assert_eq!(describe("cuGetErrorString", 2), Some(c"out of memory"));
    assert_eq!(describe("cuGetErrorString", 12345), None);
}

#[test]
#[ignore = "needs a GPU"]
fn a_lookup_finds_the_version_that_a_release_declares() {
    let _gpu = Gpu::new();
    let find = |name: &CStr, release, flags| {
        let mut address = null_mut();
        ok!(cuGetProcAddress_v2(name.as_ptr(), &raw mut address, release, flags, unused()));
        address
    };
    for (name, release, flags, expected) in [
        (c"cuMemAlloc", 12000, 0, "cuMemAlloc_v2"),
        (c"cuCtxCreate", 11030, 0, "cuCtxCreate_v2"),
        (c"cuCtxCreate", 12000, 0, "cuCtxCreate_v3"),
        (c"cuMemcpyHtoD", 12000, 2, "cuMemcpyHtoD_v2_ptds"),
        (c"cuLaunchKernel", 12000, 2, "cuLaunchKernel_ptsz"),
    ] {
        assert_eq!(find(name, release, flags), by_name::<*mut c_void>(expected), "{expected}");
    }
    assert_eq!([find(c"cuNothing", 12000, 0), find(c"cuMemAlloc_v2", 12000, 0)], [null_mut(); 2]);
    fails!(INVALID_VALUE, cuGetProcAddress_v2(c"cuInit".as_ptr(), unused(), 99000, 0, unused()));
}

#[test]
#[ignore = "needs a GPU"]
fn contexts_form_a_stack_and_own_their_functions() {
    let gpu = Gpu::new();
    let (stream, buffer) = (stream(), zeros());
    let created = made!(cuCtxCreate_v2(0, 0));
    assert_eq!(made!(cuCtxGetCurrent()), created);
    fails!(INVALID_HANDLE, gpu.try_launch("nothing", 1, LEGACY, &[]));
    fails!(INVALID_HANDLE, cuEventRecord(made!(cuEventCreate(0)), stream));
    gpu.launch("fill", stream, &[buffer, 3]);
    ok!(cuCtxPushCurrent_v2(gpu.context));
    assert_eq!(read(buffer), [3; LENGTH]);
    assert_eq!(made!(cuCtxPopCurrent_v2()), gpu.context);
    ok!(cuCtxDestroy_v2(created));
    assert_eq!(made!(cuCtxGetCurrent()), gpu.context);
    fails!(INVALID_CONTEXT, cuCtxDestroy_v2(gpu.context));
    fails!(INVALID_VALUE, cuCtxCreate_v2(unused(), 0x1000, 0));
}

#[test]
#[ignore = "needs a GPU"]
fn the_primary_context_ends_with_its_last_user_and_keeps_its_handle() {
    alone(&[], || {
        let gpu = Gpu::new();
        let id = || {
            let mut id = 0;
            ok!(cuCtxGetId(null_mut(), &raw mut id));
            id
        };
        let (first_id, before) = (id(), made!(cuMemGetInfo_v2(unused())));
        made!(cuMemAlloc_v2(1 << 30));
        ok!(cuDevicePrimaryCtxRelease_v2(0));
        fails!(CONTEXT_IS_DESTROYED, cuMemAlloc_v2(unused(), 4));
        assert_eq!(made!(cuDevicePrimaryCtxRetain(0)), gpu.context);
        assert_ne!(id(), first_id);
        assert!(made!(cuMemGetInfo_v2(unused())) > before - (1 << 29));
    });
}

#[test]
#[ignore = "needs a GPU"]
fn limits_keep_what_is_set() {
    let _gpu = Gpu::new();
    let created = made!(cuCtxCreate_v2(0, 0));
    assert_eq!(made!(cuCtxGetLimit(CUlimit::CU_LIMIT_STACK_SIZE)), 1024);
    ok!(cuCtxSetLimit(CUlimit::CU_LIMIT_STACK_SIZE, 2048));
    assert_eq!(made!(cuCtxGetLimit(CUlimit::CU_LIMIT_STACK_SIZE)), 2048);
    ok!(cuCtxDestroy_v2(created));
}
