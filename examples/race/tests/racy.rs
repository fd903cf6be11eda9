//! This test fails on the emulator, which finds the race whatever the result is.

use race::kernels::flip;
use warpsmith::{Error, launch};

#[test]
#[ignore = "needs a GPU or the emulator"]
fn reverses_without_a_barrier() -> Result<(), Error> {
    let stream = warpsmith::context(0)?.default_stream();
    let mut values = stream.clone_htod(&Vec::from_iter(0..64))?;
    // SAFETY: the buffer and the shared memory have one element for each thread.
    unsafe { launch!(flip::racy_reverse<<<1, 64, 64 * size_of::<i32>(), &stream>>>(&mut values)) }?;
    assert_eq!(stream.clone_dtoh(&values)?, Vec::from_iter((0..64).rev()));
    Ok(())
}
