//! Launches and `Arguments` check generated types and options at run time. These tests run against
//! the stand-in driver.
#![cfg(target_os = "linux")]
#![allow(clippy::undocumented_unsafe_blocks, reason = "the stand-in runs no kernel")]

#[path = "../../launch/tests/support/mod.rs"]
mod support;

use ffi_tests::{lenient, strict};
use stand_in_driver::{Gpu, StandIn, in_own_process};
use std::sync::Arc;
use strict::shapes::geometry::{Act, Params};
use strict::shapes::{self, Flags};
use support::assert_fails;
use warpsmith::cudarc::driver::{CudaStream, sys};
use warpsmith::vector::{Float2, Float4};
use warpsmith::{
    Arguments, DynArg, ErrorKind, Null, RawPtr, Swizzle, TensorMap, TextureHandle, launch,
};

fn on_a_gpu(test: impl FnOnce(&StandIn, &Arc<CudaStream>)) {
    in_own_process(&[Gpu::HOPPER], |driver| {
        test(driver, &warpsmith::context(0).unwrap().new_stream().unwrap())
    });
}

fn last_arguments(driver: &StandIn) -> Vec<Vec<u8>> {
    driver.calls_of("cuLaunchKernel").pop().unwrap().arguments()
}

#[test]
fn an_array_of_literals_passes_for_a_vector() {
    on_a_gpu(|driver, s| {
        driver.parameters("shift", &[8]);
        let expected = [[1.0_f32.to_le_bytes(), (-2.0_f32).to_le_bytes()].concat()];
        unsafe { launch!(shapes::shift<<<1, 1, 0, s>>>([1.0, -2.0], Null, Null)) }.unwrap();
        assert_eq!(last_arguments(driver), expected);
    });
}

#[test]
fn a_buffer_of_lanes_must_be_aligned_for_its_vector() {
    on_a_gpu(|_, s| {
        let (lanes, mut vectors) =
            (s.alloc_zeros::<f32>(16).unwrap(), s.alloc_zeros::<Float4>(4).unwrap());
        let (by, aligned, askew) = (Float2::default(), lanes.slice(4..), lanes.slice(1..));
        unsafe { launch!(shapes::shift<<<1, 1, 0, s>>>(by, &aligned, &mut vectors)) }.unwrap();
        let refused = unsafe { launch!(lenient::shapes::shift<<<1, 1, 0, s>>>(by, &askew, Null)) };
        assert_fails(refused, ErrorKind::Arguments, &["aligned to 16 bytes"]);
        let refused = unsafe { launch!(shapes::shift<<<1, 1, 0, s>>>(by, &askew, &mut vectors)) };
        assert_fails(
            refused,
            ErrorKind::Arguments,
            &["argument 2 of shift(", "aligned to 16 bytes, and starts 4 bytes past"],
        );
        let refused =
            unsafe { launch!(shapes::shift.erase()<<<1, 1, 0, s>>>(by, Null, RawPtr(8))) };
        assert_fails(refused, ErrorKind::Arguments, &["argument 3", "8 bytes past"]);
        let refused = unsafe { ffi_tests::library::ops::ffi_first_lane(&askew) };
        assert_fails(
            refused,
            ErrorKind::Arguments,
            &["argument 1 of ffi_first_lane", "aligned to 16"],
        );
    });
}

