//! These tests check the bytes that the driver receives for each kind of argument.

use crate::support::assert_fails;
use crate::{Stream, on_two_gpus};
use launch_tests::kernels::arguments::{Affine, Mode, Tag};
use launch_tests::kernels::{arguments as k, basics};
use stand_in_driver::StandIn;
use warpsmith::cudarc::driver::{CudaSlice, DevicePtr};
use warpsmith::float::{F8E4M3, F8E5M2, bf16, f16};
use warpsmith::{DynArg, ErrorKind, Null, RawPtr, launch};

macro_rules! bytes {
    ($($value:expr),*) => { vec![$($value.to_ne_bytes().to_vec()),*] };
}

fn address<T>(buffer: &CudaSlice<T>, stream: &Stream) -> u64 {
    buffer.device_ptr(stream).0
}

fn passed(driver: &StandIn) -> Vec<Vec<Vec<u8>>> {
    driver.calls_of("cuLaunchKernel").iter().map(|launch| launch.arguments()).collect()
}

#[test]
fn numbers_take_their_parameters_width() {
    on_two_gpus(|driver, [_, stream]| {
        driver.parameters("numbers", &[1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 16, 8]);
        let mut out = stream.alloc_zeros::<f64>(12).unwrap();
        let (seven, nine, erased) = (7_u64, 9_usize, k::numbers.erase());
        unsafe {
            launch!(k::numbers<<<1, 1, 0, &stream>>>(true, -2, 3, -4, 5, -6, seven as _, -8_isize, nine, 10.5, -11.25, 12 << 64, &mut out)).unwrap();
            launch!(erased<<<1, 1, 0, &stream>>>(true, -2, 3, -4, 5, -6_i32, 7, -8, nine, 10.5, -11.25, 12 << 64, &mut out)).unwrap();
        }
        let mut expected = bytes![1_u8, (-2_i8), 3_u8, (-4_i16), 5_u16, (-6_i32), 7_u32, (-8_i64)];
        expected.extend(bytes![9_u64, 10.5_f32, (-11.25_f64), (12_i128 << 64)]);
        expected.extend(bytes![address(&out, &stream)]);
        assert_eq!(passed(driver), [expected.clone(), expected]);
    });
}

#[test]
fn small_floats_keep_their_bits() {
    on_two_gpus(|driver, [_, stream]| {
        driver.parameters("small_floats", &[2, 2, 1, 1, 8, 8]);
        let (a, b) = (f16::from_bits(0x3e01), bf16::from_bits(0xc021));
        let (c, d) = (F8E4M3::from_bits(0x46), F8E5M2::from_bits(0xc4));
        unsafe { launch!(k::small_floats<<<1, 1, 0, &stream>>>(a, b, c, d, Null, None)) }.unwrap();
        assert_eq!(
            passed(driver),
            [bytes![0x3e01_u16, 0xc021_u16, 0x46_u8, 0xc4_u8, 0_u64, 0_u64]]
        );
    });
}

#[test]
fn structs_pass_by_value_however_they_are_written() {
    on_two_gpus(|driver, [stream, _]| {
        driver.parameters("structs", &[1, 8, 1, 8]);
        let (tag, affine) = (Tag::default(), Affine { scale: 3.0, offset: -4 });
        unsafe {
            launch!(k::structs<<<1, 1, 0, &stream>>>(tag, affine, Mode::Negate, Null)).unwrap();
            launch!(k::structs<<<1, 1, 0, &stream>>>(&tag, &affine, &Mode::Negate, Null)).unwrap();
            launch!(k::structs.erase()<<<1, 1, 0, &stream>>>(tag, &affine, DynArg::value(Mode::Negate), Null))
                .unwrap();
        }
        let expected = [vec![0], bytes![3.0_f32, (-4_i32)].concat(), vec![1], vec![0; 8]];
        assert_eq!(passed(driver), [expected.clone(), expected.clone(), expected]);
    });
}

#[test]
fn pointers_are_device_addresses() {
    on_two_gpus(|driver, [stream, _]| {
        driver.parameters("pointers", &[8; 5]);
        let [floats, mut out] = [(); 2].map(|()| stream.alloc_zeros::<f32>(4).unwrap());
        let indices = stream.alloc_zeros::<usize>(4).unwrap();
        let absent: Option<&CudaSlice<f32>> = None;
        unsafe {
            launch!(k::pointers<<<1, 1, 0, &stream>>>(Some(&floats), &indices, RawPtr(0x1238), &indices.slice(2..), &mut out.slice_mut(1..))).unwrap();
            launch!(k::pointers.erase()<<<1, 1, 0, &stream>>>(absent, Null, DynArg::buffer(&floats), &indices, DynArg::buffer_mut(&mut out))).unwrap();
        }
        let (floats, out) = (address(&floats, &stream), address(&out, &stream));
        let indices = address(&indices, &stream);
        let expected = [
            bytes![floats, indices, 0x1238_u64, (indices + 16), (out + 4)],
            bytes![0_u64, 0_u64, floats, indices, out],
        ];
        assert_eq!(passed(driver), expected);
    });
}

