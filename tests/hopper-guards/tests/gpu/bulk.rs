//! Bulk copies without a tensor map, and the address of an `mbarrier`.

use crate::arena::Arena;
use crate::{CANARY, assert_faults, each_alone, on_hopper, overrun, rounds, staged};
use fastrand::Rng;
use hopper_guard_tests::kernels::raw;
use warpsmith::launch;

/// An offset or size that is mostly a multiple of 16 up to `most`, and otherwise anything.
fn operand(random: &mut Rng, most: i32) -> i32 {
    match random.u32(..16) {
        0 => random.i32(-32..most + 32),
        1 => random.i32(..) & !15,
        2 => [-16, most + 16, 1 << 20, i32::MIN][random.usize(..4)],
        _ => random.i32(0..=most) & !15,
    }
}

fn fits(at: i32, bytes: u32, size: usize) -> bool {
    let is_inside = at >= 0 && at as usize + bytes as usize <= size;
    (at as u32 | bytes).is_multiple_of(16) && (bytes == 0 || is_inside)
}

#[test]
#[ignore = "needs a GPU"]
fn a_store_is_made_exactly_if_both_its_ranges_fit() {
    on_hopper(0, &mut |stream, random| {
        for _ in 0..4 * rounds() {
            let (words, shared) = (random.usize(20..40), 4 * random.usize(20..40));
            let [to_at, staged_at, bytes] = [64, 64, 96].map(|most| operand(random, most));
            // The way 2 skips both of the kernel's copies.
            let (bytes, way) = (bytes as u32, [0, 0, 1, 1, 2][random.usize(..5)]);
            if bytes == 0 && !(fits(to_at, 16, 4 * words) && fits(staged_at, 16, shared)) {
                continue;
            }
            let mut to = Arena::witnessed(stream, &vec![7; words], CANARY);
            let launched = launch!(raw::bulk_store<<<1, 1, shared, stream>>>(&mut to.view_mut(), to_at, staged_at, bytes, way));
            let is_valid = fits(to_at, bytes, 4 * words) && fits(staged_at, bytes, shared);
            let case =
                format!("{bytes} bytes from {staged_at} of {shared} to {to_at} of {words} words");
            assert_eq!(overrun(stream, launched).is_none(), is_valid || way == 2, "{case}");
            let mut expected = vec![7; words];
            if is_valid && way != 2 {
                for word in 0..bytes as usize / 4 {
                    expected[to_at as usize / 4 + word] =
                        7 * way as u32 + staged(0, staged_at as usize / 4 + word);
                }
            }
            assert_eq!(to.read(), expected, "{case}");
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_load_may_end_where_its_buffer_and_its_variable_do() {
    on_hopper(0, &mut |stream, random| {
        for _ in 0..rounds() {
            let [from_at, staged_at, bytes] = [0, 0, 1].map(|least| 16 * random.u32(least..20));
            let values: Vec<u32> = (0..(from_at + bytes) / 4).collect();
            let (from, shared) = (Arena::witnessed(stream, &values, CANARY), staged_at + bytes);
            let mut to = stream.alloc_zeros::<u32>(shared as usize / 4).unwrap();
            let launched = launch!(raw::bulk_load<<<1, 32, shared, stream>>>(&from.view(), &mut to, from_at as i32, staged_at as i32, bytes, 8));
            assert_eq!(overrun(stream, launched), None);
            let copied = stream.clone_dtoh(&to).unwrap().split_off(staged_at as usize / 4);
            assert_eq!(copied, values[from_at as usize / 4..]);
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_load_that_overruns_faults_since_the_other_threads_wait_for_it() {
    let cases = [
        (16, 0, 64, 0, "read from[19], but from has 16 elements"),
        (0, 80, 64, 0, "wrote byte 143 of staged, but staged has 128 bytes"),
        (0, 0, 24, 0, "a bulk copy whose size or address is not a multiple of 16 bytes"),
        (0, 0, 64, 16, "barriers has 16 bytes"),
    ];
    each_alone(cases.len() as u64, &mut |case, stream, _| {
        let (from_at, staged_at, bytes, barrier_at, expected) = cases[case as usize];
        let (from, mut to) =
            (stream.alloc_zeros::<u32>(16).unwrap(), stream.alloc_zeros::<u32>(32).unwrap());
        let launched = launch!(raw::bulk_load<<<1, 64, 128, stream>>>(&from, &mut to, from_at, staged_at, bytes, barrier_at));
        assert_faults(stream, launched, expected);
    });
}
