//! Textures and tensor maps borrow their buffers, as arguments and as fields.

use crate::arena::Arena;
use crate::contexts::new_context;
use crate::support::assert_fails;
use crate::{LATE, gpu, overrun};
use reference_tests::kernels::resources::{self, CanvasRef, MapsRef};
use std::sync::Arc;
use warpsmith::cudarc::driver::sys::{CUdeviceptr, CUtensorMapDataType};
use warpsmith::cudarc::driver::{
    CudaSlice, CudaStream, DevicePtr, DeviceRepr, DeviceSlice, SyncOnDrop,
};
use warpsmith::{
    Arguments, ErrorKind, Surface, TensorElement, TensorMap, TensorMapRef, Texture, launch,
};

#[test]
#[ignore = "needs a GPU"]
fn textures_and_surfaces_are_fields() {
    let s = gpu();
    let table = s.clone_htod(&[1.0_f32, 2.0, 3.0]).unwrap();
    let (texture, surface) =
        (Texture::linear(&table).unwrap(), Surface::<f32>::new_1d(&s, 3).unwrap());
    let mut canvas = CanvasRef { source: (&texture).into(), ..Default::default() };
    let message = overrun(&s, launch!(resources::paint<<<1, 3, 0, &s>>>(&mut canvas))).unwrap();
    assert_eq!(message, "paint used a surface that the launch did not pass");
    canvas.target = surface.handle().into();
    assert_fails(
        launch!(resources::paint<<<1, 3, 0, &s>>>(&mut canvas)),
        ErrorKind::Arguments,
        &["`canvas.target`; pass a `Surface`"],
    );
    canvas.target = (&surface).into();
    launch!(resources::paint<<<1, 3, 0, &s>>>(canvas)).unwrap();
    assert_eq!(surface.read(&s).unwrap(), [2.0, 4.0, 6.0]);
}

#[test]
#[ignore = "needs a GPU"]
fn textures_that_are_dropped_or_forgotten_outlive_their_kernel() {
    let owner = gpu();
    let slow = owner.context().new_stream().unwrap();
    for is_forgotten in [false, true] {
        let table = owner.clone_htod(&[5.0_f32]).unwrap();
        let mut out = slow.alloc_zeros::<f32>(1).unwrap();
        let view = table.as_view();
        let texture = Texture::linear(&view).unwrap();
        launch!(resources::fetch_late<<<1, 1, 0, &slow>>>(&texture, LATE, &mut out)).unwrap();
        if is_forgotten {
            std::mem::forget(texture)
        } else {
            drop(texture)
        }
        drop(table);
        let _successors = [(); 8].map(|()| owner.clone_htod(&[9.0_f32]).unwrap());
        assert_eq!(slow.clone_dtoh(&out).unwrap(), [5.0]);
    }
}

/// A buffer type of a user's own, whose address and length nothing vouches for.
struct Wrapper(CudaSlice<f32>);

impl DeviceSlice<f32> for Wrapper {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn stream(&self) -> &Arc<CudaStream> {
        self.0.stream()
    }
}

impl DevicePtr<f32> for Wrapper {
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        self.0.device_ptr(stream)
    }
}

#[test]
#[ignore = "needs a GPU"]
fn textures_of_other_contexts_and_uncertain_buffers_are_refused() {
    let s = gpu();
    let mut out = s.alloc_zeros::<f32>(1).unwrap();
    let wrapper = Wrapper(s.clone_htod(&[5.0]).unwrap());
    let uncertain = Texture::linear(&wrapper).unwrap();
    assert_fails(
        launch!(resources::fetch_late<<<1, 1, 0, &s>>>(&uncertain, 0, &mut out)),
        ErrorKind::Arguments,
        &["does not borrow the memory of `table`"],
    );
    let erased = resources::fetch_late.erase().guarded().unwrap();
    assert_fails(
        launch!(erased<<<1, 1, 0, &s>>>(uncertain.handle(), 0, &mut out)),
        ErrorKind::Arguments,
        &["does not borrow the memory of `table`"],
    );
    unsafe { launch!(erased.erase()<<<1, 1, 0, &s>>>(&uncertain, 0, &mut out)) }.unwrap();
    assert_eq!(s.clone_dtoh(&out).unwrap(), [5.0]);

    let elsewhere = new_context().new_stream().unwrap();
    let foreign = Texture::from_rows(&elsewhere, &[1.0_f32], 1, Default::default()).unwrap();
    assert_fails(
        launch!(resources::fetch_late<<<1, 1, 0, &s>>>(&foreign, 0, &mut out)),
        ErrorKind::Arguments,
        &["a texture or surface of another GPU or context"],
    );
}