#[test]
fn types_hold_where_arguments_are_checked_at_run_time() {
    on_a_gpu(|_, s| {
        let [choose, shift, fetch] =
            [shapes::choose.erase(), shapes::shift.erase(), strict::textures::fetch.erase()];
        let (ints, lanes) = (s.alloc_zeros::<i32>(4).unwrap(), s.alloc_zeros::<f32>(4).unwrap());
        unsafe {
            launch!(choose<<<1, 1, 0, s>>>(Act::Relu, &Flags::READ, Null)).unwrap();
            let refused =
                launch!(lenient::shapes::choose.erase()<<<1, 1, 0, s>>>(5_u8, 1.0_f32, Null));
            assert_fails(refused, ErrorKind::Arguments, &["is of type `Act`"]);
            let refused = launch!(choose<<<1, 1, 0, s>>>(Act::Relu, 1.0_f32, Null));
            assert_fails(
                refused,
                ErrorKind::Arguments,
                &["argument 2", "is of type `Flags`, and cannot take `f32`"],
            );
            let refused =
                launch!(shapes::choose<<<1, 1, 0, s>>>(DynArg::value(5_u8), Flags::READ, Null));
            assert_fails(
                refused,
                ErrorKind::Arguments,
                &["is of type `Act`, and cannot take `u8`"],
            );

            launch!(shift<<<1, 1, 0, s>>>([0_f32; 2], &lanes, Null)).unwrap();
            let refused = launch!(shift<<<1, 1, 0, s>>>([0_f32; 2], &ints, Null));
            assert_fails(
                refused,
                ErrorKind::Arguments,
                &["`*const Float4`, and cannot take a `&` buffer of i32"],
            );
            let refused = launch!(shift<<<1, 1, 0, s>>>([0_i32; 2], Null, Null));
            assert_fails(
                refused,
                ErrorKind::Arguments,
                &["`Float2`, and cannot take a value of 8 bytes (`[i32; 2]`)"],
            );

            launch!(fetch<<<1, 1, 0, s>>>(TextureHandle(1), 0, Null)).unwrap();
            assert_fails(
                launch!(fetch<<<1, 1, 0, s>>>(1, 0, Null)),
                ErrorKind::Arguments,
                &["`TextureHandle`"],
            );
            assert_fails(
                launch!(fetch<<<1, 1, 0, s>>>(1_u64, 0, Null)),
                ErrorKind::Arguments,
                &["`TextureHandle`"],
            );
        }
    });
}

#[test]
fn strict_needs_cooperative_and_shared_of_a_kernel_in_a_variable_too() {
    on_a_gpu(|_, s| {
        let (together, staged, nothing) = (shapes::together, shapes::staged, 0);
        unsafe {
            let refused = launch!(together<<<1, 1, 0, s>>>(Null));
            assert_fails(
                refused,
                ErrorKind::Refused,
                &["a cooperative launch is what together needs", "add `cooperative`"],
            );
            let refused = launch!(staged(Null), stream = s, grid = 1, block = 1);
            assert_fails(
                refused,
                ErrorKind::Refused,
                &["0 bytes is under the 1 that staged (staged<32>) needs (extern __shared__)"],
            );
            launch!(together<<<1, 1, 0, s>>>(Null), cooperative).unwrap();
            launch!(staged<<<1, 1, { 0 }, s>>>(Null)).unwrap();
            launch!(staged<<<1, 1, nothing, s>>>(Null)).unwrap();
            launch!(lenient::shapes::together<<<1, 1, 0, s>>>(Null)).unwrap();
            launch!(lenient::shapes::staged<<<1, 1, 0, s>>>(Null)).unwrap();
        }
    });
}

#[test]
fn a_list_passes_each_kind_of_argument_and_is_checked() {
    on_a_gpu(|driver, s| {
        driver
            .parameters("apply", &[4])
            .parameters("choose", &[1, 4, 8])
            .parameters("sum_tiles", &[8]);
        let mut out = s.alloc_zeros::<i32>(1).unwrap();
        let mut list = Arguments::new();
        list.push(Act::Relu).push(DynArg::value(Flags::WRITE));
        let refused = unsafe { launch!(shapes::choose<<<1, 1, 0, s>>>(..list)) };
        assert_fails(
            refused,
            ErrorKind::Arguments,
            &["takes 3 arguments, but the launch passes 2"],
        );
        list.push(Some(&mut out));
        for _again in 0..2 {
            unsafe { launch!(shapes::choose(..list), stream = s, grid = 1, block = 1) }.unwrap();
        }
        let address = warpsmith::ConstPtr::from(&out).address();
        assert_eq!(
            last_arguments(driver),
            [&[5][..], &2_i32.to_le_bytes(), &address.to_le_bytes()]
        );

        let list = &mut Arguments::new();
        list.push(Params { rows: 7, ..Default::default() });
        unsafe { launch!(shapes::apply<<<1, 1, 0, s>>>(..list)) }.unwrap();
        assert_eq!(last_arguments(driver), [7_i32.to_le_bytes()]);
        list.clear();
        list.push([0_u8; 32]);
        assert_fails(
            unsafe { launch!(shapes::apply<<<1, 1, 0, s>>>(..list)) },
            ErrorKind::Arguments,
            &["`Params`"],
        );
        list.clear();
        list.push(sys::CUtensorMap { opaque: [3; 16] }).push(Null);
        unsafe { launch!(strict::tma::sum_tiles<<<1, 1, 0, s>>>(..list)) }.unwrap();
        assert_eq!(last_arguments(driver), [3_u64.to_le_bytes()]);
    });
}

