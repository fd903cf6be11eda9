//! Launching a kernel that a conditional left empty fails, from Rust and from C++. These kernels
//! are empty from Hopper on.

use crate::gpu;
use crate::support::assert_fails;
use ffi_tests::library::empty::ffi_before_hopper;
use ffi_tests::strict::empty::{before_hopper, idle};
use warpsmith::cudarc::driver::{CudaSlice, CudaStream};
use warpsmith::{Error, ErrorKind, launch};

fn assert_works_or_fails(start: fn(&CudaStream, &mut CudaSlice<i32>) -> Result<(), Error>) {
    let stream = gpu();
    let (major, _) = stream.context().compute_capability().unwrap();
    let mut out = stream.alloc_zeros::<i32>(1).unwrap();
    let launched = start(&stream, &mut out);
    if major >= 9 {
        assert_fails(launched, ErrorKind::NoImage, &["before_hopper"]);
    } else {
        launched.unwrap();
        assert_eq!(stream.clone_dtoh(&out).unwrap(), [1]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_launch_does_its_work_or_fails_and_an_idle_kernel_launches() {
    assert_works_or_fails(|stream, out| unsafe {
        launch!(before_hopper<<<1, 1, 0, stream>>>(out))
    });
    let stream = gpu();
    unsafe { launch!(idle<<<1, 1, 0, &stream>>>()) }.unwrap();
    stream.synchronize().unwrap();
}

#[test]
#[ignore = "needs a GPU"]
fn a_launch_from_cpp_does_its_work_or_fails() {
    assert_works_or_fails(|_, out| unsafe { ffi_before_hopper(out) });
}
