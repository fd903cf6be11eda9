//! Every kind of argument, and variables.

use crate::Gpu;
use crate::kernels::values::{self as k, Affine, Colour, Mode, Tag};
use warpsmith::cudarc::driver::{CudaSlice, DevicePtr};
use warpsmith::float::{F8E4M3, F8E5M2, bf16, f16};
use warpsmith::{Error, ErrorKind, Null, RawPtr, Variable, launch};

#[rustfmt::skip]
pub fn run(gpu: &Gpu) -> Result<(), Error> {
    let stream = &gpu.stream;
    let mut sum = stream.alloc_zeros::<f64>(1)?;
    let (signed, unsigned) = (-8_isize, 9_usize);
    unsafe { launch!(k::numbers<<<1, 1, 0, stream>>>(true, -2, 3, -4, 5, -6, 7_u32, signed, unsigned, 10.5, -11.25, 12, 13, 14_i8, &mut sum)) }?;
    gpu.computed(stream.clone_dtoh(&sum)?, &[43.25]);

    let out: &mut CudaSlice<f32> = &mut stream.alloc_zeros(4)?;
    let half = stream.clone_htod(&[f16::from_f32(5.5)])?;
    let small = (f16::from_f32(1.5), bf16::from_f32(-2.5), F8E4M3::from_f32(3.5), F8E5M2::from_f32(-4.0));
    let affine = Affine { scale: 3.0, offset: 4 };
    unsafe {
        launch!(k::small_floats<<<1, 1, 0, stream>>>(small.0, small.1, small.2, small.3, &half, out))?;
        launch!(k::structs<<<1, 1, 0, stream>>>(Tag::default(), affine, Mode::Keep, Colour::Green, [0.0_f32, 2.0], out))?;
        launch!(k::structs<<<1, 1, 0, stream>>>(&Tag::default(), &affine, Mode::Negate, Colour::Red, [0.0_f32; 2], out))?;
    }
    gpu.computed(stream.clone_dtoh(out)?, &[-61.0, 0.0, 0.0, 0.0]);

    let floats = stream.clone_htod(&[1.0_f32, 20.0])?;
    let int = stream.clone_htod(&[300_i32])?;
    let affines = stream.clone_htod(&[affine])?;
    let indices = stream.clone_htod(&[0_usize, 1, 2, 3])?;
    let pair = RawPtr(floats.device_ptr(stream).0);
    let floats_as_affine = pair;
    let absent: Option<&CudaSlice<f32>> = None;
    unsafe {
        launch!(k::pointers<<<1, 1, 0, stream>>>(Some(&floats), &int, &floats, &affines, &indices, out))?;
        launch!(k::pointers<<<1, 1, 0, stream>>>(absent, &int, pair, floats_as_affine, &indices.slice(1..), Some(&mut *out)))?;
        launch!(k::pointers<<<1, 1, 0, stream>>>(None, &int, pair, floats_as_affine, &indices, &mut out.slice_mut(2..)))?;
        launch!(k::pointers<<<1, 1, 0, stream>>>(Null, &int, pair, &affines, &indices.slice(3..), out))?;
    }
    gpu.computed(stream.clone_dtoh(out)?, &[324.0, 320.0, 320.0, 322.0]);

    let mut last = stream.alloc_zeros::<i32>(1)?;
    unsafe {
        launch!(k::seventy_one<<<1, 1, 0, stream>>>(
            1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
            0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 70,
            &mut last
        ))
    }?;
    gpu.computed(stream.clone_dtoh(&last)?, &[71]);

    let transform: Variable<Affine> = k::transform;
    k::weights.write(stream, &[1.0, 2.0, 3.0])?;
    transform.write(stream, &[affine])?;
    k::mailbox.write(stream, &[100])?;
    unsafe { launch!(k::use_variables<<<1, 1, 0, stream>>>(out)) }?;
    gpu.computed(stream.clone_dtoh(&out.slice(..1))?, &[122.0]);
    gpu.computed(k::calls.read(stream)?, &[41]);
    assert_eq!(transform.read(stream)?, [affine]);
    assert_eq!(k::weights.write(stream, &[0.0; 4]).unwrap_err().kind(), ErrorKind::Arguments);
    let RawPtr(address) = k::calls.address(stream.context())?;
    assert_ne!(RawPtr(address), RawPtr(0));
    Ok(())
}
