//! Unusual structs get working `Ref` forms, and those that hide a pointer stay `unsafe`.

use crate::gpu;
use reference_tests::kernels::unusual::{self, ConstructedRef, Outer_names_typeRef, PackedRef};
use warpsmith::launch;

#[test]
fn only_a_struct_whose_pointers_all_get_bounds_is_safe() {
    assert!(unusual::to_const_flagged.erase().guarded().is_some());
    for kernel in [
        unusual::to_itself.erase(),
        unusual::to_rows.erase(),
        unusual::to_declared.erase(),
        unusual::to_flagged.erase(),
        unusual::with_union.erase(),
        unusual::to_structs.erase(),
    ] {
        assert!(kernel.guarded().is_none(), "{kernel:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn packed_nested_and_constructed_structs_reach_their_kernels() {
    let s = gpu();
    let x = s.clone_htod(&[10]).unwrap();
    let mut outs = [(); 3].map(|()| s.alloc_zeros::<i32>(1).unwrap());
    let [first, second, third] = &mut outs;

    launch!(unusual::packed<<<1, 1, 0, &s>>>(PackedRef { value: 3, out: first.into() })).unwrap();

    // The inner structs have the defaults that the outer one gives them.
    let mut outer = Outer_names_typeRef::default();
    outer.inner[0].self_ = (&x).into();
    outer.inner[1].to = second.into();
    launch!(unusual::nested<<<1, 1, 0, &s>>>(outer)).unwrap();

    let value = ConstructedRef { out: third.into(), ..ConstructedRef::zeroed() };
    launch!(unusual::constructed<<<1, 1, 0, &s>>>(value)).unwrap();
    assert_eq!(outs.map(|out| s.clone_dtoh(&out).unwrap()[0]), [3, 17, 1]);
}
