//! The generated items, with their types in full.

use crate::kernels::nn::flash_attn;
use crate::kernels::{_3d, blas, hopper, r#type, values};
use std::ffi::c_void;
use warpsmith::float::{F8E4M3, F8E5M2, bf16, f16};
use warpsmith::{Bytes, DynArg, Dynamic, Error, Kernel, LoadedKernel, Null, RawPtr, Variable};

type Numbers = (bool, i8, u8, i16, u16, i32, u32, i64, u64, f32, f64, i128, u128, i8, *mut f64);
type SmallFloats = (f16, bf16, F8E4M3, F8E5M2, *const f16, *mut f32);
const _: Kernel<(i32, f32, *const f32, *mut f32)> = blas::saxpy;
const _: Kernel<Numbers> = values::numbers;
const _: Kernel<SmallFloats> = values::small_floats;
const _: Kernel<Dynamic> = values::seventy_one;
const _: Kernel = values::seventy_one;
const _: Kernel<(f32, *mut f32)> = values::math::fill_float_3;
const _: Kernel<(f16, *mut f16)> = values::math::fill_half;
const _: Kernel<(*const f32, i32)> = flash_attn::f_const_float_ptr_int;
const _: [Kernel<()>; 6] = [
    _3d::k,
    r#type::k,
    flash_attn::f_void,
    flash_attn::get_,
    flash_attn::r#match,
    blas::from_ampere,
];
const _: [Kernel<(*mut i32,)>; 7] = [
    flash_attn::f_int_ptr,
    flash_attn::local,
    flash_attn::anonymous,
    flash_attn::outer::inner::nested,
    flash_attn::shift_neg1,
    flash_attn::shift_twice,
    hopper::pairs,
];

const _: Variable<f32> = values::weights;
const _: [Variable<i32>; 2] = [values::calls, values::mailbox];

const _: fn(&str) -> Result<Kernel, Error> = blas::get;
const _: fn() -> (&'static [u8], &'static [Kernel]) = || (blas::IMAGE, blas::KERNELS);

const _: [&str; 4] =
    [blas::saxpy.name(), blas::saxpy.signature(), blas::saxpy.symbol(), values::calls.name()];
const _: Kernel = blas::saxpy.erase();
const _: () = assert!(blas::saxpy.runs_on(warpsmith::arch::ComputeCapability::new(7, 5)));

const _: () = {
    const fn value<T: Copy + std::fmt::Debug + Send + Sync + 'static>() {}
    const fn key<T: Eq + std::hash::Hash>() {}
    const fn shared<T: std::fmt::Debug + Send + Sync>() {}
    const fn error<T: std::error::Error + Clone + Send + Sync + 'static>() {}
    const fn sent<T: std::fmt::Debug + Send>() {}
    value::<(Kernel<(*mut f32,)>, Variable<c_void>, Null, RawPtr, Bytes<8>, Dynamic)>();
    value::<warpsmith::ErrorKind>();
    key::<Kernel<(*mut f32,)>>();
    shared::<LoadedKernel>();
    error::<Error>();
    sent::<DynArg<'static>>();
};

#[test]
fn the_bindings_describe_their_kernels() {
    use warpsmith::arch::{Code, ComputeCapability, KernelLimits};

    assert_eq!(blas::saxpy.signature(), "saxpy(int n, float a, const float* x, float* y)");
    let fill = values::math::fill_float_3;
    assert_eq!(fill.name(), "math::fill<float, 3>");
    assert_eq!(fill.symbol(), "_ZN4math4fillIfLi3EEEvT_PS1_");
    for name in [fill.name(), fill.symbol(), "math::fill<float,3>", "math::fill_float_3"] {
        assert_eq!(values::get(name).unwrap(), fill.erase());
    }
    assert_eq!(blas::get("saxyp").unwrap_err().kind(), warpsmith::ErrorKind::NotFound);
    let names: Vec<&str> = blas::KERNELS.iter().map(|kernel| kernel.name()).collect();
    assert_eq!(names, ["across_grid", "count", "from_ampere", "last_shared", "nothing", "saxpy"]);

    let variants: Vec<(Code, KernelLimits)> = blas::saxpy.variants().collect();
    let codes: Vec<String> = variants.iter().map(|(code, _)| code.to_string()).collect();
    assert_eq!(codes, ["sm_75", "sm_90", "compute_90"]);
    assert!(variants.iter().all(|(_, limits)| limits.max_threads == Some(256)));
    assert!(!blas::from_ampere.runs_on(ComputeCapability::new(7, 5)));
    let (_, limits) = flash_attn::hungry.variants().next().unwrap();
    assert_eq!((limits.registers, limits.static_shared), (32, 256));
    assert_eq!(hopper::pairs.variants().next().unwrap().1.required_cluster, Some([2, 1, 1]));
}
