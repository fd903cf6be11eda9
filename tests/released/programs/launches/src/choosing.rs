//! Kernels as values: chosen at compile time or at run time, and loaded.

use crate::Gpu;
use crate::kernels::blas::nothing;
use crate::kernels::nn::flash_attn;
use crate::kernels::{blas, values};
use warpsmith::arch::{Code, KernelLimits, Limits, Occupancy};
use warpsmith::cudarc::driver::sys::{CUfunction_attribute, CUkernel, CUresult};
use warpsmith::cudarc::driver::{DeviceRepr, DriverError, ValidAsZeroBits};
use warpsmith::float::f16;
use warpsmith::{DynArg, Error, ErrorKind, Kernel, LoadedKernel, launch};

trait Fill: DeviceRepr + ValidAsZeroBits + Copy {
    const KERNEL: Kernel<(Self, *mut Self)>;
}

impl Fill for f32 {
    const KERNEL: Kernel<(Self, *mut Self)> = values::math::fill_float_3;
}

impl Fill for f16 {
    const KERNEL: Kernel<(Self, *mut Self)> = values::math::fill_half;
}

fn filled<T: Fill>(gpu: &Gpu, value: T) -> Result<Vec<T>, Error> {
    let mut out = gpu.stream.alloc_zeros::<T>(3)?;
    unsafe { launch!(T::KERNEL<<<1, 1, 0, &gpu.stream>>>(value, &mut out)) }?;
    Ok(gpu.stream.clone_dtoh(&out)?)
}

/// Generic over any kernel's type.
fn name_of<Params>(kernel: Kernel<Params>) -> &'static str {
    kernel.name()
}

struct Plan {
    kernel: Kernel<(*mut i32,)>,
}

const SHIFT: Kernel<(*mut i32,)> = flash_attn::shift_twice;

pub fn run(gpu: &Gpu) -> Result<(), Error> {
    let stream = &gpu.stream;
    gpu.computed(filled(gpu, 1.5_f32)?, &[1.5; 3]);
    gpu.computed(filled(gpu, f16::PI)?, &[f16::PI; 3]);
    assert_eq!(name_of(SHIFT), "shift<2>");

    let out = &mut stream.alloc_zeros::<i32>(1)?;
    for (kernel, expected) in [(flash_attn::local, 2), (flash_attn::outer::inner::nested, 4)] {
        unsafe { launch!(kernel(out), stream = stream, grid = 1, block = 1) }?;
        gpu.computed(stream.clone_dtoh(out)?, &[expected]);
    }
    let plan = Plan { kernel: flash_attn::shift_neg1 };
    unsafe {
        launch!(nothing<<<1, 1, 0, stream>>>())?;
        launch!(SHIFT<<<1, 1, 0, stream>>>(out))?;
        launch!(plan.kernel(out), stream = stream, grid = 1, block = 1)?;
        launch!(flash_attn::get("shift<2>")?<<<1, 1, 0, stream>>>(out))?;
    }
    gpu.computed(stream.clone_dtoh(out)?, &[7]);

    let x = stream.clone_htod(&[1.0_f32])?;
    let mut bytes = stream.alloc_zeros::<u8>(4)?;
    let y: DynArg<'_> = DynArg::buffer_mut(&mut bytes).of_elements::<f32>();
    let saxpy: Kernel = blas::get("saxpy")?;
    unsafe {
        launch!(saxpy<<<1, 1, 0, stream>>>(1, DynArg::value(2.0_f32), DynArg::buffer(&x), y))
    }?;
    gpu.computed(stream.clone_dtoh(&bytes)?, &2.0_f32.to_ne_bytes());
    let wrong = unsafe { launch!(saxpy<<<1, 1, 0, stream>>>(1, 2.0, &x, &mut bytes)) };
    assert_eq!(wrong.unwrap_err().kind(), ErrorKind::Arguments);

    let loaded: &'static LoadedKernel = blas::saxpy.load(stream.context())?;
    let (code, limits, hardware): (Code, &KernelLimits, &Limits) =
        (loaded.code(), loaded.limits(), loaded.gpu());
    assert_eq!((code.to_string().as_str(), limits.largest_block(hardware)), ("sm_90", 256));
    let occupancy: Occupancy = loaded.occupancy(256, 0);
    let block: Option<u32> = loaded.suggested_block(0);
    assert_eq!((occupancy.blocks, block), (8, Some(256)));
    let (multiprocessors, handle): (u32, CUkernel) = (loaded.multiprocessors(), loaded.raw());
    assert!(multiprocessors > 0 && !handle.is_null());
    let registers: i32 = loaded.attribute(CUfunction_attribute::CU_FUNC_ATTRIBUTE_NUM_REGS)?;
    assert_eq!(registers.unsigned_abs(), limits.registers);

    let of_driver = DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY);
    let error = Error::from(of_driver);
    assert_eq!((error.kind(), error.driver_error()), (ErrorKind::Driver, Some(of_driver)));
    assert!(!matches!(error.kind(), ErrorKind::NoDriver | ErrorKind::NoImage));
    Ok(())
}
