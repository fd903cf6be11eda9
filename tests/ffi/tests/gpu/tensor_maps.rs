//! A kernel reads through a `TensorMap`, and its builder refuses the same maps as the driver does.

use crate::gpu;
use ffi_tests::{lenient, strict};
use warpsmith::cudarc::driver::sys;
use warpsmith::{ConstPtr, ErrorKind, Swizzle, TensorMap, launch};

#[test]
#[ignore = "needs a GPU"]
fn hopper_reads_through_our_map_and_cudarcs() {
    let s = gpu();
    let (matrix, mut sums) =
        (s.clone_htod(&[1.0_f32; 48 * 8]).unwrap(), s.alloc_zeros::<f32>(2).unwrap());
    // Rows of 40, with a gap of 8 after each.
    let map = TensorMap::tiled(&matrix, [40, 8], [32, 8])
        .strides([1, 48])
        .l2_promotion(128)
        .build()
        .unwrap();
    let raw = sys::CUtensorMap::from(map);
    unsafe {
        launch!(strict::tma::sum_tiles<<<2, 32, 0, &s>>>(map, &mut sums)).unwrap();
        launch!(strict::tma::sum_tiles<<<2, 32, 0, &s>>>(raw, &mut sums)).unwrap();
        launch!(lenient::tma::sum_tiles<<<2, 32, 0, &s>>>(&map, &mut sums)).unwrap();
        launch!(lenient::tma::sum_tiles<<<2, 32, 0, &s>>>(&raw, &mut sums)).unwrap();
    }
    assert_eq!(s.clone_dtoh(&sums).unwrap(), [4.0 * 256.0, 4.0 * 64.0]);

    let map = TensorMap::tiled(&matrix, [40, 8], [32, 8]).fill_with_nan(true).build().unwrap();
    unsafe { launch!(strict::tma::sum_tiles<<<2, 32, 0, &s>>>(map, &mut sums)) }.unwrap();
    assert_eq!(
        s.clone_dtoh(&sums).unwrap().iter().map(|sum| sum.is_nan()).collect::<Vec<_>>(),
        [false, true]
    );
}

#[test]
#[ignore = "needs a GPU"]
fn hopper_driver_and_the_rules_refuse_the_same_maps() {
    use sys::CUtensorMapSwizzle::*;
    let (buffer, mut rng) =
        (gpu().alloc_zeros::<f32>(1 << 22).unwrap(), fastrand::Rng::with_seed(1));
    let swizzles = [
        (Swizzle::None, CU_TENSOR_MAP_SWIZZLE_NONE),
        (Swizzle::None, CU_TENSOR_MAP_SWIZZLE_NONE),
        (Swizzle::Bytes32, CU_TENSOR_MAP_SWIZZLE_32B),
        (Swizzle::Bytes64, CU_TENSOR_MAP_SWIZZLE_64B),
        (Swizzle::Bytes128, CU_TENSOR_MAP_SWIZZLE_128B),
    ];
    let (mut accepted, mut differing) = (0, Vec::new());
    for _ in 0..100_000 {
        let mut pick = |usual: &[usize], odd: &[usize]| {
            let among = if rng.u8(..16) == 0 { odd } else { usual };
            among[rng.usize(..among.len())]
        };
        let view = buffer.slice(pick(&[0, 4, 8, 32], &[1, 2])..);
        let shape = [(); 3].map(|()| pick(&[1, 5, 64], &[0]));
        let strides = [1, pick(&[4, 64, 72], &[0, 2, 65]), pick(&[64, 4096, 8192], &[0, 6])];
        let tile = [
            pick(&[4, 8, 16, 32, 228, 232, 256], &[0, 3, 260]),
            pick(&[1, 7, 227, 228, 229, 256], &[0, 257]),
            pick(&[1, 2, 3, 8], &[300]),
        ];
        let mut steps = [(); 3].map(|()| pick(&[1, 1, 1, 2, 3, 8], &[0, 9]));
        // The driver accepts a larger first step, which the GPU ignores, and the builder refuses.
        steps[0] = pick(&[1], &[0, 9]);
        let (swizzle, mode) = swizzles[pick(&[0, 1, 2, 3, 4], &[0])];

        let ours = TensorMap::tiled(&view, shape, tile)
            .strides(strides)
            .steps(steps)
            .swizzle(swizzle)
            .build();
        let mut raw = sys::CUtensorMap { opaque: [0; 16] };
        let status = unsafe {
            sys::cuTensorMapEncodeTiled(
                &raw mut raw,
                sys::CUtensorMapDataType::CU_TENSOR_MAP_DATA_TYPE_FLOAT32,
                3,
                ConstPtr::from(&view).address() as _,
                shape.map(|size| size as u64).as_ptr(),
                [strides[1] as u64 * 4, strides[2] as u64 * 4].as_ptr(),
                tile.map(|size| size as u32).as_ptr(),
                steps.map(|step| step as u32).as_ptr(),
                sys::CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
                mode,
                sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_NONE,
                sys::CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
            )
        };
        accepted += usize::from(ours.is_ok());
        if ours.as_ref().map(drop).map_err(|error| error.kind())
            != status.result().map_err(|_| ErrorKind::Arguments)
        {
            differing.push(format!(
                "{shape:?} {strides:?} {tile:?} {steps:?} {swizzle:?}: {status:?}, {:?}",
                ours.map(drop)
            ));
        }
    }
    assert!(
        differing.is_empty(),
        "{} differ:\n{}",
        differing.len(),
        differing[..differing.len().min(30)].join("\n")
    );
    assert!((10_000..90_000).contains(&accepted), "{accepted}");
}
