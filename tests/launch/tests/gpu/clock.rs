//! `tune` can read the driver's clock. This holds on the emulator too, and so is tested with only
//! the functions of the oldest driver.

use crate::{gpu, is_emulated};
use launch_tests::kernels::basics;
use warpsmith::{launch, tune};

#[test]
#[ignore = "needs a GPU"]
fn a_candidate_gets_a_time() {
    let (stream, _lock) = gpu();
    let mut total = stream.alloc_zeros::<u64>(1).unwrap();
    let tuning = tune(&stream, [64], |&blocks| unsafe {
        launch!(basics::count_threads<<<blocks, 256, 0, &stream>>>(&mut total))
    });
    let tuning = tuning.unwrap().with_bytes(8);
    assert!(!tuning.times()[0].1.is_zero());
    if is_emulated(&stream) {
        assert!(!tuning.to_string().contains("peak"), "{tuning}");
    }
}