#[test]
fn a_tensor_map_names_the_rule_that_it_breaks() {
    on_a_gpu(|_, s| {
        let (floats, ints) =
            (s.alloc_zeros::<f32>(4096).unwrap(), s.alloc_zeros::<i32>(64).unwrap());
        let tiled = |shape, tile| TensorMap::tiled::<_, 2>(&floats, shape, tile);
        let fine = || tiled([64, 64], [32, 8]);
        for (made, rule) in [
            (TensorMap::tiled(&floats, [4; 6], [4; 6]).build(), "it has 6 axes"),
            (TensorMap::tiled(&floats, [], []).build(), "it has 0 axes"),
            (
                TensorMap::tiled(&floats.slice(1..), [64], [4]).build(),
                "aligned to 16 bytes, and starts 4 bytes past",
            ),
            (tiled([64, 0], [32, 8]).build(), "shape[1] is 0, and must be 1 to 4294967296"),
            (tiled([64, 64], [32, 257]).build(), "tile[1] is 257, and must be 1 to 256"),
            (tiled([64, 64], [6, 8]).build(), "tile[0] is 24 bytes, and must be a multiple of 16"),
            (tiled([64, 64], [256, 256]).build(), "a tile has 262144 bytes"),
            (
                tiled([63, 64], [32, 8]).build(),
                "the stride of axis 1 is 252 bytes, and must be a multiple of 16",
            ),
            (tiled([64, 65], [32, 8]).build(), "needs 4160 elements, and the buffer has 4096"),
            (fine().strides([2, 64]).build(), "strides[0] is 2"),
            (fine().strides([1, usize::MAX - 3]).build(), "under 2^40"),
            (fine().steps([2, 1]).build(), "steps[0] is 2, and must be 1"),
            (fine().steps([1, 9]).build(), "steps[1] is 9, and must be 1 to 8"),
            (fine().swizzle(Swizzle::Bytes64).build(), "128 bytes, which is over the swizzle's 64"),
            (fine().l2_promotion(32).build(), "`l2_promotion` is 32"),
            (
                TensorMap::tiled(&ints, [64], [4]).fill_with_nan(true).build(),
                "`fill_with_nan` needs",
            ),
        ] {
            assert_fails(made, ErrorKind::Arguments, &[rule]);
        }
    });
}

#[test]
fn a_tensor_map_needs_hopper() {
    in_own_process(&[Gpu::TURING], |_| {
        let buffer =
            warpsmith::context(0).unwrap().default_stream().alloc_zeros::<f32>(64).unwrap();
        assert_fails(
            TensorMap::tiled(&buffer, [64], [4]).build(),
            ErrorKind::Refused,
            &["needs sm_90", "is sm_75"],
        );
    });
}

#[test]
fn the_longest_axis_of_a_tensor_map_follows_the_driver() {
    in_own_process(&[Gpu::HOPPER], |driver| {
        let buffer =
            warpsmith::context(0).unwrap().default_stream().alloc_zeros::<f32>(64).unwrap();
        for (version, most) in [(13040, 1_usize << 32), (13050, 1 << 31)] {
            driver.version(version);
            let made = TensorMap::tiled(&buffer, [4, most + 1], [4, 1]).strides([1, 0]).build();
            assert_fails(made, ErrorKind::Arguments, &[&format!("must be 1 to {most}")]);
        }
    });
}
