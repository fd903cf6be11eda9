//! Allocations, copies, memsets and pointers.

use crate::support::*;
use CUmemorytype::*;
use CUpointer_attribute::*;

fn attribute(which: CUpointer_attribute, address: u64) -> Result<u64, CUresult> {
    let mut value = 0_u64;
    match call!(cuPointerGetAttribute((&raw mut value).cast(), which, address)) {
        SUCCESS => Ok(value),
        error => Err(error),
    }
}

#[test]
#[ignore = "needs a GPU"]
fn wrong_allocations_and_frees_are_refused() {
    let _gpu = Gpu::new();
    fails!(INVALID_VALUE, cuMemAlloc_v2(unused(), 0));
    fails!(INVALID_VALUE, cuMemAlloc_v2(null_mut(), 4));
    fails!(OUT_OF_MEMORY, cuMemAlloc_v2(unused(), 1 << 40));
    fails!(OUT_OF_MEMORY, cuMemAllocAsync(unused(), 1 << 40, LEGACY));
    fails!(INVALID_VALUE, cuMemAllocManaged(unused(), 4, 0));
    fails!(INVALID_VALUE, cuMemAllocPitch_v2(unused(), unused(), 100, 3, 3));
    assert_eq!(made!(cuMemAllocAsync(0, LEGACY)), 0);
    ok!(cuMemFree_v2(0));

    let (buffer, pinned) = (zeros(), made!(cuMemAllocHost_v2(4)));
    fails!(INVALID_VALUE, cuMemFree_v2(buffer + 4));
    fails!(INVALID_VALUE, cuMemFree_v2(pinned as u64));
    fails!(INVALID_VALUE, cuMemFreeHost(unused()));
    ok!(cuMemFreeHost(pinned));
    ok!(cuMemFree_v2(buffer));
}

#[test]
#[ignore = "needs a GPU"]
fn a_second_free_is_refused() {
    // On the emulator it is a finding too.
    alone(&[], || {
        let _gpu = Gpu::new();
        let buffer = zeros();
        ok!(cuMemFree_v2(buffer));
        fails!(INVALID_VALUE, cuMemFree_v2(buffer));
    });
}

#[test]
#[ignore = "needs a GPU"]
fn half_of_the_gpu_can_be_allocated_and_set() {
    let _gpu = Gpu::new();
    let free = || made!(cuMemGetInfo_v2(unused()));
    let (before, half) = (free(), free() / 2 / BYTES * BYTES);
    let buffer = made!(cuMemAlloc_v2(half));
    assert!(free() <= before - half);
    ok!(cuMemsetD8_v2(buffer, 1, half));
    assert_eq!(read(buffer + (half - BYTES) as u64), [0x0101_0101; LENGTH]);
    ok!(cuMemFree_v2(buffer));
    assert!(free() > before - half);
}

#[test]
#[ignore = "needs a GPU"]
fn copies_of_every_direction_arrive_and_stay_within_their_buffers() {
    let _gpu = Gpu::new();
    // The data spans several of the emulator's pages, and starts within one.
    let data: Vec<u32> = (0..50_000).collect();
    let (bytes, stream) = (4 * data.len(), stream());
    let [first, second] = [(); 2].map(|()| made!(cuMemAlloc_v2(bytes + 12)));
    let (pinned, managed) = (made!(cuMemAllocHost_v2(bytes)), made!(cuMemAllocManaged(bytes, 1)));
    let mut back = vec![0_u32; data.len()];
    ok!(cuMemcpyHtoDAsync_v2(first + 12, data.as_ptr().cast(), bytes, stream));
    ok!(cuMemcpyDtoDAsync_v2(second + 4, first + 12, bytes, stream));
    ok!(cuMemcpyDtoHAsync_v2(pinned, second + 4, bytes, stream));
    ok!(cuMemcpyAsync(managed, pinned as u64, bytes, stream));
    ok!(cuStreamSynchronize(stream));
    ok!(cuMemcpy(back.as_mut_ptr() as u64, managed, bytes));
    assert!(back == data);

    fails!(INVALID_VALUE, cuMemcpyHtoD_v2(first + 16, data.as_ptr().cast(), bytes));
    fails!(INVALID_VALUE, cuMemcpyHtoD_v2(first, null(), 4));
    fails!(INVALID_VALUE, cuMemcpyDtoD_v2(first, data.as_ptr() as u64, 4));
    ok!(cuMemcpyHtoD_v2(0, null(), 0));
}

