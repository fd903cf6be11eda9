//! Streams, events and host functions. On the emulator these also show that work which is ordered
//! in any of the driver's ways causes no finding.

use crate::support::*;
use std::ffi::c_void;
use std::sync::atomic::{AtomicI32, Ordering};

#[test]
#[ignore = "needs a GPU"]
fn wrong_streams_and_events_are_refused() {
    let _gpu = Gpu::new();
    fails!(INVALID_VALUE, cuStreamCreate(unused(), 4));
    fails!(INVALID_HANDLE, cuStreamDestroy_v2(LEGACY));
    fails!(INVALID_HANDLE, cuStreamDestroy_v2(PER_THREAD));
    fails!(INVALID_VALUE, cuEventCreate(unused(), 64));
    fails!(INVALID_HANDLE, cuEventQuery(null_mut()));
    fails!(INVALID_VALUE, cuLaunchHostFunc(LEGACY, None, null_mut()));

    let (mut most, mut priority) = (0, 0);
    ok!(cuCtxGetStreamPriorityRange(null_mut(), &raw mut most));
    ok!(cuStreamGetPriority(made!(cuStreamCreateWithPriority(0, -99)), &raw mut priority));
    assert_eq!(priority, most);
}

#[test]
#[ignore = "needs a GPU"]
fn only_recorded_and_timed_events_have_a_time() {
    let _gpu = Gpu::new();
    let (fresh, untimed) = (made!(cuEventCreate(0)), made!(cuEventCreate(2)));
    ok!(cuEventQuery(fresh));
    ok!(cuStreamWaitEvent(LEGACY, fresh, 0));
    ok!(cuEventRecord(untimed, LEGACY));
    let (start, end) = (recorded(LEGACY), recorded(LEGACY));
    ok!(cuEventSynchronize(end));
    assert!(made!(cuEventElapsedTime(start, end)) >= 0.0);
    fails!(INVALID_HANDLE, cuEventElapsedTime(unused(), start, fresh));
    fails!(INVALID_HANDLE, cuEventElapsedTime(unused(), start, untimed));
}

