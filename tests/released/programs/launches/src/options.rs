//! Both spellings, and every option.

use crate::Gpu;
use crate::kernels::{self, blas, hopper};
use warpsmith::arch::{ComputeCapability, Rule, Violation};
use warpsmith::cudarc::driver::CudaStream;
use warpsmith::{Error, ErrorKind, Null, launch};

const BLOCK: u32 = 256;
const TILE: (u32, u32) = (8, 4);
const HOPPER: u32 = 90;

fn with_block<const THREADS: usize>(stream: &CudaStream) -> Result<(), Error> {
    unsafe { launch!(blas::nothing<<<1, THREADS, 0, stream>>>()) }
}

pub fn run(gpu: &Gpu) -> Result<(), Error> {
    let stream = &gpu.stream;
    let x = stream.clone_htod(&[1.0_f32; 300])?;
    let mut y = stream.alloc_zeros::<f32>(300)?;
    unsafe {
        warpsmith::launch!(kernels::blas::saxpy<<<2, BLOCK, 0, &stream>>>(300, 2.0, &x, &mut y))?;
        launch!(blas::saxpy<<<2, 256, 0>>>(300, 2.0, &x, &mut y), stream = stream)?;
        launch!(blas::saxpy<<<2, 256>>>(300, 2.0, &x, &mut y,), shared = 4, stream = &**stream,)?;
        launch!(blas::saxpy<<<2>>>(300, 2.0, &x, &mut y), block = BLOCK, stream = stream.clone())?;
        launch!(blas::saxpy(300, 2.0, &x, &mut y), stream = stream, grid = 2, block = 256)?;
        launch!(
            blas::saxpy(y.len() as _, 2.0, &x, &mut y),
            block = BLOCK / 2,
            total_threads = y.len(),
            stream = stream
        )?;
    }
    gpu.computed(stream.clone_dtoh(&y)?, &[12.0; 300]);

    let mut total = stream.alloc_zeros::<u64>(1)?;
    let (rows, columns) = (3_i64, 2_u8);
    macro_rules! cover {
        ($threads:expr) => {
            launch!(blas::count(&mut total), stream = stream, grid = $threads * 2, block = 1)
        };
    }
    unsafe {
        launch!(blas::count<<<(rows, columns), (2, 2, 2), 0, stream>>>(&mut total))?;
        launch!(blas::count<<<BLOCK.div_ceil(200), TILE, 8 * size_of::<f32>(), stream>>>(&mut total))?;
        launch!(blas::count<<<const { 1 + 1 }, { 3 }, 0, stream>>>(&mut total))?;
        launch!(blas::count(&mut total), stream = stream, total_threads = (9, rows), block = TILE)?;
        launch!(blas::count(&mut total), stream = stream, total_threads = 0, block = 1)?;
        cover!(rows + 1)?;
    }
    gpu.computed(stream.clone_dtoh(&total)?, &[48 + 64 + 6 + 64 + 8]);
    with_block::<64>(stream)?;

    let mut out = stream.alloc_zeros::<i32>(2)?;
    unsafe {
        launch!(blas::last_shared<<<1, 1, 60_000, stream>>>(60_000, &mut out.slice_mut(1..)))?;
        launch!(blas::across_grid<<<2, 32, 0, stream>>>(&mut out), cooperative)?;
        launch!(blas::last_shared<<<1, 1, 0, stream>>>(0, Null))?;
        launch!(blas::across_grid<<<1, 1, 0, stream>>>(Null))?;
        launch!(blas::across_grid<<<1, 1, 0, stream>>>(Null), cooperative = rows > 0)?;
    }
    gpu.computed(stream.clone_dtoh(&out)?, &[2, 46]);

    let capability: ComputeCapability = warpsmith::capability(stream.context())?;
    assert_eq!(capability.number(), HOPPER);
    unsafe {
        launch!(hopper::pairs<<<2, 1, 0, stream>>>(&mut out))?;
        launch!(hopper::any_cluster<<<(3, 2), 1, 0, stream>>>(&mut out), cluster = (3, 2))?;
        launch!(hopper::double_after_wait<<<1, 1, 0, stream>>>(&mut out), pdl)?;
        launch!(hopper::double_after_wait<<<1, 1, 0, stream>>>(&mut out), pdl = true)?;
        launch!(blas::nothing<<<2, 1, 200 * 1024, stream>>>(), cluster = 2, min_arch = 90)?;
        launch!(blas::from_ampere<<<1, 1, 0, stream>>>(), min_arch = HOPPER, pdl = false)?;
    }
    gpu.computed(stream.clone_dtoh(&out)?, &[24, 46]);

    let large = unsafe { launch!(blas::saxpy<<<1, { 512 }, 0, stream>>>(0, 0.0, &x, &mut y)) };
    let error: Error = large.unwrap_err();
    let violation: Option<Violation> = error.violation();
    assert_eq!((error.kind(), error.driver_error()), (ErrorKind::Refused, None));
    assert_eq!(
        violation.map(|broken| (broken.rule, broken.limit)),
        Some((Rule::LaunchBounds, 256))
    );
    assert_eq!(warpsmith::context(999).unwrap_err().kind(), ErrorKind::NoGpu);
    Ok(())
}
