//! Tests the guards of functions that are not inlined.

use crate::arena::Arena;
use crate::random_calls::{KERNELS, Program};
use crate::support::assert_fails;
use crate::{gpu, in_each_build, in_own_process, overrun};
use guard_tests::kernels::calls;
use warpsmith::{ErrorKind, launch, synchronize};

#[test]
#[ignore = "needs a GPU"]
fn a_copy_knows_the_region_of_each_pointer() {
    let stream = gpu();
    let of_second = "wrote second[4], but second has 4 elements";
    for (kernels, expected) in [
        (in_each_build!(calls::to_a_buffer), of_second),
        (in_each_build!(calls::to_a_field), of_second),
        (in_each_build!(calls::to_either), of_second),
        (in_each_build!(calls::to_shared), "wrote byte 16 of tile, but tile has 16 bytes"),
        (
            in_each_build!(calls::to_local),
            "wrote byte 16 of its local memory, but its local memory has 16 bytes",
        ),
        (
            in_each_build!(calls::to_a_struct),
            "wrote outside of its buffers: the nearest is second[4], but second has 4 elements",
        ),
        (
            in_each_build!(calls::in_the_function),
            "wrote byte 16 of memory, but memory has 16 bytes",
        ),
    ] {
        for (build, kernel) in kernels {
            let run = |at: i32| {
                let mut first = Arena::new(&stream, &[0; 4], -1);
                let mut second = Arena::new(&stream, &[10, 11, 12, 13], -1);
                let launched = launch!(
                    kernel<<<1, 1, 0, &stream>>>(at, &mut first.view_mut(), &mut second.view_mut())
                );
                let found = overrun(&stream, launched);
                second.read();
                found.map_or(Ok(first.read()[0]), Err)
            };
            assert_eq!((run(0), run(3)), (Ok(10), Ok(13)), "{build} {kernel:?}");
            assert!(run(1 << 20).is_err() && run(-(1 << 20) - 4).is_err(), "{build} {kernel:?}");
            // A debug build passes pointers through its frame, and has other things in that.
            if build != "debugged" {
                assert_eq!(run(4), Err(format!("{} {expected}", kernel.name())), "{build}");
            }
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_copy_cannot_write_to_a_constant_buffer() {
    let stream = gpu();
    for (build, kernel) in in_each_build!(calls::to_a_constant_buffer) {
        let (first, mut second) =
            (Arena::new(&stream, &[1, 2], -1), stream.alloc_zeros::<i32>(1).unwrap());
        let found =
            overrun(&stream, launch!(kernel<<<1, 1, 0, &stream>>>(1, &first.view(), &mut second)));
        let expected = "to_a_constant_buffer wrote first[1], but first is read-only";
        assert_eq!(found.as_deref(), Some(expected), "{build}");
        assert!(first.is_unchanged());
    }
}

#[test]
#[ignore = "needs a GPU"]
fn an_overrun_in_a_copy_has_its_line() {
    let stream = gpu();
    let [mut first, mut second] = [(); 2].map(|()| stream.alloc_zeros::<i32>(4).unwrap());
    launch!(guard_tests::lined::calls::to_a_buffer<<<1, 1, 0, &stream>>>(4, &mut first, &mut second)).unwrap();
    assert_fails(synchronize(&stream), ErrorKind::Overrun, &["calls.cu:10;"]);
}

#[test]
#[ignore = "needs a GPU"]
fn unset_values_are_zero_on_both_sides_of_a_call() {
    let stream = gpu();
    for (build, kernel) in in_each_build!(calls::with_unset_values) {
        let [mut first, mut second] = [(); 2].map(|()| stream.clone_htod(&[7; 3]).unwrap());
        let launched = launch!(kernel<<<1, 1, 0, &stream>>>(2, &mut first, &mut second));
        assert_eq!(overrun(&stream, launched), None, "{build}");
        assert_eq!(stream.clone_dtoh(&first).unwrap(), [1, 0, 1], "{build}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_counted_barrier_in_a_copy_makes_an_overrun_fault() {
    in_own_process(&[], |stream| {
        warpsmith::on_overrun(stream.context(), warpsmith::Overrun::Report).unwrap();
        let [from, mut to] = [(); 2].map(|()| stream.alloc_zeros::<i32>(64).unwrap());
        launch!(calls::with_a_counted_barrier<<<1, 64, 0, stream>>>(&from, &mut to)).unwrap();
        synchronize(stream).unwrap();
        launch!(calls::with_a_counted_barrier<<<1, 64, 0, stream>>>(&from.slice(..32), &mut to))
            .unwrap();
        assert_fails(synchronize(stream), ErrorKind::Overrun, &["but from has 32 elements"]);
        assert!(stream.clone_dtoh(&to).is_err());
    });
}

#[test]
#[ignore = "needs a GPU"]
fn inlining_fuses_no_product_with_a_sum() {
    let stream = gpu();
    let factor = 1.0 + f32::EPSILON;
    let mut values = stream.clone_htod(&[1.0, factor, factor, factor * factor]).unwrap();
    assert_eq!(overrun(&stream, launch!(calls::unfused<<<1, 1, 0, &stream>>>(&mut values))), None);
    assert_eq!(stream.clone_dtoh(&values).unwrap()[0], 0.0);
}

/// The kernels of [`Program`] in one build.
macro_rules! random_kernels_of {
    ($build:ident) => {{
        use guard_tests::$build::generated_calls as of;
        let kernels: [_; KERNELS] = [
            of::calling_0,
            of::calling_1,
            of::calling_2,
            of::calling_3,
            of::calling_4,
            of::calling_5,
            of::calling_6,
            of::calling_7,
        ];
        kernels
    }};
}

#[test]
#[ignore = "needs a GPU"]
fn random_calls_do_what_the_host_does_and_stop_at_a_short_buffer() {
    let (stream, program) = (gpu(), Program::new(env!("CALLS_SEED").parse().unwrap()));
    let (mut exits, mut overruns) = (0, 0);
    let builds = [random_kernels_of!(calling), random_kernels_of!(calling_debugged)];
    for (index, kernel) in builds.into_iter().flat_map(|kernels| kernels.into_iter().enumerate()) {
        for i in [0, 1, 2, 3, 8, 11] {
            let (expected, sum) = program.run(index, i);
            let run = |lengths: [usize; 3]| {
                let [mut a, mut b, mut c] = lengths
                    .map(|length| Arena::new(&stream, &Vec::from_iter(0..length as u32), u32::MAX));
                let mut sum = stream.alloc_zeros::<u32>(1).unwrap();
                let launched = launch!(kernel<<<1, 1, 0, &stream>>>(
                    &mut a.view_mut(), &mut b.view_mut(), &mut c.view_mut(), &mut sum, i
                ));
                let found = overrun(&stream, launched);
                let buffers = [a.read(), b.read(), c.read()];
                found.map_or(Ok((buffers, stream.clone_dtoh(&sum).unwrap()[0])), Err)
            };
            let buffers =
                [0, 1, 2].map(|which| expected.arrays[which][..expected.needs[which]].to_vec());
            assert_eq!(run(expected.needs), Ok((buffers, sum.unwrap_or(0))), "{kernel:?} with {i}");
            // The compiler may drop the loads of a thread that goes on to exit.
            if sum.is_none() {
                exits += 1;
                continue;
            }
            for which in (0..3).filter(|which| expected.needs[*which] > 0) {
                let mut lengths = expected.needs;
                lengths[which] -= 1;
                let blamed = format!(" {}[{}], but", ["a", "b", "c"][which], lengths[which]);
                let message = run(lengths).unwrap_err();
                assert!(
                    message.contains(&blamed),
                    "{kernel:?} with {i}: `{message}` lacks `{blamed}`"
                );
                overruns += 1;
            }
        }
    }
    assert!(exits > 0 && overruns > 50, "{exits} exits and {overruns} overruns");
}

#[test]
#[ignore = "needs a GPU"]
fn a_branchy_loop_is_stopped_in_the_arm_that_overruns() {
    let stream = gpu();
    let table = stream.clone_htod(&[2, 0, 1, 9]).unwrap();
    for (build, kernel) in in_each_build!(calls::sum_by_index) {
        let run = |indices: [i32; 8]| {
            let indices = stream.clone_htod(&indices).unwrap();
            let mut sum = Arena::new(&stream, &[100], -1);
            let launched =
                launch!(kernel<<<1, 1, 0, &stream>>>(8, &indices, &table, &mut sum.view_mut()));
            overrun(&stream, launched).map_or(Ok(sum.read()[0]), Err)
        };
        assert_eq!(run([0, -1, 1, 1, -7, 2, 0, -1]), Ok(106), "{build}");
        let found = run([0, -1, 1, 1, -7, 2, 3, -1]).unwrap_err();
        assert_eq!(found, "sum_by_index read table[9], but table has 4 elements", "{build}");
    }
}
