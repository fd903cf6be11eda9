use crate::kernels::lenient;
use crate::kernels::shapes::geo::{Act, Either, Params, Row_float_2, Row_int_3};
use crate::kernels::shapes::{self, BELOW, HALF, PARAMS_BYTES, TILE};
use std::sync::Arc;
use warpsmith::cudarc::driver::{CudaStream, sys};
use warpsmith::vector::{Float2, Half2};
use warpsmith::{
    Arguments, ConstPtr, Edge, Error, Kernel, MutPtr, Sampling, Surface, SurfaceHandle, Swizzle,
    TensorMap, TensorMapBuilder, Texture, TextureHandle, Variable, launch,
};

const _: (usize, f32, i64) = (TILE, HALF, BELOW);
const _: () =
    assert!(TILE == 4 && HALF == 0.5 && BELOW == -4 && PARAMS_BYTES == size_of::<Params>());
const _: Kernel<(Params, Float2, Half2)> = shapes::apply;
const _: Kernel<(TextureHandle, SurfaceHandle)> = shapes::copy;
const _: Kernel<(TensorMap,)> = shapes::mapped;
const _: Kernel<(lenient::Offset, *mut i32)> = lenient::shift;
const _: Variable<Row_int_3> = shapes::counts;

pub fn structs(stream: &Arc<CudaStream>) -> Result<(), Error> {
    let (bias, mut out) = (stream.clone_htod(&[1.0_f32])?, stream.alloc_zeros::<f32>(1)?);
    let params = Params {
        act: Act::Relu,
        scale: Row_float_2 { values: [2.0, 3.0] },
        bias: (&bias).into(),
        out: (&mut out).into(),
        tag: Either { bytes: [0; 4] },
    };
    assert_eq!(
        (ConstPtr::<f32>::new(&bias), MutPtr::<f32>::new(&mut out)),
        (params.bias, params.out)
    );
    assert_eq!(ConstPtr::from(params.out), ConstPtr::from_address(params.out.address()));
    assert_eq!((Params::default().bias, Params::default().out), (ConstPtr::NULL, MutPtr::NULL));
    unsafe { launch!(shapes::apply<<<1, 1, 0, stream>>>(params, [1.0, 2.0], Half2::default())) }?;
    assert_eq!(
        (stream.clone_dtoh(&out)?[0], shapes::counts.read(stream)?[0].values),
        (9.0, [0, 0, 1])
    );

    let mut sum = stream.alloc_zeros::<i32>(1)?;
    unsafe { launch!(lenient::shift<<<1, 1, 0, stream>>>(lenient::Offset { by: 2 }, &mut sum)) }?;
    let mut list = Arguments::new();
    list.push(0_u8).clear();
    assert!(list.is_empty());
    assert_eq!(list.push(lenient::Offset { by: 3 }).push(&mut sum).len(), 2);
    unsafe { launch!(lenient::shift<<<1, 1, 0, stream>>>(..list)) }?;
    drop(list);
    assert_eq!(stream.clone_dtoh(&sum)?, [5]);
    Ok(())
}

pub fn textures(stream: &Arc<CudaStream>) -> Result<(), Error> {
    let values: Vec<f32> = (0..8).map(|at| at as f32).collect();
    let (buffer, mut out) = (stream.clone_htod(&values)?, stream.alloc_zeros::<f32>(1)?);
    let line = Texture::linear(&buffer)?;
    unsafe { launch!(shapes::fetch<<<1, 1, 0, stream>>>(line.handle(), &mut out)) }?;
    assert_eq!(stream.clone_dtoh(&out)?, [1.0]);

    let plain =
        Sampling::new().interpolated(false).normalized_coordinates(false).read_as_float(false);
    let mut source = Surface::<f32>::new_2d(stream, 2, 1)?;
    source.write(stream, &values[..2])?;
    for (from, last) in [
        (Texture::pitched(&buffer, 2, 8, plain.edge(Edge::Zero))?, 0.0),
        (Texture::from_rows(stream, &values[..2], 2, plain.edge(Edge::Clamp))?, 1.0),
        (source.texture(plain)?, 1.0),
    ] {
        let to = Surface::<f32>::new_2d(stream, 3, 1)?;
        unsafe { launch!(shapes::copy<<<1, 3, 0, stream>>>(&from, &to)) }?;
        assert_eq!(to.read(stream)?, [0.0, 1.0, last]);
    }
    let SurfaceHandle(number) = Surface::<i32>::new_1d(stream, 1)?.handle();
    assert!(number != 0 && Edge::Wrap != Edge::Mirror);
    Ok(())
}

pub fn tensor_maps(stream: &Arc<CudaStream>) -> Result<(), Error> {
    let matrix = stream.alloc_zeros::<f32>(64 * 8)?;
    let tiled: TensorMapBuilder<2> = TensorMap::tiled(&matrix, [64, 8], [8, 8]);
    let tiled = tiled.strides([1, 64]).steps([1, 1]).fill_with_nan(true).l2_promotion(128);
    let mut map = TensorMap::default();
    let mut tiled = tiled.swizzle(Swizzle::None);
    for swizzle in [Swizzle::Bytes32, Swizzle::Bytes64, Swizzle::Bytes128] {
        tiled = tiled.swizzle(swizzle);
        map = tiled.build()?;
    }
    let of_cudarc: sys::CUtensorMap = map.into();
    unsafe { launch!(shapes::mapped<<<1, 1, 0, stream>>>(&TensorMap::from(of_cudarc))) }?;
    warpsmith::synchronize(stream)
}
