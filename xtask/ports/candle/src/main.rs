//! Checks a sample of candle's kernels against the CPU: through `launch!`, as PTX text in cudarc's
//! loader, and through the static library.
//!
//! `--no-library` leaves the library out, since the emulator cannot run it.

use candle_kernels::ffi::moe::mmvq_gguf;
use std::ffi::CString;
use std::sync::Arc;
use warpsmith::cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, result};
use warpsmith::float::f16;
use warpsmith::{Error, Null, launch};

warpsmith::include_kernels!(kernels);

const ROWS: usize = 8;
const COLUMNS: usize = 512;
const COUNT: usize = ROWS * COLUMNS;

fn main() -> Result<(), Error> {
    let stream = warpsmith::context(0)?.default_stream();
    kernels::load_all(stream.context())?;
    let input: Vec<f32> = (0..COUNT).map(|index| (index * 37 % 101) as f32 / 25.0).collect();
    through_launch(&stream, &input)?;
    as_ptx_text(&stream, &input)?;
    if std::env::args().any(|argument| argument == "--no-library") {
        println!("The static library was not called.");
        return Ok(());
    }
    through_the_static_library(&stream, &input)
}

fn compare(name: &str, gpu: Vec<f32>, cpu: impl IntoIterator<Item = f32>, tolerance: f32) {
    let cpu: Vec<f32> = cpu.into_iter().collect();
    assert_eq!(gpu.len(), cpu.len());
    for (gpu, cpu) in gpu.into_iter().zip(cpu) {
        assert!(
            (gpu - cpu).abs() <= tolerance * cpu.abs(),
            "{name}: {gpu} on the GPU, {cpu} on the CPU"
        );
    }
    println!("{name} matches the CPU");
}

fn through_launch(stream: &Arc<CudaStream>, input: &[f32]) -> Result<(), Error> {
    let x = stream.clone_htod(input)?;
    let mut y = stream.alloc_zeros::<f32>(COUNT)?;
    let mut halves = stream.alloc_zeros::<f16>(COUNT)?;
    // SAFETY: every buffer has COUNT elements, and a null layout means contiguous to candle.
    unsafe {
        launch!(kernels::affine::affine_f32<<<16, 256, 0, stream>>>(COUNT, 0, Null, &x, &mut y, 3.0, 1.0))?;
        compare("affine_f32", stream.clone_dtoh(&y)?, input.iter().map(|x| 3.0 * x + 1.0), 1e-6);

        launch!(kernels::binary::bmul_f32<<<16, 256, 0, stream>>>(COUNT, 0, Null, &x, &x, &mut y))?;
        compare("bmul_f32", stream.clone_dtoh(&y)?, input.iter().map(|x| x * x), 0.0);

        launch!(kernels::unary::get("uexp_f32")?<<<16, 256, 0, stream>>>(COUNT, 0, Null, &x, &mut y))?;
        compare("uexp_f32, by name", stream.clone_dtoh(&y)?, input.iter().map(|x| x.exp()), 1e-5);

        launch!(kernels::cast::cast_f32_f16<<<16, 256, 0, stream>>>(COUNT, 0, Null, &x, &mut halves))?;
        let rounded = stream.clone_dtoh(&halves)?.into_iter().map(f16::to_f32).collect();
        compare("cast_f32_f16", rounded, input.iter().map(|x| f16::from_f32(*x).to_f32()), 0.0);

        launch!(kernels::reduce::softmax_f32<<<ROWS, (1, 32), 0, stream>>>(&x, &mut y, COLUMNS as i32))?;
    }
    let softmax = input.chunks(COLUMNS).flat_map(|row| {
        let total: f32 = row.iter().map(|x| x.exp()).sum();
        row.iter().map(move |x| x.exp() / total)
    });
    compare("softmax_f32", stream.clone_dtoh(&y)?, softmax, 1e-4);
    Ok(())
}

fn as_ptx_text(stream: &Arc<CudaStream>, input: &[f32]) -> Result<(), Error> {
    let x = stream.clone_htod(input)?;
    let mut y = stream.alloc_zeros::<f32>(COUNT)?;
    let text = CString::new(candle_kernels::UNARY.ptx()).unwrap();
    let mut arguments = [COUNT as u64, 0, 0, x.device_ptr(stream).0, y.device_ptr_mut(stream).0];
    let mut pointers = arguments.each_mut().map(|argument| std::ptr::from_mut(argument).cast());
    // SAFETY: the text is PTX, and the five arguments are the kernel's.
    unsafe {
        let function = result::module::get_function(
            result::module::load_data(text.as_ptr().cast())?,
            c"usqrt_f32".into(),
        )?;
        result::launch_kernel(
            function,
            (16, 1, 1),
            (256, 1, 1),
            0,
            stream.cu_stream(),
            &mut pointers,
        )?;
    }
    compare(
        "usqrt_f32, from candle's PTX constant",
        stream.clone_dtoh(&y)?,
        input.iter().map(|x| x.sqrt()),
        1e-6,
    );
    Ok(())
}

/// Multiplies a vector by a matrix in GGML's Q8_0 format, in which each block is a half-precision
/// scale and 32 bytes.
fn through_the_static_library(stream: &Arc<CudaStream>, input: &[f32]) -> Result<(), Error> {
    const SCALE: f32 = 0.5;
    const Q8_1_BLOCK_BYTES: usize = 36;
    let weights: Vec<u8> = (0..COUNT).map(|index| (index * 7 % 90) as u8).collect();
    let packed: Vec<u8> = weights
        .chunks(32)
        .flat_map(|block| [&f16::from_f32(SCALE).to_le_bytes(), block].concat())
        .collect();
    let matrix = stream.clone_htod(&packed)?;
    let vector = stream.clone_htod(&input[..COLUMNS])?;
    let mut quantized = stream.alloc_zeros::<u8>(COLUMNS / 32 * Q8_1_BLOCK_BYTES)?;
    let mut product = stream.alloc_zeros::<f32>(ROWS)?;

    let (rows, columns) = (ROWS as i32, COLUMNS as i32);
    // SAFETY: the buffers have the sizes that these dimensions imply.
    unsafe {
        mmvq_gguf::launch_mmvq_gguf_quantize_q8_1_f32(
            &vector,
            &mut quantized,
            columns,
            columns,
            1,
            stream,
        )?;
        mmvq_gguf::launch_mmvq_gguf_q8_0_f32_plain(
            &matrix,
            &quantized,
            &mut product,
            columns,
            rows,
            columns / 32,
            rows,
            1,
            stream,
        )?;
    }
    let exact = weights
        .chunks(COLUMNS)
        .map(|row| row.iter().zip(input).map(|(weight, x)| SCALE * f32::from(*weight) * x).sum());
    compare(
        "the Q8_0 matrix-vector product, from the static library",
        stream.clone_dtoh(&product)?,
        exact,
        5e-3,
    );
    Ok(())
}