#[test]
#[ignore = "needs a GPU"]
fn memsets_repeat_their_element_in_rows() {
    let _gpu = Gpu::new();
    let buffer = zeros();
    ok!(cuMemsetD32_v2(buffer, 0x0102_0304, 2));
    ok!(cuMemsetD16_v2(buffer + 8, 0x0506, 3));
    ok!(cuMemsetD2D32_v2(buffer + 16, 12, 9, 2, 2));
    assert_eq!(
        read(buffer)[..10],
        [0x0102_0304, 0x0102_0304, 0x0506_0506, 0x0506, 9, 9, 0, 9, 9, 0]
    );
    fails!(INVALID_VALUE, cuMemsetD32_v2(buffer + 2, 0, 1));
    fails!(INVALID_VALUE, cuMemsetD8_v2(buffer, 0, BYTES + 1));
    fails!(INVALID_VALUE, cuMemsetD2D8_v2(buffer, 8, 0, 16, 2));
}

/// A copy of these bytes from the host to the device, whose other fields are zero.
pub fn box_copy(to: u64, from: &[i32], [bytes, rows, slices]: [usize; 3]) -> CUDA_MEMCPY3D {
    let mut copy = std::mem::MaybeUninit::<CUDA_MEMCPY3D>::zeroed();
    let mut copy = unsafe {
        (&raw mut (*copy.as_mut_ptr()).srcMemoryType).write(CU_MEMORYTYPE_HOST);
        (&raw mut (*copy.as_mut_ptr()).dstMemoryType).write(CU_MEMORYTYPE_DEVICE);
        copy.assume_init()
    };
    (copy.srcHost, copy.dstDevice) = (from.as_ptr().cast(), to);
    (copy.WidthInBytes, copy.Height, copy.Depth) = (bytes, rows, slices);
    copy
}

#[test]
#[ignore = "needs a GPU"]
fn boxes_are_copied_by_their_origins_and_pitches() {
    let _gpu = Gpu::new();
    let (buffer, numbers): (_, Vec<i32>) = (zeros(), (0..64).collect());
    let mut copy = box_copy(buffer, &numbers, [8, 2, 2]);
    (copy.srcXInBytes, copy.srcY, copy.srcZ, copy.srcPitch, copy.srcHeight) = (4, 1, 1, 16, 4);
    (copy.dstPitch, copy.dstHeight) = (12, 2);
    ok!(cuMemcpy3D_v2(&raw const copy));
    assert_eq!(read(buffer)[..12], [21, 22, 0, 25, 26, 0, 37, 38, 0, 41, 42, 0]);
    copy.dstHeight = 1;
    fails!(INVALID_VALUE, cuMemcpy3D_v2(&raw const copy));

    let mut column = [0_i32; 3];
    let mut copy = CUDA_MEMCPY2D {
        srcXInBytes: 4,
        srcY: 1,
        srcMemoryType: CU_MEMORYTYPE_DEVICE,
        srcHost: null(),
        srcDevice: buffer,
        srcArray: null_mut(),
        srcPitch: 12,
        dstXInBytes: 0,
        dstY: 0,
        dstMemoryType: CU_MEMORYTYPE_HOST,
        dstHost: column.as_mut_ptr().cast(),
        dstDevice: 0,
        dstArray: null_mut(),
        dstPitch: 4,
        WidthInBytes: 4,
        Height: 3,
    };
    ok!(cuMemcpy2D_v2(&raw const copy));
    assert_eq!(column, [26, 38, 42]);
    copy.srcPitch = 4;
    fails!(INVALID_VALUE, cuMemcpy2D_v2(&raw const copy));

    let mut pitch = 0;
    made!(cuMemAllocPitch_v2(&raw mut pitch, 100, 3, 4));
    assert_eq!(pitch, 512);
}

