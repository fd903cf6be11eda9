//! The buffers of a `NameRef` struct are guarded and ordered between streams, as arguments are.

use crate::arena::Arena;
use crate::contexts::new_context;
use crate::counting::ALLOCATIONS;
use crate::support::assert_fails;
use crate::{LATE, gpu, overrun};
use reference_tests::kernels::planes::{
    self, AttentionRef, Planes, PlanesRef, QuadsRef, QuadsRef_, RowsRef,
};
use warpsmith::{Arguments, ErrorKind, MutPtr, Null, launch, read_only, with_plain};

#[test]
#[ignore = "needs a GPU"]
fn an_overrun_names_the_field() {
    let s = gpu();
    let (x, mut y) = (s.clone_htod(&[1.0_f32; 9]).unwrap(), Arena::new(&s, &[0.0_f32; 8], -1.0));
    let mut view = y.view_mut();
    let mut form = PlanesRef { luma: (&x).into(), out: (&mut view).into(), width: 8 };
    assert_eq!(overrun(&s, launch!(planes::shade<<<1, 32, 0, &s>>>(&mut form))), None);
    form.width = 9;
    assert_eq!(
        overrun(&s, launch!(planes::shade<<<1, 32, 0, &s>>>(&mut form))).unwrap(),
        "shade wrote planes.out[8], but planes.out has 8 elements"
    );
    form.luma = Null.into();
    let message = overrun(&s, launch!(planes::shade<<<1, 1, 0, &s>>>(form))).unwrap();
    assert!(message.ends_with("but planes.luma is null"), "{message}");
    assert_eq!(y.read(), [2.0; 8]);
}

