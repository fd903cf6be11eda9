//! Streams that share an input overlap, and yet its writes and its free wait for all of them.

use crate::alone::in_own_process;
use crate::support::assert_fails;
use crate::{Gpu, SLOW, Tracking};
use stream_tests::kernels::work;
use warpsmith::cudarc::driver::{CudaSlice, CudaStream};
use warpsmith::{ErrorKind, Null, launch, synchronize};

#[test]
#[ignore = "needs a GPU"]
fn kernels_that_share_an_input_meet_whichever_stream_owns_it() {
    for tracking in [Tracking::On, Tracking::Off] {
        let gpu = Gpu::new(tracking);
        let streams = [gpu.stream(), gpu.stream(), gpu.stream(), gpu.context.default_stream()];
        let [first, second, third, default] = &streams;
        // The last two rounds have the default stream among those that must meet.
        for (round, (owner, readers)) in [
            (default, [first, second]),
            (first, [first, second]),
            (second, [first, second]),
            (third, [first, second]),
            (default, [first, default]),
            (default, [default, second]),
        ]
        .into_iter()
        .enumerate()
        {
            let input = owner.clone_htod(&[1]).unwrap();
            let mut outputs = readers.map(|stream| stream.alloc_zeros::<u32>(1).unwrap());
            work::arrivals.write(owner, &[0]).unwrap();
            for (stream, has_met) in readers.iter().zip(&mut outputs) {
                launch!(work::meet<<<1, 1, 0, stream>>>(&input, has_met, 2, 50 * SLOW)).unwrap();
            }
            let has_met = outputs.map(|output| output.stream().clone_dtoh(&output).unwrap());
            assert_eq!(has_met, [[1], [1]], "{tracking:?}, round {round}");
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_free_waits_for_a_reader_that_the_owner_has_overtaken() {
    for tracking in [Tracking::On, Tracking::Off] {
        let gpu = Gpu::new(tracking);
        let (owner, slow) = (gpu.stream(), gpu.stream());
        let input = owner.clone_htod(&[5]).unwrap();
        let (mut late, mut early) =
            (slow.alloc_zeros::<u32>(1).unwrap(), owner.alloc_zeros::<u32>(1).unwrap());
        owner.synchronize().unwrap();
        launch!(work::mix<<<1, 1, 0, &slow>>>(&input, &mut late, 0, SLOW)).unwrap();
        for _ in 0..2 {
            launch!(work::mix<<<1, 1, 0, &owner>>>(&input, &mut early, 0, 0)).unwrap();
        }
        // cudarc's own read replaces the buffer's event.
        owner.memcpy_dtod(&input, &mut early).unwrap();
        drop(input);
        // This gets the same address, and is no proof that the first buffer still exists.
        let successor = owner.clone_htod(&[9]).unwrap();
        launch!(work::mix<<<1, 1, 0, &owner>>>(&successor, &mut early, 0, 0)).unwrap();
        assert_eq!(slow.clone_dtoh(&late).unwrap(), [5]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_write_waits_for_the_readers_on_all_streams() {
    let gpu = Gpu::new(Tracking::On);
    let streams = [gpu.stream(), gpu.stream(), gpu.stream()];
    let [slow, quick, writer] = &streams;
    for owner in &streams {
        for (is_safe, is_cudarcs_write) in [(true, false), (false, false), (false, true)] {
            let mut shared = owner.clone_htod(&[5]).unwrap();
            let ones = writer.clone_htod(&[1]).unwrap();
            let (mut late, mut early) =
                (slow.alloc_zeros::<u32>(1).unwrap(), quick.alloc_zeros::<u32>(1).unwrap());
            let mix = |stream: &CudaStream,
                       from: &CudaSlice<u32>,
                       to: &mut CudaSlice<u32>,
                       cycles: i64| {
                if is_safe {
                    launch!(work::mix<<<1, 1, 0, stream>>>(from, to, 0, cycles))
                } else {
                    unsafe {
                        launch!(work::mix.unguarded()<<<1, 1, 0, stream>>>(from, to, 0, cycles))
                    }
                }
            };
            mix(slow, &shared, &mut late, SLOW).unwrap();
            mix(quick, &shared, &mut early, 0).unwrap();
            mix(quick, &shared, &mut early, 0).unwrap();
            if is_cudarcs_write {
                writer.memset_zeros(&mut shared).unwrap();
            } else {
                mix(writer, &ones, &mut shared, 0).unwrap();
            }
            assert_eq!(slow.clone_dtoh(&late).unwrap(), [5]);
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_owner_does_not_wait_for_ever_for_a_reader_that_faults() {
    in_own_process(&[], |default| {
        let [owner, reader] = [(); 2].map(|()| default.context().new_stream().unwrap());
        let input = owner.clone_htod(&[5]).unwrap();
        launch!(work::mix<<<1, 1, 0, &reader>>>(&input, Null, 0, SLOW)).unwrap();
        assert_fails(synchronize(&owner), ErrorKind::Overrun, &["mix "]);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn the_owners_later_read_does_not_release_its_write() {
    for tracking in [Tracking::On, Tracking::Off] {
        for has_two_handles in [false, true] {
            let gpu = Gpu::new(tracking);
            let owner = gpu.stream();
            // cudarc orders nothing between two of its handles to one context.
            let context =
                if has_two_handles { warpsmith::context(0).unwrap() } else { gpu.context.clone() };
            let slow = context.new_stream().unwrap();
            let [mut shared, ones, mut spare] = [5, 1, 0].map(|n| owner.clone_htod(&[n]).unwrap());
            let mut late = slow.alloc_zeros::<u32>(1).unwrap();
            owner.synchronize().unwrap();
            launch!(work::mix<<<1, 1, 0, &slow>>>(&shared, &mut late, 0, SLOW)).unwrap();
            // cudarc's own read replaces the event that would hold the write back.
            owner.memcpy_dtod(&shared, &mut spare).unwrap();
            if has_two_handles && tracking == Tracking::On {
                owner.memset_zeros(&mut shared).unwrap();
            } else {
                launch!(work::mix<<<1, 1, 0, &owner>>>(&ones, &mut shared, 0, 0)).unwrap();
            }
            launch!(work::mix<<<1, 1, 0, &owner>>>(&shared, &mut spare, 0, 0)).unwrap();
            assert_eq!(slow.clone_dtoh(&late).unwrap(), [5], "{tracking:?}, {has_two_handles}");
        }
    }
}
