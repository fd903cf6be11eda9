//! `SameAs` and `read_only` give a kernel no more than the launch's borrows allow.

use crate::arena::Arena;
use crate::support::assert_fails;
use crate::{gpu, overrun};
use reference_tests::kernels::planes::{add, copy, copy_bytes, round_down, saxpy};
use warpsmith::{Arguments, DynArg, ErrorKind, SameAs, launch, read_only};

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_works_in_place_within_the_one_buffer() {
    let s = gpu();
    let mut y = Arena::new(&s, &[1.0_f32; 4], -1.0);
    launch!(saxpy<<<1, 32, 0, &s>>>(4, 2.0, SameAs(3), &mut y.view_mut())).unwrap();
    launch!(add<<<1, 4, 0, &s>>>(SameAs(2), SameAs(2), &mut y.view_mut())).unwrap();
    assert_eq!(y.read(), [6.0; 4]);

    let mut view = y.view_mut();
    let mut list = Arguments::new();
    list.push(SameAs(2)).push(DynArg::same_as(2)).push(&mut view);
    unsafe { launch!(add<<<1, 4, 0, &s>>>(..list)) }.unwrap();
    assert_eq!(y.read(), [12.0; 4]);

    let launched = launch!(copy<<<1, 5, 0, &s>>>(SameAs(1), &mut y.view_mut()));
    let message = overrun(&s, launched).unwrap();
    assert!(message.ends_with("has 4 elements"), "{message}");
    assert_eq!(y.read(), [12.0; 4]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_write_through_read_only_or_an_alias_of_it_is_an_overrun() {
    let s = gpu();
    let (x, mut y) = (s.clone_htod(&[1.0_f32]).unwrap(), s.clone_htod(&[2.0_f32]).unwrap());
    let erased = copy.erase().guarded().unwrap();
    let expected = Some("copy wrote to[0], but to is read-only".to_owned());
    assert_eq!(overrun(&s, launch!(copy<<<1, 1, 0, &s>>>(&mut y, read_only(&x)))), expected);
    assert_eq!(overrun(&s, launch!(erased<<<1, 1, 0, &s>>>(&mut y, read_only(&x)))), expected);
    assert_eq!(overrun(&s, launch!(copy<<<1, 1, 0, &s>>>(read_only(&x), SameAs(0)))), expected);
    let mut list = Arguments::new();
    list.push(read_only(&y)).push(DynArg::read_only(&x));
    assert_eq!(overrun(&s, unsafe { launch!(copy<<<1, 1, 0, &s>>>(..list)) }), expected);
    assert_eq!(s.clone_dtoh(&x).unwrap(), [1.0]);

    launch!(copy<<<1, 1, 0, &s>>>(Some(read_only(&x)), &mut y)).unwrap();
    assert_eq!(s.clone_dtoh(&y).unwrap(), [1.0]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_wrong_alias_is_refused_with_its_reason() {
    let s = gpu();
    let (x, mut y) = (s.clone_htod(&[1.0_f32]).unwrap(), s.clone_htod(&[2.0_f32]).unwrap());
    let mut ints = s.alloc_zeros::<i32>(1).unwrap();
    let refused = |launched, why| assert_fails(launched, ErrorKind::Arguments, &[why]);
    // The indices are computed, since `launch!` checks a literal one at compile time.
    let same_as = SameAs;
    for (index, why) in [
        (4, "is `SameAs(4)`, but parameters count from 0, so the last one is 3"),
        (2, "that is its own place"),
        (1, "that parameter is `f32` and no buffer"),
    ] {
        refused(launch!(saxpy<<<1, 1, 0, &s>>>(1, 2.0, same_as(index), &mut y)), why);
    }
    refused(launch!(add<<<1, 1, 0, &s>>>(same_as(1), same_as(2), &mut y)), "is `SameAs(2)` itself");
    refused(launch!(copy<<<1, 1, 0, &s>>>(same_as(1), same_as(0))), "is `SameAs(0)` itself");
    refused(launch!(round_down<<<1, 1, 0, &s>>>(same_as(1), &mut ints)), "do not suit its type");
    refused(launch!(copy_bytes<<<1, 1, 0, &s>>>(&x, same_as(0))), "pass the `&mut` buffer here");
    let original = add.unguarded();
    refused(unsafe { launch!(original<<<1, 1, 0, &s>>>(&x, &y, SameAs(0))) }, "may write it here");
    let erased = saxpy.erase();
    let launched = unsafe { launch!(erased<<<1, 1, 0, &s>>>(SameAs(3), 2.0, &x, &mut y)) };
    refused(launched, "is of type `i32`, and cannot take a pointer");
    assert_eq!((s.clone_dtoh(&x).unwrap(), s.clone_dtoh(&y).unwrap()), (vec![1.0], vec![2.0]));
}
