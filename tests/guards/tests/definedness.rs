//! Checks that no twin reads a value that ptxas may treat as undefined. No GPU is needed.

#[path = "support/fresh.rs"]
mod fresh;
#[path = "../random_kernels.rs"]
mod random_kernels;

use guard_tests::{as_debugged_text, as_text, calling, calling_debugged};
use ptx_definedness::{assert_twins_are_defined, undefined_reads};
use warpsmith_build::Output;

#[test]
fn in_the_written_kernels() {
    for (ptx, kernels) in [
        (as_text::buffers::PTX, as_text::buffers::KERNELS),
        (as_text::calls::PTX, as_text::calls::KERNELS),
        (as_text::spaces::PTX, as_text::spaces::KERNELS),
        (as_text::tensor::PTX, as_text::tensor::KERNELS),
        (as_text::unset::PTX, as_text::unset::KERNELS),
        (as_text::widened::PTX, as_text::widened::KERNELS),
        (as_debugged_text::unset::PTX, as_debugged_text::unset::KERNELS),
    ] {
        assert_eq!(assert_twins_are_defined(ptx), kernels.len());
    }
    for original in ["by_a_local", "by_the_carry", "count_in_a_large_array"] {
        assert!(!undefined_reads(as_text::unset::PTX, original).is_empty(), "{original}");
    }
}

#[test]
fn in_random_kernels() {
    let (seed, count) = (fresh::setting("KERNELS_SEED", 2), fresh::setting("FRESH_KERNELS", 40));
    let [_, ptx] = fresh::compile(seed as u64, count, "80", &[Output::Ptx]).remove(0);
    assert!(assert_twins_are_defined(str::from_utf8(&ptx).unwrap()) > count);
}

#[test]
fn in_random_calls() {
    for ptx in [calling::generated_calls::PTX, calling_debugged::generated_calls::PTX] {
        assert_eq!(assert_twins_are_defined(ptx), calling::generated_calls::KERNELS.len());
        assert!(ptx.contains("$copy1"));
    }
}
