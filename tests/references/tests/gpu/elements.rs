//! Pointers to `bool`, to bytes and to packs of fp8 take the same buffers in typed and in erased
//! launches.

use crate::support::assert_fails;
use crate::{gpu, overrun};
use reference_tests::kernels::planes::{copy_bytes, copy_packs, is_positive};
use warpsmith::cudarc::driver::DeviceRepr;
use warpsmith::float::{F8E4M3, F8E5M2};
use warpsmith::{Arguments, ErrorKind, MutPtr, RawPtr, launch};

#[test]
#[ignore = "needs a GPU"]
fn a_pointer_to_bool_takes_bytes() {
    let s = gpu();
    let x = s.clone_htod(&[-1.0_f32, 1.0]).unwrap();
    let [mut typed, mut untyped] = [(); 2].map(|()| s.clone_htod(&[9_u8; 2]).unwrap());
    let erased = is_positive.erase().guarded().unwrap();
    launch!(is_positive<<<1, 2, 0, &s>>>(&x, &mut typed)).unwrap();
    launch!(erased<<<1, 2, 0, &s>>>(&x, &mut untyped)).unwrap();
    assert_eq!([typed, untyped].map(|flags| s.clone_dtoh(&flags).unwrap()), [[0, 1]; 2]);
    assert_fails(
        launch!(erased<<<1, 2, 0, &s>>>(&x, &mut s.alloc_zeros::<i8>(2).unwrap())),
        ErrorKind::Arguments,
        &["`*mut bool`, and cannot take a `&mut` buffer of i8"],
    );
}

#[test]
#[ignore = "needs a GPU"]
fn a_pointer_to_bytes_takes_any_buffer() {
    #[repr(C)]
    struct Own(f32);
    unsafe impl DeviceRepr for Own {}

    let s = gpu();
    let x = s.clone_htod(&[Own(1.5), Own(2.5)]).unwrap();
    let [mut typed, mut untyped] = [(); 2].map(|()| s.alloc_zeros::<f32>(1).unwrap());
    let erased = copy_bytes.erase().guarded().unwrap();
    launch!(erased<<<1, 4, 0, &s>>>(&x, &mut untyped)).unwrap();
    assert_eq!(
        overrun(&s, launch!(copy_bytes<<<1, 5, 0, &s>>>(&x, &mut typed))).unwrap(),
        "copy_bytes wrote to[1], but to has 1 element"
    );
    assert_eq!([typed, untyped].map(|y| s.clone_dtoh(&y).unwrap()), [[1.5]; 2]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_buffer_of_literals_for_a_pointer_to_bytes_holds_bytes() {
    let s = gpu();
    let (x, mut y) = (s.clone_htod(&[1, 2, 3]).unwrap(), s.clone_htod(&[0; 3]).unwrap());
    let mut z = s.clone_htod(&[0; 3]).unwrap();
    launch!(copy_bytes<<<1, 3, 0, &s>>>(&x, &mut y)).unwrap();
    unsafe { launch!(copy_bytes.unguarded()<<<1, 3, 0, &s>>>(&x, Some(&mut z))) }.unwrap();
    assert_eq!([x.num_bytes(), y.num_bytes(), z.num_bytes()], [3; 3]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_pointer_to_packs_takes_their_floats_if_they_are_aligned() {
    let s = gpu();
    let values = [1.0, 2.0, 3.0, 4.0, 5.0].map(F8E4M3::from_f32);
    let (x, mut y) = (s.clone_htod(&values).unwrap(), s.alloc_zeros::<F8E4M3>(4).unwrap());
    let erased = copy_packs.erase().guarded().unwrap();
    launch!(copy_packs<<<1, 1, 0, &s>>>(&x, &mut y)).unwrap();
    launch!(erased<<<1, 1, 0, &s>>>(&x, &mut y)).unwrap();
    assert_eq!(s.clone_dtoh(&y).unwrap(), values[..4]);
    assert_fails(
        launch!(copy_packs<<<1, 1, 0, &s>>>(&x.slice(1..), &mut y)),
        ErrorKind::Arguments,
        &["must be aligned to 4 bytes"],
    );
    assert_fails(
        launch!(erased<<<1, 1, 0, &s>>>(&s.alloc_zeros::<F8E5M2>(4).unwrap(), &mut y)),
        ErrorKind::Arguments,
        &["cannot take a `&` buffer of F8E5M2"],
    );
}

#[test]
#[ignore = "needs a GPU"]
fn a_twin_does_not_take_an_address_in_a_list_for_null() {
    let s = gpu();
    let (x, mut y) = (s.clone_htod(&[7_u8]).unwrap(), s.alloc_zeros::<u8>(1).unwrap());
    let mut list = Arguments::new();
    list.push(&x).push(RawPtr::from(MutPtr::<u8>::from(&mut y)));
    assert_eq!(overrun(&s, unsafe { launch!(copy_bytes<<<1, 1, 0, &s>>>(..list)) }), None);
    assert_eq!(s.clone_dtoh(&y).unwrap(), [7]);
}
