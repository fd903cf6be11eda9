//! What `programs/launches` gets from a snapshot of format 1, which has only the sizes of structs.

mod types;

use kernels::values;
use std::ffi::c_void;
use warpsmith::{Bytes, Kernel, Variable};

warpsmith::include_kernels!(kernels);

type Structs = (Bytes<1>, Bytes<8>, Bytes<1>, Bytes<4>, Bytes<8>, *mut f32);
type Pointers = (*const f32, *const c_void, *const c_void, *const c_void, *const u64, *mut c_void);

const _: Kernel<Structs> = values::structs;
const _: Kernel<Pointers> = values::pointers;
const _: Kernel<(Bytes<8>, *const c_void)> = values::by_affine;
const _: Kernel<(*mut c_void, *const c_void, *mut c_void, *mut i32)> = values::indirect;
const _: Variable<c_void> = values::transform;