#[test]
#[ignore = "needs a GPU"]
fn kernels_reach_pinned_registered_and_managed_memory() {
    let gpu = Gpu::new();
    let mut own = vec![0_i32; LENGTH];
    let start = own.as_mut_ptr().cast();
    fails!(HOST_MEMORY_NOT_REGISTERED, cuMemHostUnregister(start));
    ok!(cuMemHostRegister_v2(start, BYTES, CU_MEMHOSTREGISTER_DEVICEMAP));
    fails!(HOST_MEMORY_ALREADY_REGISTERED, cuMemHostRegister_v2(start.byte_add(8), 8, 0));
    let registered = made!(cuMemHostGetDevicePointer_v2(start, 0));
    let (pinned, managed) = (made!(cuMemAllocHost_v2(BYTES)), made!(cuMemAllocManaged(BYTES, 1)));

    unsafe { pinned.cast::<[i32; LENGTH]>().write([1; LENGTH]) };
    ok!(cuMemPrefetchAsync(managed, BYTES, 0, LEGACY));
    gpu.launch("add", LEGACY, &[managed, pinned as u64, 10]);
    gpu.launch("add", LEGACY, &[registered, managed, 100]);
    ok!(cuCtxSynchronize());
    assert_eq!(unsafe { (managed as *const [i32; LENGTH]).read() }, [11; LENGTH]);
    ok!(cuMemHostUnregister(start));
    assert_eq!(own, [111; LENGTH]);
    fails!(INVALID_VALUE, cuMemPrefetchAsync(zeros(), 4, 0, LEGACY));
}

#[test]
#[ignore = "needs a GPU"]
fn pointers_know_their_kind_and_range() {
    let gpu = Gpu::new();
    let (device, pinned) = (zeros(), made!(cuMemAllocHost_v2(BYTES)) as u64);
    let (managed, pooled) =
        (made!(cuMemAllocManaged(BYTES, 1)), made!(cuMemAllocAsync(BYTES, LEGACY)));
    for (start, kind, is_on_host, context) in [
        (device, CU_MEMORYTYPE_DEVICE, false, gpu.context),
        (pooled, CU_MEMORYTYPE_DEVICE, false, null_mut()),
        (pinned, CU_MEMORYTYPE_HOST, true, gpu.context),
        (managed, CU_MEMORYTYPE_DEVICE, true, gpu.context),
    ] {
        let of = |which| attribute(which, start + 8);
        assert_eq!(of(CU_POINTER_ATTRIBUTE_MEMORY_TYPE), Ok(kind as u64));
        assert_eq!(of(CU_POINTER_ATTRIBUTE_CONTEXT), Ok(context as u64));
        assert_eq!(of(CU_POINTER_ATTRIBUTE_DEVICE_POINTER), Ok(start + 8));
        assert_eq!(of(CU_POINTER_ATTRIBUTE_HOST_POINTER).is_ok(), is_on_host);
        assert_eq!(of(CU_POINTER_ATTRIBUTE_IS_MANAGED), Ok((start == managed).into()));
        assert_eq!(of(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR), Ok(start));
        assert_eq!(of(CU_POINTER_ATTRIBUTE_RANGE_SIZE), Ok(BYTES as u64));
    }
    let pageable = unused::<u64>() as u64;
    fails!(INVALID_VALUE, attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, pageable).unwrap_err());
    fails!(NOT_FOUND, cuMemGetAddressRange_v2(unused(), unused(), pageable));
    assert_eq!(made!(cuMemGetAddressRange_v2(unused(), device + 8)), device);
}

#[test]
#[ignore = "needs a GPU"]
fn a_pool_counts_what_is_in_use() {
    let _gpu = Gpu::new();
    let mut properties: CUmemPoolProps = unsafe { std::mem::zeroed() };
    properties.allocType = CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type_ = CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
    let pool = made!(cuMemPoolCreate(&raw const properties));
    let used = || {
        let (mut bytes, which) = (0_u64, CUmemPool_attribute::CU_MEMPOOL_ATTR_USED_MEM_CURRENT);
        ok!(cuCtxSynchronize());
        ok!(cuMemPoolGetAttribute(pool, which, (&raw mut bytes).cast()));
        bytes
    };
    let buffer = made!(cuMemAllocFromPoolAsync(1024, pool, LEGACY));
    assert_eq!(used(), 1024);
    ok!(cuMemFreeAsync(buffer, LEGACY));
    assert_eq!(used(), 0);
    ok!(cuMemPoolDestroy(pool));
    fails!(INVALID_VALUE, cuMemPoolDestroy(made!(cuDeviceGetDefaultMemPool(0))));
}
