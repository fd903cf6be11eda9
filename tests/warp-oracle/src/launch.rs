//! Runs a case through the driver's API, on a real GPU or on the emulator.

use crate::case::{Case, Map};
use crate::image::Storage;
use std::ffi::{CString, c_void};
use std::mem::transmute;
use std::sync::Arc;
use warpsmith::cudarc::driver::result::{launch_kernel, module};
use warpsmith::cudarc::driver::sys::{self, CUtensorMap};
use warpsmith::cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DriverError};

/// The output buffer after the launch, or the error's name if the driver refuses the tensor map.
pub fn answer(stream: &Arc<CudaStream>, case: &Case) -> Result<Vec<u8>, DriverError> {
    let Some((image, mut texels)) = case.image.clone() else { return run(stream, case, None) };
    let mut answer = Vec::new();
    image.with_handle(stream, &mut texels, |handle| {
        answer = run(stream, case, Some(handle))?;
        Ok(())
    })?;
    if image.storage == Storage::Surface {
        answer.append(&mut texels);
    }
    Ok(answer)
}

fn run(stream: &Arc<CudaStream>, case: &Case, handle: Option<u64>) -> Result<Vec<u8>, DriverError> {
    let mut input = case.input.clone();
    input.resize(input.len().max(size_of::<CUtensorMap>()), 0);
    let mut bytes = input[..size_of::<CUtensorMap>()].to_vec();
    if let Some(handle) = handle {
        bytes[..8].copy_from_slice(&handle.to_le_bytes());
    }
    let (input, output) = (stream.clone_htod(&input)?, stream.clone_htod(&case.output)?);
    let address = |buffer: &CudaSlice<u8>| buffer.device_ptr(stream).0;
    if let Some(map) = &case.map {
        let buffer = if map.is_output { &output } else { &input };
        match encode(map, address(buffer) + map.offset as u64) {
            Ok(encoded) => bytes = encoded.opaque.map(u64::to_le_bytes).concat(),
            Err(DriverError(code)) => return Ok(format!("{code:?}").into_bytes()),
        }
    }
    let stored = stream.clone_htod(&bytes)?;
    let mut pointers = [&input, &output, &stored].map(address);
    let mut arguments: Vec<*mut c_void> = vec![bytes.as_mut_ptr().cast()];
    for pointer in &mut pointers {
        arguments.push(std::ptr::from_mut(pointer).cast());
    }
    let text = CString::new(case.text()).expect("PTX has no zero bytes");
    let (grid, block) = (case.grid.into(), case.block.into());
    // SAFETY: The text ends in a zero, and the arguments are those that `Case::text` declares. A
    // case stays within its buffers, which outlive the launch, as the module does.
    unsafe {
        let module = module::load_data(text.as_ptr().cast())?;
        let kernel = module::get_function(module, c"run".into())?;
        launch_kernel(
            kernel,
            grid,
            block,
            case.dynamic_shared,
            stream.cu_stream(),
            &mut arguments,
        )?;
        stream.synchronize()?;
        module::unload(module)?;
    }
    stream.clone_dtoh(&output)
}

fn encode(map: &Map, address: u64) -> Result<CUtensorMap, DriverError> {
    let mut encoded = CUtensorMap { opaque: [0; 16] };
    // A map of rank 1 has no strides, but the driver wants an array all the same.
    let strides = [&map.strides[..], &[0]].concat();
    // SAFETY: The cases use only numbers that the enums have, and each array has the rank's length.
    unsafe {
        sys::cuTensorMapEncodeTiled(
            &mut encoded,
            transmute::<u32, sys::CUtensorMapDataType>(map.data_type),
            map.dimensions.len() as u32,
            address as *mut c_void,
            map.dimensions.as_ptr(),
            strides.as_ptr(),
            map.box_dimensions.as_ptr(),
            map.element_strides.as_ptr(),
            sys::CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
            transmute::<u32, sys::CUtensorMapSwizzle>(map.swizzle),
            sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_NONE,
            transmute::<u32, sys::CUtensorMapFloatOOBfill>(map.fills_with_nan.into()),
        )
        .result()?;
    }
    Ok(encoded)
}