#[test]
#[ignore = "needs a GPU"]
fn each_way_of_ordering_two_streams_holds() {
    let gpu = Gpu::new();
    let spare = zeros();
    type Order<'a> = &'a dyn Fn(CUstream, CUstream);
    let implicitly: Order = &|_, _| {};
    let ways: [(CUstream, CUstream, Order); 11] = [
        (LEGACY, blocking_stream(), implicitly),
        (blocking_stream(), LEGACY, implicitly),
        (PER_THREAD, LEGACY, implicitly),
        (blocking_stream(), blocking_stream(), &|_, _| gpu.launch("nothing", LEGACY, &[])),
        (stream(), stream(), &|first, second| follow(second, first)),
        (stream(), stream(), &|first, _| ok!(cuStreamSynchronize(first))),
        (stream(), stream(), &|first, _| while call!(cuStreamQuery(first)) != SUCCESS {}),
        (stream(), stream(), &|first, _| ok!(cuEventSynchronize(recorded(first)))),
        (stream(), stream(), &|_, _| ok!(cuCtxSynchronize())),
        (stream(), stream(), &|first, _| {
            assert_eq!(gpu.elsewhere(|| call!(cuStreamSynchronize(first))), SUCCESS);
        }),
        // A copy to pageable memory returns only when it is done.
        (stream(), stream(), &|first, _| {
            ok!(cuMemcpyDtoHAsync_v2(unused::<u32>().cast(), spare, 4, first));
        }),
    ];
    for (first, second, order) in ways {
        let buffer = made!(cuMemAllocAsync(BYTES, first));
        gpu.launch("fill", first, &[buffer, 1]);
        order(first, second);
        gpu.launch("add", second, &[buffer, buffer, 10]);
        assert_eq!(read(buffer), [11; LENGTH]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn unordered_streams_may_share_memory_in_ways_that_do_not_race() {
    let gpu = Gpu::new();
    let [total, same, halves, cleared] = [(); 4].map(|()| zeros());
    let sums = [zeros(), zeros()];
    for (index, stream) in [stream(), stream()].into_iter().enumerate() {
        gpu.launch("count", stream, &[total]);
        gpu.launch("fill", stream, &[same, 7]);
        ok!(cuMemsetD32Async(cleared, 0x0102, LENGTH, stream));
        let half = halves + (index * BYTES / 2) as u64;
        assert_eq!(gpu.try_launch("fill", LENGTH / 2, stream, &[half, index as u64 + 1]), SUCCESS);
    }
    assert_eq!(read(total)[0], 2 * LENGTH as i32);
    assert_eq!([read(same), read(cleared)], [[7; LENGTH], [0x0102; LENGTH]]);
    assert_eq!(read(halves)[LENGTH / 2 - 1..][..2], [1, 2]);

    for sum in sums {
        gpu.launch("add", stream(), &[sum, same, 1]);
    }
    assert_eq!(sums.map(read), [[8; LENGTH]; 2]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_may_wait_for_another_streams_flag() {
    let gpu = Gpu::new();
    let (data, flag) = (zeros(), zeros());
    for kernel in ["publish", "await_and_double"] {
        assert_eq!(gpu.try_launch(kernel, 1, stream(), &[data, flag]), SUCCESS);
    }
    assert_eq!(read(data)[0], 84);
}

#[test]
#[ignore = "needs a GPU"]
fn the_host_may_wait_for_a_kernels_flag_or_for_a_host_function() {
    unsafe extern "C" fn raise(flag: *mut c_void) {
        unsafe { AtomicI32::from_ptr(flag.cast()) }.store(1, Ordering::Release);
    }
    let gpu = Gpu::new();
    for is_raised_by_kernel in [true, false] {
        let (first, data, pinned) = (stream(), zeros(), made!(cuMemAllocHost_v2(4)));
        let flag = unsafe { AtomicI32::from_ptr(pinned.cast()) };
        flag.store(0, Ordering::Release);
        if is_raised_by_kernel {
            assert_eq!(gpu.try_launch("publish", 1, first, &[data, pinned as u64]), SUCCESS);
        } else {
            gpu.launch("fill", first, &[data, 42]);
            ok!(cuLaunchHostFunc(first, Some(raise), pinned));
        }
        while flag.load(Ordering::Acquire) == 0 {}
        gpu.launch("add", stream(), &[data, data, 1]);
        assert_eq!(read(data)[0], 43);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_per_thread_functions_take_null_for_the_threads_own_stream() {
    let gpu = Gpu::new();
    type GetId = unsafe extern "C" fn(CUstream, *mut u64) -> CUresult;
    let id = |function, stream| {
        let mut id = 0;
        assert_eq!(unsafe { by_name::<GetId>(function)(stream, &raw mut id) }, SUCCESS);
        id
    };
    let (own, mut others) = (id("cuStreamGetId", PER_THREAD), 0);
    assert_eq!(id("cuStreamGetId_ptsz", null_mut()), own);
    assert_ne!(id("cuStreamGetId", null_mut()), own);
    assert_eq!(gpu.elsewhere(|| call!(cuStreamGetId(PER_THREAD, &raw mut others))), SUCCESS);
    assert_ne!(others, own);
}

#[test]
#[ignore = "needs a GPU"]
fn a_host_function_runs_in_order_and_may_not_call_the_driver() {
    unsafe extern "C" fn look(pinned: *mut c_void) {
        let status = call!(cuCtxSynchronize());
        let words = unsafe { &mut *pinned.cast::<[i32; LENGTH]>() };
        (words[0], words[1]) = (words[0] * 2, status as i32);
    }
    let gpu = Gpu::new();
    let (stream, pinned, out) = (stream(), made!(cuMemAllocHost_v2(BYTES)), zeros());
    gpu.launch("fill", stream, &[pinned as u64, 4]);
    ok!(cuLaunchHostFunc(stream, Some(look), pinned));
    gpu.launch("add", stream, &[out, pinned as u64, 0]);
    assert_eq!(read(out)[..3], [8, CUresult::CUDA_ERROR_NOT_PERMITTED as i32, 4]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_wait_for_a_written_value_orders_two_streams() {
    let gpu = Gpu::new();
    let (first, second, word, buffer) = (stream(), stream(), zeros(), zeros());
    gpu.launch("fill", first, &[buffer, 5]);
    fails!(INVALID_VALUE, cuStreamWriteValue64_v2(first, word + 4, 1, 0));
    ok!(cuStreamWriteValue64_v2(first, word, 3 << 32 | 2, 0));
    ok!(cuStreamWaitValue64_v2(second, word, 1, 0));
    gpu.launch("add", second, &[buffer, buffer, 1]);
    assert_eq!(read(buffer), [6; LENGTH]);
    assert_eq!(read(word)[..2], [2, 3]);
}
