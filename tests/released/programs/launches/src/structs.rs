//! The generated items whose types have a struct, an enum or a vector.

use crate::kernels::values::{self, Affine, Colour, Mode, Tag};
use std::ffi::c_void;
use warpsmith::vector::{Float2, Float4};
use warpsmith::{ConstPtr, Kernel, MutPtr, Variable};

type Structs = (Tag, Affine, Mode, Colour, Float2, *mut f32);
type Pointers = (*const f32, *const c_void, *const Float2, *const Affine, *const u64, *mut c_void);
type Indirect = (*mut MutPtr<f32>, *const ConstPtr<f32>, *mut Float4, *mut i32);

const _: Kernel<Structs> = values::structs;
const _: Kernel<Pointers> = values::pointers;
const _: Kernel<(Affine, *const Affine)> = values::by_affine;
const _: Kernel<Indirect> = values::indirect;
const _: Variable<Affine> = values::transform;
