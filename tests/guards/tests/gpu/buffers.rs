//! Tests that accesses stay within their buffers, however a kernel passes its pointers around.

use crate::arena::Arena;
use crate::{gpu, in_each_build, overrun};
use guard_tests::kernels::{buffers, types};
use std::sync::Arc;
use warpsmith::cudarc::driver::{CudaStream, DevicePtr};
use warpsmith::{Null, launch, synchronize};

/// Indices that lie outside a buffer of 8 elements.
const OUTSIDE: [i64; 9] = [8, 9, -1, -200, 1 << 20, 1 << 30, 1 << 32, -(1 << 40), 1 << 60];

#[test]
#[ignore = "needs a GPU"]
fn an_overrun_names_the_kernel_the_element_the_thread_and_the_lines() {
    let stream = gpu();
    let (x, mut y) =
        (stream.clone_htod(&[1.0_f32; 101]).unwrap(), Arena::new(&stream, &[1.0_f32; 100], -1.0));
    let line = line!() + 1;
    launch!(buffers::saxpy<<<4, 64, 0, &stream>>>(101, 2.0, &x, &mut y.view_mut())).unwrap();
    let expected = format!(
        "saxpy wrote y[100], but y has 100 elements (block 1, thread 36; launched at {}:{})",
        file!(),
        line
    );
    assert_eq!(synchronize(&stream).unwrap_err().to_string(), expected);
    assert_eq!(y.read(), [3.0; 100]);
    synchronize(&stream).expect("it is reported once");

    let mut to = stream.alloc_zeros::<i32>(1).unwrap();
    launch!(buffers::in_a_grid<<<(3, 3), (2, 2, 2), 0, &stream>>>(&mut to)).unwrap();
    let message = synchronize(&stream).unwrap_err().to_string();
    assert!(
        message.contains("to[-1], but to has 1 element (block (0, 2), thread (0, 0, 1);"),
        "{message}"
    );

    // The message has the line of the call in the kernel, and not a line of CUDA's header.
    launch!(guard_tests::lined::buffers::count<<<1, 1, 0, &stream>>>(&mut to, 1)).unwrap();
    let message = synchronize(&stream).unwrap_err().to_string();
    assert!(
        message.contains("(block 0, thread 0, at kernels/buffers.cu:12; launched at"),
        "{message}"
    );
}

