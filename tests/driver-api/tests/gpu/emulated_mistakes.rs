//! Mistakes of the host's code, and what the emulator says of them.

use crate::support::*;
use driver_api_tests::kernels::api;
use warpsmith::launch;

#[test]
#[ignore = "needs the emulator"]
fn freed_memory_is_a_finding_although_the_error_is_ignored() {
    alone(&[], || {
        let _gpu = Gpu::new();
        let buffer = zeros();
        ok!(cuMemFree_v2(buffer));
        call!(cuMemcpyDtoH_v2(unused::<u32>().cast(), buffer, 4));
        assert_finding(&["use after free in a copy, called at ", "that was freed at "]);
        call!(cuMemsetD8_v2(buffer + 4, 0, 4));
        assert_finding(&["use after free in a memset", "byte 4"]);
        call!(cuMemFreeAsync(buffer, LEGACY));
        assert_finding(&["double free, called at ", "that was freed at "]);
        let pinned = made!(cuMemAllocHost_v2(1 << 20));
        ok!(cuMemFreeHost(pinned));
        call!(cuMemcpyDtoH_v2(pinned, zeros(), 4));
        assert_finding(&["use after free in a copy", "a buffer of 1048576 bytes that was freed"]);
        ok!(cuCtxSynchronize());
    });
}

#[test]
#[ignore = "needs the emulator"]
fn the_host_does_not_see_unwritten_bytes_as_zeros() {
    let _gpu = Gpu::new();
    let (buffer, pinned) = (made!(cuMemAlloc_v2(BYTES)), made!(cuMemAllocHost_v2(BYTES)));
    ok!(cuMemsetD32_v2(buffer, 0, 1));
    assert_eq!(read(buffer)[..2], [0, -1]);
    ok!(cuMemcpyDtoH_v2(pinned, buffer, BYTES));
    assert_eq!(unsafe { pinned.cast::<[i32; 2]>().read() }, [0, -1]);
}

#[test]
#[ignore = "needs the emulator"]
fn a_refusal_gets_its_reason_and_line_and_is_no_finding() {
    let said = alone(&[], || {
        let gpu = Gpu::new();
        fails!(INVALID_VALUE, gpu.try_launch("bounded", 256, LEGACY, &[]));
        fails!(INVALID_VALUE, cuMemsetD8_v2(zeros(), 0, BYTES + 1));
        begin_capture(stream());
        fails!(STREAM_CAPTURE_UNSUPPORTED, gpu.elsewhere(|| call!(cuCtxSynchronize())));
        for _ in 0..100 {
            fails!(INVALID_VALUE, gpu.try_launch("bounded", 256, LEGACY, &[]));
        }
        assert_eq!(take_findings(), "");
    });
    let Some(said) = said else { return };
    for words in [
        "note: a launch at ",
        "is refused: block of 256 threads is over the 128 that bounded allows",
        "is refused: its 129 bytes do not fit from byte 0 of a buffer of 128 bytes",
        "is refused: another thread is capturing a graph",
    ] {
        assert!(said.contains(words), "{said}");
    }
    assert_eq!(said.matches("is refused: ").count(), 20);
}

#[test]
#[ignore = "needs the emulator"]
fn the_races_that_cudarcs_events_leave_are_explained() {
    alone(&[], || {
        let _gpu = Gpu::new();
        let context = warpsmith::context(0).unwrap();
        let [first, second] = [(); 2].map(|()| context.new_stream().unwrap());
        let shared = second.alloc_zeros::<i32>(LENGTH).unwrap();
        let _copies = [&first, &second].map(|stream| stream.clone_dtod(&shared).unwrap());
        drop(shared);
        assert_finding(&["may be in use, submitted at ", "only for the last stream that read"]);
        context.synchronize().unwrap_err();

        let mut fresh = unsafe { first.alloc::<i32>(LENGTH) }.unwrap();
        unsafe { launch!(api::fill<<<1, 32, 0, &second>>>(&mut fresh, 1)) }.unwrap();
        assert_finding(&["may not be allocated yet", "but not `alloc`"]);
    });
}
