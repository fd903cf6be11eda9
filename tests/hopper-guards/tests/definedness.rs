//! Checks that every kernel has a twin, and that none reads a value that ptxas may treat as
//! undefined. No GPU is needed.

use hopper_guard_tests::kernels::{libraries, raw, tma};
use ptx_definedness::assert_twins_are_defined;

#[test]
fn every_kernel_has_a_twin_that_reads_only_what_it_has_written() {
    for (ptx, kernels) in
        [(libraries::PTX, libraries::KERNELS), (raw::PTX, raw::KERNELS), (tma::PTX, tma::KERNELS)]
    {
        assert_eq!(assert_twins_are_defined(ptx), kernels.len());
    }
}