#[test]
#[ignore = "needs a GPU"]
fn untyped_and_optional_fields_take_buffers_and_the_rest_has_the_defaults_of_cpp() {
    let s = gpu();
    let query = s.clone_htod(&[1.0_f32, 2.0, 3.0, 4.0, 5.0]).unwrap();
    let (mut out, mut bias) = (s.alloc_zeros::<u32>(5).unwrap(), s.clone_htod(&[1.0; 4]).unwrap());
    for (has_bias, expected) in
        [(false, [-3.0, -6.0, -9.0, -12.0]), (true, [-4.0, -7.0, -10.0, -13.0])]
    {
        let params = AttentionRef {
            query: read_only(&query).into(),
            out: (&mut out).into(),
            bias: has_bias.then_some(&mut bias).into(),
            is_negated: true,
            ..Default::default()
        };
        launch!(planes::attend<<<1, 32, 0, &s>>>(params)).unwrap();
        let out = s.clone_dtoh(&out).unwrap();
        assert_eq!((&out[..4], out[4]), (&expected.map(f32::to_bits)[..], 0));
    }
    let params = AttentionRef {
        query: read_only(&query).into(),
        out: (&mut out).into(),
        bias: read_only(&bias).into(),
        count: 1,
        ..AttentionRef::zeroed()
    };
    assert_eq!(
        overrun(&s, launch!(planes::attend<<<1, 32, 0, &s>>>(params))).unwrap(),
        "attend wrote params.bias[0], but params.bias is read-only"
    );
    assert_eq!(s.clone_dtoh(&bias).unwrap(), [2.0; 4]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_pointer_that_is_picked_at_run_time_stays_within_the_structs_buffers() {
    let s = gpu();
    let mut arenas = [(); 3].map(|()| Arena::new(&s, &[0.0_f32; 2], -1.0));
    for (row, column, is_stopped) in [(1, 1, false), (2, 2, true), (0, -1, true), (3, 0, true)] {
        let mut views = arenas.each_mut().map(Arena::view_mut);
        let all = RowsRef { rows: views.each_mut().map(Into::into) };
        let launched = launch!(planes::mark_row<<<1, 1, 0, &s>>>(all, row, column));
        assert_eq!(overrun(&s, launched).is_some(), is_stopped, "{row} {column}");
    }
    assert_eq!(arenas.map(|arena| arena.read()), [[0.0, 0.0], [0.0, 7.0], [0.0, 0.0]]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_field_must_be_aligned_for_its_vectors() {
    let s = gpu();
    let (x, mut y) = (s.clone_htod(&[1.0_f32; 8]).unwrap(), s.alloc_zeros::<f32>(1).unwrap());
    let mut run = |start: usize| {
        let view = x.slice(start..);
        let from = QuadsRef_ { skipped: 0, quads: (&view).into() };
        launch!(planes::first_of_quad<<<1, 1, 0, &s>>>(from, QuadsRef { weight: 5.0 }, &mut y))
    };
    run(4).unwrap();
    assert_fails(run(1), ErrorKind::Arguments, &["at byte 8 that must be aligned to 16 bytes"]);
    assert_eq!(s.clone_dtoh(&y).unwrap(), [5.0]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_safe_launch_refuses_addresses_that_borrow_nothing() {
    let s = gpu();
    let (x, mut y) = (s.clone_htod(&[1.0_f32]).unwrap(), s.alloc_zeros::<f32>(1).unwrap());
    let out: MutPtr<f32> = (&mut y).into();
    let mut mixed = PlanesRef { luma: (&x).into(), out: out.into(), width: 1 };
    assert_fails(
        launch!(planes::shade<<<1, 1, 0, &s>>>(&mut mixed)),
        ErrorKind::Arguments,
        &["does not borrow the memory of `planes.out`"],
    );
    let erased = planes::shade.erase().guarded().unwrap();
    assert_fails(
        launch!(erased<<<1, 1, 0, &s>>>(Planes { luma: (&x).into(), out, width: 1 })),
        ErrorKind::Arguments,
        &["`planes.luma`; pass the struct's `Ref` form"],
    );
    assert_fails(
        launch!(erased<<<1, 1, 0, &s>>>(RowsRef::default())),
        ErrorKind::Arguments,
        &["is of type `Planes`, and cannot take a value of 24 bytes (`Rows`)"],
    );
    assert_eq!(s.clone_dtoh(&y).unwrap(), [0.0]);
    unsafe { launch!(planes::shade.erase()<<<1, 1, 0, &s>>>(mixed)) }.unwrap();
    assert_eq!(s.clone_dtoh(&y).unwrap(), [2.0]);

    let foreign = new_context().new_stream().unwrap();
    let luma = foreign.alloc_zeros::<f32>(1).unwrap();
    let form = PlanesRef { luma: (&luma).into(), ..Default::default() };
    assert_fails(
        launch!(planes::shade<<<1, 1, 0, &s>>>(form)),
        ErrorKind::Arguments,
        &["another GPU or context"],
    );
}

#[test]
#[ignore = "needs a GPU"]
fn every_kind_of_launch_orders_the_fields_between_streams() {
    let owner = gpu();
    let slow = owner.context().new_stream().unwrap();
    for kind in 0..4 {
        let x = owner.clone_htod(&[21.0_f32]).unwrap();
        let mut y = owner.alloc_zeros::<f32>(1).unwrap();
        let mut form = PlanesRef { luma: (&x).into(), out: (&mut y).into(), width: 1 };
        let original = planes::shade_late.unguarded();
        match kind {
            0 => launch!(planes::shade_late<<<1, 1, 0, &slow>>>(form, LATE)),
            1 => unsafe { launch!(original<<<1, 1, 0, &slow>>>(form, LATE)) },
            2 => {
                let mut list = Arguments::new();
                list.push(&mut form).push(LATE);
                unsafe { launch!(original<<<1, 1, 0, &slow>>>(..list)) }
            }
            _ => unsafe {
                with_plain(
                    &slow,
                    &mut form,
                    |plain| launch!(original<<<1, 1, 0, &slow>>>(plain, LATE)),
                )
                .unwrap()
            },
        }
        .unwrap();
        drop(x);
        let _successors = [(); 8].map(|()| owner.clone_htod(&[1.0_f32]).unwrap());
        assert_eq!(owner.clone_dtoh(&y).unwrap(), [42.0], "{kind}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn launching_a_struct_again_allocates_nothing() {
    let s = gpu();
    let (x, mut y) = (s.alloc_zeros::<f32>(8).unwrap(), s.alloc_zeros::<f32>(8).unwrap());
    let mut form = PlanesRef { luma: (&x).into(), out: (&mut y).into(), width: 8 };
    let mut round = || {
        let before = ALLOCATIONS.get();
        launch!(planes::shade<<<1, 32, 0, &s>>>(&mut form)).unwrap();
        ALLOCATIONS.get() - before
    };
    round();
    assert_eq!((0..20).map(|_| round()).sum::<usize>(), 0);
}
