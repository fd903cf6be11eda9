//! Calls C++ that launches its own kernels, on buffers and a stream from cudarc.

use warpsmith::cudarc::driver::sys::{CUdeviceptr, CUstream};
use warpsmith::cudarc::driver::{DevicePtr, DevicePtrMut};

unsafe extern "C" {
    fn sort_keys(keys: CUdeviceptr, sorted: CUdeviceptr, n: i32, stream: CUstream) -> i32;
}

const COUNT: u32 = 100_000;

fn main() -> Result<(), warpsmith::Error> {
    let stream = warpsmith::context(0)?.default_stream();
    let mut keys: Vec<u32> = (0..COUNT).map(|index| index.wrapping_mul(2_654_435_761)).collect();
    let (unsorted, mut sorted) =
        (stream.clone_htod(&keys)?, stream.alloc_zeros::<u32>(keys.len())?);
    {
        let ((from, _reading), (to, _writing)) =
            (unsorted.device_ptr(&stream), sorted.device_ptr_mut(&stream));
        // SAFETY: both buffers have COUNT elements, and belong to the stream's context.
        let status = unsafe { sort_keys(from, to, COUNT as i32, stream.cu_stream()) };
        assert_eq!(status, 0, "the CUDA runtime failed");
    }
    keys.sort_unstable();
    assert!(stream.clone_dtoh(&sorted)? == keys);
    println!("CUB sorted {COUNT} keys");
    Ok(())
}