#[test]
#[ignore = "needs a GPU"]
fn every_way_to_write_stays_within_its_view() {
    let stream = gpu();
    let kernels = [
        in_each_build!(buffers::poke),
        in_each_build!(buffers::count),
        in_each_build!(buffers::through_memory),
        in_each_build!(buffers::through_a_call),
        in_each_build!(buffers::through_a_struct),
        in_each_build!(buffers::in_assembly),
    ];
    for (build, kernel) in kernels.concat() {
        for at in [0, 7].into_iter().chain(OUTSIDE) {
            let mut to = Arena::new(&stream, &[0; 8], -1);
            let found =
                overrun(&stream, launch!(kernel<<<1, 1, 0, &stream>>>(&mut to.view_mut(), at)));
            let expected: Vec<i32> = (0..8).map(|index| if index == at { 7 } else { 0 }).collect();
            assert_eq!(
                (to.read(), found.is_some()),
                (expected, !(0..8).contains(&at)),
                "{build} {kernel:?} at {at}: {found:?}"
            );
            let is_traced = build != "debugged"
                && !["through_memory", "through_a_struct"].contains(&kernel.name());
            if let Some(message) = found.filter(|_| is_traced || at.abs() < 1000) {
                assert!(
                    message.ends_with(&format!("to[{at}], but to has 8 elements")),
                    "{build}: {message}"
                );
            }
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn reads_and_writes_through_const_are_stopped_too() {
    let stream = gpu();
    let (from, mut to) = (Arena::new(&stream, &[5; 8], -1), stream.alloc_zeros::<i32>(1).unwrap());
    for (build, peek) in in_each_build!(buffers::peek) {
        for at in OUTSIDE {
            let found =
                overrun(&stream, launch!(peek<<<1, 1, 0, &stream>>>(&from.view(), at, &mut to)));
            assert_eq!(
                found.unwrap(),
                format!("peek read from[{at}], but from has 8 elements"),
                "{build}"
            );
        }
        let found = overrun(&stream, launch!(peek<<<1, 1, 0, &stream>>>(Null, 3, &mut to)));
        assert_eq!(found.unwrap(), "peek read byte 12 of from, but from is null");
    }
    assert_eq!(stream.clone_dtoh(&to).unwrap(), [0]);
    // Four times this index wraps to the address of an element, which may be read.
    assert_eq!(
        overrun(
            &stream,
            launch!(buffers::peek<<<1, 1, 0, &stream>>>(&from.view(), (1 << 62) + 1, &mut to))
        ),
        None
    );

    let mut writable = Arena::new(&stream, &[5; 8], -1);
    for (_, poke) in in_each_build!(buffers::poke_const) {
        let found =
            overrun(&stream, launch!(poke<<<1, 1, 0, &stream>>>(&mut writable.view_mut(), 3)));
        assert_eq!(found.unwrap(), "poke_const wrote to[3], but to is read-only");
    }
    assert_eq!(writable.read(), [5; 8]);
}

#[test]
#[ignore = "needs a GPU"]
fn the_whole_width_of_an_access_counts() {
    let stream = gpu();
    for length in 0..=8 {
        let mut to = Arena::new(&stream, &[0; 8], -1).shortened(length);
        let found = overrun(
            &stream,
            launch!(buffers::poke_wide<<<1, 1, 0, &stream>>>(&mut to.view_mut(), 1)),
        );
        let expected =
            format!("poke_wide wrote to[{}], but to has {length} element", length.max(4));
        assert_eq!(
            found.map(|message| message.starts_with(&expected)),
            (length < 8).then_some(true),
            "{length}"
        );
        assert_eq!(to.read().contains(&7), length == 8);
    }
    let mut shorts = Arena::new(&stream, &[0_u16; 3], 9);
    assert_eq!(
        overrun(
            &stream,
            launch!(buffers::poke_byte<<<1, 1, 0, &stream>>>(&mut shorts.view_mut(), 5))
        ),
        None
    );
    let found = overrun(
        &stream,
        launch!(buffers::poke_byte<<<1, 1, 0, &stream>>>(&mut shorts.view_mut(), 6)),
    );
    assert_eq!(found.unwrap(), "poke_byte wrote to[3], but to has 3 elements");
    assert_eq!(shorts.read(), [0, 0, 7 << 8]);
    let (doubles, mut to) =
        (stream.alloc_zeros::<f64>(2).unwrap(), stream.alloc_zeros::<u32>(1).unwrap());
    let found =
        overrun(&stream, launch!(buffers::peek_half<<<1, 1, 0, &stream>>>(&doubles, 12, &mut to)));
    assert_eq!(found.unwrap(), "peek_half read from[2], but from has 2 elements");
}

#[test]
#[ignore = "needs a GPU"]
fn a_difference_of_pointers_is_an_offset() {
    let stream = gpu();
    let (text, mut to) =
        (stream.clone_htod(&[1_i8, 1, 0]).unwrap(), Arena::new(&stream, &[0_i8; 3], -1));
    assert_eq!(
        overrun(
            &stream,
            launch!(buffers::at_the_end_of<<<1, 1, 0, &stream>>>(&text, &mut to.view_mut()))
        ),
        None
    );
    assert_eq!(to.read(), [0, 0, 7]);
}

#[test]
#[ignore = "needs a GPU"]
fn neighbouring_views_have_their_own_bounds() {
    let stream = gpu();
    let (mut both, mut to) =
        (stream.alloc_zeros::<i32>(8).unwrap(), stream.alloc_zeros::<i32>(1).unwrap());
    let (mut left, mut right) = both.split_at_mut(4);
    let found =
        overrun(&stream, launch!(buffers::either<<<1, 1, 0, &stream>>>(&left, &right, 4, &mut to)));
    assert_eq!(found.unwrap(), "either read first[4], but first has 4 elements");
    assert_eq!(
        overrun(&stream, launch!(buffers::either<<<1, 1, 0, &stream>>>(None, &right, 3, &mut to))),
        None
    );
    for (iterations, at, expected) in [(2, 4, "even[4]"), (3, -1, "odd[-1]")] {
        let found = overrun(
            &stream,
            launch!(buffers::ping_pong<<<1, 1, 0, &stream>>>(&mut left, &mut right, iterations, at)),
        );
        assert!(found.unwrap().starts_with(&format!("ping_pong wrote {expected}")));
    }
    assert_eq!(
        overrun(
            &stream,
            launch!(buffers::ping_pong<<<1, 1, 0, &stream>>>(&mut left, &mut right, 1, 0))
        ),
        None
    );
    assert_eq!(stream.clone_dtoh(&both).unwrap(), [0, 0, 0, 0, 7, 0, 0, 0]);
}

#[test]
#[ignore = "needs a GPU"]
fn an_address_in_a_number_reaches_only_what_was_passed() {
    let stream = gpu();
    let (mut passed, other) =
        (stream.alloc_zeros::<i32>(1).unwrap(), stream.alloc_zeros::<i32>(1).unwrap());
    let address = other.device_ptr(&stream).0;
    assert!(
        overrun(&stream, launch!(buffers::poke_at<<<1, 1, 0, &stream>>>(address, &mut passed)))
            .is_some()
    );
    let found = overrun(&stream, launch!(buffers::poke_at<<<1, 1, 0, &stream>>>(64, &mut passed)));
    assert_eq!(
        found.unwrap(),
        "poke_at wrote at address 0x40, which is in none of its buffers and variables"
    );
    assert_eq!(stream.clone_dtoh(&other).unwrap(), [0]);
}

#[test]
#[ignore = "needs a GPU"]
fn stopped_threads_hold_up_no_others() {
    let stream = gpu();
    let (from, mut to) =
        (stream.clone_htod(&[1; 256]).unwrap(), stream.alloc_zeros::<i32>(1).unwrap());
    assert_eq!(
        overrun(&stream, launch!(buffers::reduce<<<1, 256, 0, &stream>>>(&from, &mut to))),
        None
    );
    assert_eq!(stream.clone_dtoh(&to).unwrap(), [256]);
    // The threads that go on sum what the stopped ones never wrote, and the blocks race for the
    // result. The emulator would rightly report both. It finds a deadlock without its checks too.
    crate::in_own_process(&[("WARPSMITH_EMULATOR_CHECKS", "0")], |_| {
        let short = from.slice(..75);
        let launched = launch!(buffers::reduce<<<4096, 256, 0, &stream>>>(&short, &mut to));
        assert!(overrun(&stream, launched).is_some());
    });
}

#[test]
#[ignore = "needs a GPU"]
fn each_stream_hears_of_its_own_overruns() {
    let (guilty, innocent) = (gpu(), gpu());
    let mut to = guilty.alloc_zeros::<i32>(1).unwrap();
    launch!(buffers::poke<<<1, 1, 0, &guilty>>>(&mut to, 1)).unwrap();
    launch!(buffers::poke<<<1, 1, 0, &guilty>>>(&mut to, 2)).unwrap();
    assert_eq!(
        overrun(&innocent, launch!(buffers::poke<<<1, 1, 0, &innocent>>>(&mut to, 0))),
        None
    );
    assert_eq!(overrun(&guilty, Ok(())).unwrap(), "poke wrote to[1], but to has 1 element");
}

#[test]
#[ignore = "needs a GPU"]
fn a_stream_hears_once_of_its_first_overrun_when_an_earlier_slot_comes_free() {
    let (early, late) = (gpu(), gpu());
    let poke = |stream: &Arc<CudaStream>, at: i64| {
        let mut to = stream.alloc_zeros::<i32>(1).unwrap();
        launch!(buffers::poke<<<1, 1, 0, stream>>>(&mut to, at)).unwrap();
        stream.synchronize().unwrap();
    };
    poke(&early, 1);
    poke(&late, 2);
    assert!(overrun(&early, Ok(())).is_some());
    poke(&late, 3);
    assert_eq!(overrun(&late, Ok(())).unwrap(), "poke wrote to[2], but to has 1 element");
    assert_eq!(overrun(&late, Ok(())), None);
}

#[test]
#[ignore = "needs a GPU"]
fn structs_and_kernels_that_are_found_by_name_need_no_unsafe() {
    let stream = gpu();
    let mut pairs = stream.clone_htod(&[types::Pair { weight: 2.0, count: 1 }; 2]).unwrap();
    let flags = stream.clone_htod(&[types::Flagged { value: 0, is_set: true }]).unwrap();
    let (by, is_on) = (types::Pair { weight: 3.0, count: 0 }, stream.clone_htod(&[true]).unwrap());
    let by_name = types::get("scale").unwrap().guarded().unwrap();
    let found =
        overrun(&stream, launch!(by_name<<<1, 3, 0, &stream>>>(by, &mut pairs, &flags, &is_on)));
    assert_eq!(found.unwrap(), "scale wrote pairs[2], but pairs has 2 elements");
    assert_eq!(stream.clone_dtoh(&pairs).unwrap()[1].weight, 6.0);
}

#[test]
#[ignore = "needs a GPU"]
fn a_difference_of_pointers_is_no_pointer() {
    let stream = gpu();
    let text = stream.alloc_zeros::<i8>(9).unwrap();
    let kernels = [
        in_each_build!(buffers::by_an_untraced_end),
        in_each_build!(buffers::by_an_untraced_start),
        in_each_build!(buffers::by_low_bits),
    ];
    for (build, kernel) in kernels.concat() {
        let mut to = Arena::new(&stream, &[0_i8; 4], -1);
        for at in [3, 4] {
            let launched = launch!(kernel<<<1, 1, 0, &stream>>>(&text, at, &mut to.view_mut()));
            assert_eq!(overrun(&stream, launched).is_some(), at == 4, "{build} {kernel:?}");
        }
        assert_eq!(to.read(), [0, 0, 0, 7]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_report_goes_to_no_later_stream_with_the_same_handle() {
    let context = gpu().context().clone();
    let first = context.new_stream().unwrap();
    launch!(buffers::poke<<<1, 1, 0, &first>>>(Null, 0)).unwrap();
    first.synchronize().unwrap();
    drop(first);
    for later in [(); 8].map(|()| context.new_stream().unwrap()) {
        synchronize(&later).unwrap();
    }
}
