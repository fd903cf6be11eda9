//! A fault fails the next wait and all that follows, so each of these tests has its own process.

use crate::support::*;

/// Launches a kernel whose first argument is made from a buffer's address. Returns the error of the
/// wait, after checking that later calls give it too.
fn fault(kernel: &str, first_argument: fn(u64) -> u64) -> CUresult {
    let gpu = Gpu::new();
    let (stream, buffer) = (stream(), zeros());
    assert_eq!(gpu.try_launch(kernel, 1, stream, &[first_argument(buffer), 0]), SUCCESS);
    let error = call!(cuStreamSynchronize(stream));
    for later in [
        call!(cuStreamSynchronize(stream)),
        call!(cuMemAlloc_v2(unused(), 4)),
        call!(cuMemFree_v2(buffer)),
        call!(cuEventCreate(unused(), 0)),
        call!(cuModuleUnload(gpu.module)),
        call!(cuCtxCreate_v2(unused(), 0, 0)),
    ] {
        assert_eq!(later, error);
    }
    assert_eq!(made!(cuCtxGetCurrent()), gpu.context);
    error
}

#[test]
#[ignore = "needs a GPU"]
fn a_null_pointer_is_an_illegal_address() {
    alone(&[], || fails!(ILLEGAL_ADDRESS, { fault("fill", |_| 0) }));
}

#[test]
#[ignore = "needs a GPU"]
fn an_odd_pointer_is_a_misaligned_address() {
    alone(&[], || fails!(MISALIGNED_ADDRESS, { fault("fill", |buffer| buffer + 1) }));
}

#[test]
#[ignore = "needs a GPU"]
fn a_trap_fails_the_launch_and_is_no_finding() {
    alone(&[], || {
        fails!(LAUNCH_FAILED, { fault("traps", |_| 0) });
        assert_eq!(take_findings(), "");
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_failed_assertion_is_printed_and_is_no_finding() {
    let said = alone(&[], || {
        fails!(ASSERT, { fault("asserts", |_| 0) });
        assert_eq!(take_findings(), "");
    });
    assert!(said.is_none_or(|said| said.contains("truth")));
}
