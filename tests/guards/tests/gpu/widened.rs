//! An access that is wider than the source's is judged by the bytes that the kernel uses.

use crate::arena::Arena;
use crate::{gpu, overrun};
use guard_tests::kernels::widened;
use warpsmith::launch;

#[test]
#[ignore = "needs a GPU"]
fn three_elements_that_are_loaded_as_four_need_only_three() {
    let stream = gpu();
    let add_three = |length: usize, is_stopped: bool| {
        let mut to = stream.alloc_zeros::<i32>(4).unwrap();
        let ints = Arena::new(&stream, &[1, 2, 4][..length], -1);
        let bytes = Arena::new(&stream, &[1_u8, 2, 4][..length], 255);
        for which in 0..3 {
            let launched = match which {
                0 => launch!(widened::three_ints<<<1, 1, 0, &stream>>>(&ints.view(), &mut to)),
                1 => launch!(widened::three_bytes<<<1, 1, 0, &stream>>>(&bytes.view(), &mut to)),
                _ => launch!(widened::three_shared<<<1, 3, 0, &stream>>>(&ints.view(), &mut to)),
            };
            match overrun(&stream, launched) {
                Some(message) => assert!(
                    is_stopped && message.ends_with("read from[2], but from has 2 elements"),
                    "{message}"
                ),
                None => assert_eq!((is_stopped, stream.clone_dtoh(&to).unwrap()[0]), (false, 7)),
            }
        }
    };
    add_three(3, false);
    // The other threads read what the stopped one never wrote, which the emulator would report.
    crate::in_own_process(&[("WARPSMITH_EMULATOR_CHECKS", "0")], |_| add_three(2, true));
}

#[test]
#[ignore = "needs a GPU"]
fn the_bytes_that_a_load_disclaims_are_zero() {
    let stream = gpu();
    let (from, mut to) =
        (Arena::new(&stream, &[-1, -1], -1), stream.alloc_zeros::<i32>(4).unwrap());
    let launched = launch!(widened::three_too_many<<<1, 1, 0, &stream>>>(&from.view(), &mut to));
    assert_eq!(overrun(&stream, launched), None);
    assert_eq!(stream.clone_dtoh(&to).unwrap(), [-1, 0xff_ffff, 0, 0]);
}

#[test]
#[ignore = "needs a GPU"]
fn an_atomic_on_a_byte_neither_sees_nor_changes_the_neighbours_in_its_word() {
    let stream = gpu();
    let mut seen = stream.alloc_zeros::<u32>(1).unwrap();
    for (kernel, expected_byte, expected_seen) in [
        (widened::add_by_hand, 6, 5),
        (widened::add_at_an_index, 6, 5),
        (widened::add_to_the_word, 6, 5),
        (widened::add_by_reference, 6, 6),
        (widened::set_bits, 0x84, 4),
    ] {
        let mut to = Arena::new(&stream, &[5_u8; 5], 0x55);
        let mut run = |at: i32| {
            let launched = launch!(kernel<<<1, 1, 0, &stream>>>(&mut to.view_mut(), at, &mut seen));
            overrun(&stream, launched)
        };
        for outside in [5, 7, 8, -1] {
            assert!(run(outside).is_some(), "{kernel:?} at {outside}");
        }
        assert_eq!(run(4), None, "{kernel:?}");
        assert_eq!(to.read(), [5, 5, 5, 5, expected_byte], "{kernel:?}");
        assert_eq!(stream.clone_dtoh(&seen).unwrap(), [expected_seen], "{kernel:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn two_views_of_one_word_take_atomics_at_the_same_time() {
    const THREADS: u32 = 200;
    let stream = gpu();
    let other = stream.context().new_stream().unwrap();
    let mut word = stream.alloc_zeros::<u8>(4).unwrap();
    let [mut seen, mut seen_by_other] = [(); 2].map(|()| stream.alloc_zeros::<u32>(1).unwrap());
    let (mut low, mut high) = word.split_at_mut(1);
    launch!(widened::add_by_hand<<<THREADS, 1, 0, &stream>>>(&mut low, 0, &mut seen)).unwrap();
    let launched =
        launch!(widened::add_by_hand<<<THREADS, 1, 0, &other>>>(&mut high, 0, &mut seen_by_other));
    assert_eq!([overrun(&other, launched), overrun(&stream, Ok(()))], [None, None]);
    assert_eq!(stream.clone_dtoh(&word).unwrap(), [200, 200, 0, 0]);
}

#[test]
#[ignore = "needs a GPU"]
fn sums_on_a_last_word_all_count_and_carry_into_no_neighbour() {
    let stream = gpu();
    let mut halves = Arena::new(&stream, &[0_u16; 3], 0x5555);
    for at in 0..4 {
        let launched =
            launch!(widened::add_to_a_pair<<<16, 64, 0, &stream>>>(&mut halves.view_mut(), at));
        assert_eq!(overrun(&stream, launched).is_some(), at == 3);
    }
    const HALF_OF_VALUE_1024: u16 = 0x6400;
    assert_eq!(halves.read(), [HALF_OF_VALUE_1024; 3]);

    let (mut bytes, mut seen) =
        (Arena::new(&stream, &[0_u8], 1), stream.alloc_zeros::<u32>(1).unwrap());
    let launched = launch!(widened::add_to_the_word<<<1, 300, 0, &stream>>>(&mut bytes.view_mut(), 0, &mut seen));
    assert!(overrun(&stream, launched).is_some());
    assert_eq!(bytes.read(), [255]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_byte_behind_the_end_is_not_read_through_its_word() {
    let stream = gpu();
    let (from, mut to) =
        (Arena::new(&stream, &[7_u8; 5], 1), stream.alloc_zeros::<u32>(1).unwrap());
    for (kernel, first_stopped) in [(widened::read_from_the_word, 5), (widened::read_the_word, 4)] {
        for at in 0..9 {
            let launched = launch!(kernel<<<1, 1, 0, &stream>>>(&from.view(), at, &mut to));
            assert_eq!(
                overrun(&stream, launched).is_some(),
                at >= first_stopped,
                "{kernel:?} {at}"
            );
            assert_eq!(stream.clone_dtoh(&to).unwrap(), [7_u32]);
        }
    }
}