#[test]
#[ignore = "needs a GPU"]
fn a_map_stores_only_if_it_is_passed_as_a_mut_and_was_made_from_one() {
    let s = gpu();
    let mut y = Arena::new(&s, &[0; 32], -1);
    let mut view = y.view_mut();
    let mut map = TensorMapRef::tiled(&mut view, [8, 4], [8, 4]).build().unwrap();
    assert_eq!(overrun(&s, launch!(resources::fill<<<1, 32, 0, &s>>>(&mut map, 1))), None);
    let maps = MapsRef { value: 2, to: (&mut map).into() };
    assert_eq!(overrun(&s, launch!(resources::fill_by_field<<<1, 32, 0, &s>>>(maps))), None);

    let is_stopped = |launched| overrun(&s, launched).is_some();
    assert!(is_stopped(launch!(resources::fill<<<1, 32, 0, &s>>>(&map, 3))));
    let maps = MapsRef { value: 3, to: (&map).into() };
    assert!(is_stopped(launch!(resources::fill_by_field<<<1, 32, 0, &s>>>(maps))));
    assert!(is_stopped(launch!(resources::fill_by_field<<<1, 32, 0, &s>>>(MapsRef::default()))));
    let mut list = Arguments::new();
    list.push(&map).push(3);
    assert!(is_stopped(unsafe { launch!(resources::fill<<<1, 32, 0, &s>>>(..list)) }));
    let shared = TensorMapRef::tiled(&view, [8, 4], [8, 4]).build().unwrap();
    assert!(is_stopped(launch!(resources::fill<<<1, 32, 0, &s>>>(shared, 3))));

    let plain = TensorMap::tiled(&view, [8, 4], [8, 4]).build().unwrap();
    let erased = resources::fill.erase().guarded().unwrap();
    for launched in [
        launch!(erased<<<1, 32, 0, &s>>>(&plain, 3)),
        launch!(resources::fill<<<1, 32, 0, &s>>>(TensorMapRef::from(plain), 3)),
    ] {
        assert_fails(launched, ErrorKind::Arguments, &["pass a `TensorMapRef` from `tiled`"]);
    }
    assert_eq!(y.read(), [2; 32]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_store_through_any_map_that_builds_stays_within_the_buffer() {
    let s = gpu();
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut built, mut refused) = (0, 0);
    for _ in 0..200 {
        let (shape, stride) = ([rng.usize(1..10), rng.usize(1..6)], 4 * rng.usize(2..5));
        let tight = (shape[1] - 1) * stride + shape[0];
        let mut y = Arena::new(&s, &vec![0; tight + rng.usize(..5) - 1], -1);
        let mut view = y.view_mut();
        let Ok(map) = TensorMapRef::tiled(&mut view, shape, [8, 4]).strides([1, stride]).build()
        else {
            refused += 1;
            continue;
        };
        assert_eq!(overrun(&s, launch!(resources::fill<<<1, 32, 0, &s>>>(map, 7))), None);
        assert_eq!(y.read()[0], 7, "{shape:?} {stride}");
        built += 1;
    }
    assert!(built > 40 && refused > 40, "{built} {refused}");
}

#[test]
#[ignore = "needs a GPU"]
fn a_map_is_refused_if_its_tensor_could_reach_past_the_buffer() {
    /// An element type that claims to be larger than it is.
    #[repr(transparent)]
    struct Narrow(u8);
    unsafe impl DeviceRepr for Narrow {}
    impl TensorElement for Narrow {
        const DATA_TYPE: CUtensorMapDataType = CUtensorMapDataType::CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
        const HAS_NAN: bool = false;
    }

    let s = gpu();
    let mut y = s.alloc_zeros::<i32>(10).unwrap();
    let refused = |built, why| assert_fails::<()>(built, ErrorKind::Arguments, &[why]);
    TensorMapRef::tiled(&y, [10], [4]).build().unwrap();
    refused(TensorMapRef::tiled(&y, [11], [4]).build().map(drop), "needs 11 elements");
    refused(
        TensorMapRef::tiled(&mut y, [10], [4]).build().map(drop),
        "needs 12 elements, and has 10",
    );
    let far = TensorMapRef::tiled(&y, [4, 1 << 31], [4, 1]).strides([1, 1 << 32]);
    refused(far.build().map(drop), "and the buffer has 10");
    let narrow = s.clone_htod(&[const { Narrow(0) }; 16]).unwrap();
    refused(TensorMapRef::tiled(&narrow, [16], [16]).build().map(drop), "size of its data type");
}
