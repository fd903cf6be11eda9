//! This test makes the driver choose a code without guards, although another one suits the GPU.

use crate::alone::in_own_process;
use crate::support::assert_fails;
use launch_tests::partly::partly_guarded::{guarded_before_hopper, guarded_from_hopper};
use warpsmith::{ErrorKind, launch};

#[test]
#[ignore = "needs a GPU"]
fn a_safe_launch_never_runs_the_original_whichever_code_the_driver_chooses() {
    in_own_process(&[("CUDA_FORCE_PTX_JIT", "1")], |stream| {
        let mut to = stream.alloc_zeros::<i32>(3).unwrap();

        let launched = launch!(guarded_from_hopper<<<1, 1, 0, stream>>>(&mut to, 0));
        assert_fails(launched, ErrorKind::NoImage, &["no guards", "it has a recursive call"]);
        for (index, kernel) in [(1, guarded_from_hopper), (2, guarded_before_hopper)] {
            unsafe { launch!(kernel.erase()<<<1, 1, 0, stream>>>(&mut to, index)) }.unwrap();
        }
        assert_eq!(stream.clone_dtoh(&to).unwrap(), [0, 7, 7]);
    });
}
