//! Runs the correct kernels through the driver. On a GPU, that confirms the results which the
//! emulator is held to.

use emulator_tests::{BUFFER_BYTES, Case};
use std::ffi::CString;
use std::ptr::null_mut;
use warpsmith::cudarc::driver::{CudaStream, DevicePtr, result, sys};

/// Launches a case's kernel, and returns `out[0]`.
fn run(
    stream: &std::sync::Arc<CudaStream>,
    module: sys::CUmodule,
    case: &Case,
) -> Result<u32, result::DriverError> {
    let out = stream.alloc_zeros::<u32>(BUFFER_BYTES / 4)?;
    // SAFETY: the host never reads this buffer.
    let fresh = unsafe { stream.alloc::<u32>(BUFFER_BYTES / 4) }?;
    let mut pointers = [out.device_ptr(stream).0, fresh.device_ptr(stream).0];
    // SAFETY: all zeros is a valid attribute, the one that the driver ignores.
    let mut attribute: sys::CUlaunchAttribute = unsafe { std::mem::zeroed() };
    if let Some(blocks) = case.cluster {
        attribute.id = sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
        (
            attribute.value.clusterDim.x,
            attribute.value.clusterDim.y,
            attribute.value.clusterDim.z,
        ) = (blocks, 1, 1);
    } else if case.is_cooperative {
        attribute.id = sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
        attribute.value.cooperative = 1;
    }
    let config = sys::CUlaunchConfig {
        gridDimX: case.blocks,
        gridDimY: 1,
        gridDimZ: 1,
        blockDimX: case.threads,
        blockDimY: 1,
        blockDimZ: 1,
        sharedMemBytes: case.shared,
        hStream: stream.cu_stream(),
        attrs: &raw mut attribute,
        numAttrs: 1,
    };
    let mut arguments = pointers.each_mut().map(|pointer| std::ptr::from_mut(pointer).cast());
    // SAFETY: the module is loaded, and each correct kernel takes these two buffers and stays in them.
    unsafe {
        let function = result::module::get_function(module, CString::new(&*case.kernel).unwrap())?;
        sys::cuLaunchKernelEx(&raw const config, function, arguments.as_mut_ptr(), null_mut())
            .result()?;
    }
    let words = stream.clone_dtoh(&out)?;
    stream.synchronize()?;
    Ok(words[0])
}

#[test]
#[ignore = "needs a GPU"]
fn hopper_correct_kernels_give_their_results() {
    let stream = warpsmith::context(0).unwrap().new_stream().unwrap();
    let mut failures = Vec::new();
    for file in emulator_tests::correct() {
        let text = CString::new(file.ptx).unwrap();
        // SAFETY: the text ends in a zero byte.
        let module = unsafe { result::module::load_data(text.as_ptr().cast()) }.unwrap();
        for case in &file.cases {
            let outcome = run(&stream, module, case);
            if outcome.ok() != case.gives {
                failures.push(format!("{} gave {outcome:?}", case.kernel));
            }
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}