#[test]
#[rustfmt::skip]
fn more_arguments_than_a_type_lists_keep_their_order() {
    on_two_gpus(|driver, [stream, _]| {
        driver.parameters("seventy_one", &[&[4; 70][..], &[8]].concat());
        unsafe {
            launch!(k::seventy_one<<<1, 1, 0, &stream>>>(
                0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23,
                24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46,
                47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69,
                RawPtr(70)
            ))
        }.unwrap();
        let numbers = (0..70_i32).flat_map(|number| bytes![number]);
        assert_eq!(passed(driver), [numbers.chain(bytes![70_u64]).collect::<Vec<_>>()]);
    });
}

#[test]
fn a_buffer_is_waited_for_before_the_launch_and_recorded_after_it() {
    on_two_gpus(|driver, [stream, _]| {
        let [x, mut y] = [(); 2].map(|()| stream.alloc_zeros::<f32>(4).unwrap());
        unsafe { launch!(basics::saxpy<<<1, 4, 0, &stream>>>(4, 2.0, Null, Null)) }.unwrap();
        driver.forget_calls();
        unsafe { launch!(basics::saxpy<<<1, 4, 0, &stream>>>(4, 2.0, &x, &mut y)) }.unwrap();

        let mut calls = driver.calls();
        // These questions tell whether another stream has read `x` before.
        calls.retain(|call| !["cuStreamIsCapturing", "cuStreamGetId"].contains(&&*call.function));
        let functions: Vec<&str> = calls.iter().map(|call| call.function.as_str()).collect();
        // The launch waits for earlier writes to `x`, and then for earlier reads and writes of `y`.
        let (wait, record) = ("cuStreamWaitEvent", "cuEventRecord");
        assert_eq!(functions, [wait, wait, wait, "cuLaunchKernel", record, record]);
        assert_eq!(calls[5].field("event"), calls[2].field("event"));
        assert!(calls.iter().all(|call| call.field("stream") == calls[3].field("stream")));
    });
}

#[test]
fn wrong_arguments_never_reach_the_driver() {
    on_two_gpus(|driver, [stream, _]| {
        let saxpy = basics::get("saxpy").unwrap();
        let x = stream.alloc_zeros::<f32>(1).unwrap();
        let doubles = stream.alloc_zeros::<f64>(1).unwrap();
        let refused = |result, why| assert_fails(result, ErrorKind::Arguments, &[why]);
        unsafe {
            refused(launch!(saxpy<<<1, 1, 0, &stream>>>(1, 2.0, &x)), "the launch passes 3");
            refused(
                launch!(saxpy<<<1, 1, 0, &stream>>>(1, 2.0, &x, Null, 5)),
                "the launch passes 5",
            );
            refused(
                launch!(saxpy<<<1, 1, 0, &stream>>>(1.5, 2.0, &x, Null)),
                "floating-point literal",
            );
            refused(
                launch!(saxpy<<<1, 1, 0, &stream>>>(1, 1e39, &x, Null)),
                "floating-point literal",
            );
            refused(
                launch!(saxpy<<<1, 1, 0, &stream>>>(1 << 31, 2.0, &x, Null)),
                "integer literal",
            );
            refused(
                launch!(saxpy<<<1, 1, 0, &stream>>>(1_u32, 2.0, &x, Null)),
                "cannot take `u32`",
            );
            refused(
                launch!(saxpy<<<1, 1, 0, &stream>>>(Null, 2.0, &x, Null)),
                "cannot take a pointer",
            );
            refused(launch!(saxpy<<<1, 1, 0, &stream>>>(1, 2.0, &doubles, Null)), "buffer of f64");
            refused(launch!(saxpy<<<1, 1, 0, &stream>>>(1, 2.0, &x, &x)), "a `&` buffer of f32");
            refused(
                launch!(k::by_size<<<1, 1, 0, &stream>>>(DynArg::value([0_u8; 12]))),
                "`Bytes<8>`, and cannot take a value of 12 bytes",
            );
        }
        assert_eq!(driver.calls_of("cuLaunchKernel"), []);
    });
}

/// `c_char` is `u8` on Arm, so this test matters most when CI type-checks it for aarch64.
#[test]
fn a_char_takes_c_char_and_i8() {
    on_two_gpus(|driver, [stream, _]| {
        let letters = launch_tests::kernels::arguments::letters;
        let mut native = stream.alloc_zeros::<std::ffi::c_char>(1).unwrap();
        let mut signed = stream.alloc_zeros::<i8>(1).unwrap();
        let letter: std::ffi::c_char = 65;
        driver.parameters("letters", &[1]);
        unsafe { launch!(letters<<<1, 1, 0, &stream>>>(letter, &mut native)) }.unwrap();
        unsafe { launch!(letters<<<1, 1, 0, &stream>>>(65_i8, &mut signed)) }.unwrap();
        unsafe { launch!(letters.erase()<<<1, 1, 0, &stream>>>(letter, &mut native)) }.unwrap();
        assert_eq!(crate::each(driver, "cuLaunchKernel", "arguments"), ["41,"; 3]);
    });
}
