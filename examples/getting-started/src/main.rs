//! One kernel, launched in both spellings. Make `BLOCK` 512 to see it refused.

use warpsmith::launch;

warpsmith::include_kernels!(kernels);

const BLOCK: u32 = 256;

fn main() -> Result<(), warpsmith::Error> {
    let stream = warpsmith::context(0)?.default_stream();
    let x = stream.clone_htod(&[1.0_f32; 1000])?;
    let mut y = stream.alloc_zeros::<f32>(1000)?;

    // SAFETY: the kernel touches the first 1000 elements of each buffer.
    unsafe {
        launch!(kernels::blas::saxpy<<<4, BLOCK, 0, &stream>>>(1000, 2.0, &x, &mut y))?;
        launch!(
            kernels::blas::saxpy(1000, 3.0, &x, &mut y),
            stream = &stream,
            total_threads = y.len(),
            block = BLOCK
        )?;
    }
    assert_eq!(stream.clone_dtoh(&y)?, [5.0; 1000]);
    println!("y = 2x + 3x, on the GPU");
    Ok(())
}
